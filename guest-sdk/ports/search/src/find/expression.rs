//! An expression, and its evaluation for one file.

use super::actions::Action;
use super::entry::Entry;
use super::predicates::Predicate;
use crate::console::Console;
use crate::error::{Error, Result};
use crate::text::quote;

pub enum Expression {
    Test(Predicate),
    Action(Action),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    /// Expressions that are joined by commas.
    List(Vec<Expression>),
}

/// The state through which evaluating an expression steers the walk.
pub struct Progress<'a> {
    pub console: &'a Console,
    pub is_pruned: bool,
    pub has_quit: bool,
    pub has_failed: bool,
}

impl<'a> Progress<'a> {
    pub fn new(console: &'a Console) -> Self {
        Self { console, is_pruned: false, has_quit: false, has_failed: false }
    }

    /// Reports an error that does not end the search.
    pub fn fail(&mut self, error: Error) {
        self.console.warn(error);
        self.has_failed = true;
    }
}

impl Expression {
    pub fn evaluate(&self, entry: &Entry, progress: &mut Progress) -> Result<bool> {
        if progress.has_quit {
            return Ok(false);
        }
        match self {
            Self::Test(predicate) => Ok(predicate.holds(entry).unwrap_or_else(|error| {
                progress.fail(Error::io(quote(entry.path), &error));
                false
            })),
            Self::Action(action) => action.perform(entry, progress),
            Self::Not(operand) => Ok(!operand.evaluate(entry, progress)?),
            Self::All(operands) | Self::Any(operands) => {
                let decisive = matches!(self, Self::Any(_));
                for operand in operands {
                    if operand.evaluate(entry, progress)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Self::List(operands) => operands.iter().try_fold(true, |_, operand| operand.evaluate(entry, progress)),
        }
    }

    /// Runs the pending batches of `-execdir … +`, and also those of `-exec … +` unless `only_execdir` is set.
    pub fn run_batches(&self, only_execdir: bool, progress: &mut Progress) -> Result<()> {
        match self {
            Self::Action(Action::Exec(exec)) if exec.is_in_folder || !only_execdir => exec.run_batch(progress),
            Self::Test(_) | Self::Action(_) => Ok(()),
            Self::Not(operand) => operand.run_batches(only_execdir, progress),
            Self::All(operands) | Self::Any(operands) | Self::List(operands) => {
                operands.iter().try_for_each(|operand| operand.run_batches(only_execdir, progress))
            }
        }
    }
}
