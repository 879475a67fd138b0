//! `$name` and `${…}`: finding a parameter's value, and putting it into a word.

use bstr::{BString, ByteSlice};

use super::{Context, Expansion, Piece};
use crate::state::{Attributes, Options, Shell, Variable};
use crate::stop::{Flow, Stop, failure};
use crate::syntax::{IfMissing, Joining, Operation, Parameter, Parser, Part, Subscript, as_name};

/// What a parameter names, once references have been followed and its subscript has been expanded.
pub(super) struct Target {
    pub name: String,
    pub selection: Selection,
}

pub(super) enum Selection {
    Whole,
    Element(BString),
    All(Joining),
}

pub(super) enum Values {
    Missing,
    One(BString),
    Many(Vec<BString>, Joining),
}

impl Values {
    pub fn map(self, change: impl Fn(&[u8]) -> BString) -> Self {
        match self {
            Self::Missing => Self::Missing,
            Self::One(text) => Self::One(change(&text)),
            Self::Many(texts, joining) => Self::Many(texts.iter().map(|text| change(text)).collect(), joining),
        }
    }
}

impl Target {
    pub fn is_positional_list(&self) -> bool {
        matches!(self.name.as_str(), "@" | "*")
    }

    /// Returns the target's name as an error message shows it.
    fn title(&self) -> String {
        match &self.selection {
            Selection::Element(subscript) => format!("{}[{subscript}]", self.name),
            _ => self.name.clone(),
        }
    }
}

impl Shell {
    pub(super) fn expand_parameter(
        &mut self,
        parameter: &Parameter,
        context: Context,
        out: &mut Expansion,
    ) -> Flow<()> {
        let values = match &parameter.operation {
            Operation::Names(joining) => Values::Many(self.names_with_prefix(&parameter.name), *joining),
            Operation::Value if parameter.is_indirect && self.is_reference(&parameter.name) => {
                Values::One(self.follow(&parameter.name)?.0.into_owned().into())
            }
            Operation::IfMissing { action, has_colon, word } => {
                let target = self.target(parameter)?;
                let values = self.values(&target)?;
                match (action, self.is_missing(&values, *has_colon, context)) {
                    (IfMissing::Use, true) | (IfMissing::Omit, false) => {
                        let context = if context == Context::Quoted { context } else { Context::Operand };
                        return self.expand_parts(word, context, out);
                    }
                    (IfMissing::Assign, true) => self.assign_default(&target, word)?,
                    (IfMissing::Fail, true) => return Err(self.missing_parameter(&target, *has_colon, word)?),
                    (IfMissing::Omit, true) if !matches!(&values, Values::Many(texts, _) if texts.is_empty()) => {
                        Values::Missing
                    }
                    _ => values,
                }
            }
            operation => {
                let target = self.target(parameter)?;
                self.apply(operation, &target)?
            }
        };
        self.push_values(values, context, out);
        Ok(())
    }

    fn is_reference(&self, name: &str) -> bool {
        self.variables.get(name).is_some_and(|variable| variable.has(Attributes::REFERENCE))
    }

    fn names_with_prefix(&self, prefix: &str) -> Vec<BString> {
        let variables = self.variables.visible().into_iter();
        variables
            .filter(|(name, variable)| name.starts_with(prefix) && variable.is_set)
            .map(|(name, _)| name.into())
            .collect()
    }

    fn target(&mut self, parameter: &Parameter) -> Flow<Target> {
        let (name, referred) = match self.follow(&parameter.name) {
            // References that lead in a circle have no value.
            Err(Stop::Failed { message, .. }) => {
                self.report(format!("warning: {message}"));
                ("".into(), None)
            }
            followed => followed?,
        };
        let selection = match (&parameter.subscript, referred) {
            (Some(Subscript::All(joining)), _) => Selection::All(*joining),
            (Some(Subscript::Index(parts)), _) => Selection::Element(self.expand_text(parts)?),
            (None, Some(subscript)) if subscript == "@" => Selection::All(Joining::Separate),
            (None, Some(subscript)) if subscript == "*" => Selection::All(Joining::Joined),
            (None, Some(subscript)) => Selection::Element(subscript),
            (None, None) => Selection::Whole,
        };
        let target = Target { name: name.into_owned(), selection };
        if !parameter.is_indirect || matches!(parameter.operation, Operation::Keys) {
            return Ok(target);
        }
        let text = match self.values(&target)? {
            Values::One(text) => text,
            Values::Many(texts, _) if !texts.is_empty() => bstr::join(" ", texts).into(),
            // A missing positional parameter expands to nothing, as it does without the `!`.
            _ if as_name(target.name.as_bytes()).is_none() => return Ok(target),
            _ if self.variables.get(&target.name).is_some_and(Variable::is_array) => return Ok(target),
            _ => return Err(failure(format!("{}: invalid indirect expansion", target.title()))),
        };
        let mut parser = Parser::new(text.clone(), self.line);
        match parser.reference() {
            Ok(Some(named)) if parser.is_finished() => self.target(&named),
            _ => Err(failure(format!("{text}: invalid variable name"))),
        }
    }

    pub(super) fn values(&mut self, target: &Target) -> Flow<Values> {
        let value = match (target.name.as_bytes(), &target.selection) {
            (b"@", _) => return Ok(Values::Many(self.positional.clone(), Joining::Separate)),
            (b"*", _) => return Ok(Values::Many(self.positional.clone(), Joining::Joined)),
            (b"#", _) => Some(self.positional.len().to_string().into()),
            (b"?", _) => Some(self.status.to_string().into()),
            (b"$", _) => Some(self.pid.to_string().into()),
            (b"!", _) => self.jobs.last_pid.map(|pid| pid.to_string().into()),
            (b"-", _) => {
                Some(self.options.letters().into_iter().chain(self.is_command_string.then_some(b'c')).collect())
            }
            ([b'0'..=b'9', ..], _) => match target.name.parse::<usize>() {
                Ok(0) => Some(self.name.clone()),
                number => number.ok().and_then(|number| self.positional.get(number - 1)).cloned(),
            },
            (_, Selection::Whole) => self.variable(&target.name).and_then(Variable::scalar).cloned(),
            (_, Selection::Element(subscript)) => self.value(&target.name, Some(subscript))?,
            (_, Selection::All(joining)) => {
                let values = self.variable(&target.name).map(Variable::values).unwrap_or_default();
                return Ok(Values::Many(values, *joining));
            }
        };
        Ok(value.map_or(Values::Missing, Values::One))
    }

    /// Returns the target's values. Under `set -u`, a missing parameter ends the shell.
    pub(super) fn required_values(&mut self, target: &Target) -> Flow<Values> {
        match self.values(target)? {
            Values::Missing if self.options.contains(Options::NOUNSET) => {
                let sign = if as_name(target.name.as_bytes()).is_some() { "" } else { "$" };
                Err(self.fatal(format!("{sign}{}: unbound variable", target.title())))
            }
            values => Ok(values),
        }
    }

    fn is_missing(&self, values: &Values, counts_empty: bool, context: Context) -> bool {
        match values {
            Values::Missing => true,
            Values::One(text) => counts_empty && text.is_empty(),
            Values::Many(texts, _) if texts.is_empty() => true,
            Values::Many(texts, _) if context != Context::Quoted => counts_empty && texts[..] == [""],
            Values::Many(texts, joining) => counts_empty && self.join(texts, *joining).is_empty(),
        }
    }

    fn assign_default(&mut self, target: &Target, word: &[Part]) -> Flow<Values> {
        let subscript = match &target.selection {
            _ if as_name(target.name.as_bytes()).is_none() => {
                return Err(failure(format!("${}: cannot assign in this way", target.name)));
            }
            Selection::All(_) => return Err(failure(format!("{}[@]: bad array subscript", target.name))),
            Selection::Element(subscript) => Some(subscript.as_slice()),
            Selection::Whole => None,
        };
        let value = self.expand_text(word)?;
        self.assign(&target.name, subscript, value, false)?;
        self.values(target)
    }

    fn missing_parameter(&mut self, target: &Target, has_colon: bool, word: &[Part]) -> Flow<Stop> {
        let message = match word {
            [] if has_colon => "parameter null or not set".into(),
            [] => "parameter not set".into(),
            _ => self.expand_text(word)?,
        };
        Ok(self.fatal(format!("{}: {message}", target.title())))
    }

    fn first_separator(&self) -> &[u8] {
        let separators = self.separators();
        &separators[..separators.char_indices().next().map_or(0, |(_, end, _)| end)]
    }

    fn join(&self, texts: &[BString], joining: Joining) -> BString {
        bstr::join(if joining == Joining::Joined { self.first_separator() } else { b" " }, texts).into()
    }

    fn push_values(&self, values: Values, context: Context, out: &mut Expansion) {
        let is_quoted = context == Context::Quoted;
        match values {
            Values::Missing => {}
            Values::One(text) => out.push_result(text, context),
            Values::Many(texts, joining) if !out.makes_fields || (is_quoted && joining == Joining::Joined) => {
                out.push_result(self.join(&texts, joining), context);
            }
            // Field splitting takes the joined text apart again.
            Values::Many(texts, _) if !is_quoted && !self.separators().is_empty() => {
                out.push_result(self.join(&texts, Joining::Joined), context);
            }
            Values::Many(texts, _) => {
                out.has_empty_list |= texts.is_empty();
                for (number, text) in texts.into_iter().enumerate() {
                    out.pieces.extend((number > 0).then_some(Piece::FieldBreak));
                    out.push_result(text, context);
                }
            }
        }
    }
}
