//! A run as rows, for a spreadsheet or a data frame. `docs/guides/runs.md` explains each column.
//!
//! The rows are made one by one, in the order of the journal, so a table of any length takes little memory.

mod columns;
mod rows;

use std::collections::BTreeSet;

use rows::RowWriter;
use serde_json::{Map, Value};

use crate::common::{Error, Result};
use crate::journal::{Event, RunId, RunState, Submission};
use crate::store::{Store, TreeId};
use crate::task::Report;

/// A value for each of a table's columns, in their order. A value is null, a boolean, a number, a text or a list.
pub(crate) type Row = Map<String, Value>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Rows {
    /// The start, and each submission
    Submissions,
    /// Each reply, of the agent or of a model that the policy has asked
    Turns,
    /// Each scored case of each submission
    Cases,
}

#[derive(Clone, Copy)]
pub(crate) struct TableOptions {
    pub rows: Rows,
    /// Turns come with their prompts, replies and observations.
    pub has_texts: bool,
}

pub(crate) struct Table {
    store: Store,
    options: TableOptions,
    /// The run as it was when the table was opened. Later events are left out, since they could need more columns.
    state: RunState,
    events: u64,
    columns: Vec<String>,
    score_again: Option<Box<dyn Fn(TreeId) -> Result<Report>>>,
}

impl Table {
    /// Reads the run once, to find the table's columns.
    pub fn open(store: &Store, id: &RunId, options: TableOptions) -> Result<Self> {
        let mut events = 0;
        let mut metric_names = BTreeSet::new();
        let state = id.read_with(store, |event, _| {
            events += 1;
            for submission in submissions_in(event) {
                metric_names.extend(columns::metrics_of(submission).into_keys());
            }
            Ok(())
        })?;
        if options.rows == Rows::Cases && state.plan.start.episode.is_some() {
            return Err(Error::invalid(format!("run {id} is of an environment, so it has no cases"))
                .with_hint("the table of submissions has a row for each of its steps"));
        }
        let labels = state.branches.iter().flat_map(|branch| columns::labels_of(&branch.start).into_keys());
        let columns = columns::names(options, &labels.collect(), &metric_names);
        Ok(Self { store: store.clone(), options, state, events, columns, score_again: None })
    }

    pub fn state(&self) -> &RunState {
        &self.state
    }

    /// Whether the table needs [`scoring_with`](Self::scoring_with), because the run journalled no scores by case.
    pub fn must_score_again(&self) -> bool {
        self.options.rows == Rows::Cases && self.state.plan.case_names.is_empty()
    }

    /// Lets the table score submissions again. `score` gives a snapshot's report on the scored cases of the run's task.
    pub fn scoring_with(self, score: impl Fn(TreeId) -> Result<Report> + 'static) -> Self {
        Self { score_again: Some(Box::new(score)), ..self }
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Calls `take` with each row, and stops at the first error.
    pub fn for_each_row(&self, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let columns = self.columns();
        let mut complete = |mut values: Row| {
            take(columns.iter().map(|name| (name.clone(), values.swap_remove(name).unwrap_or_default())).collect())
        };
        let mut writer = RowWriter::new(self, &mut complete);
        let mut events = 0;
        self.state.id.read_with(&self.store, |event, state| {
            events += 1;
            if events <= self.events { writer.note(event, state) } else { Ok(()) }
        })?;
        Ok(())
    }
}

fn submissions_in(event: &Event) -> &[Submission] {
    match event {
        Event::Started { plan } => std::slice::from_ref(&plan.start),
        Event::Acted { turn, .. } => &turn.submissions,
        _ => &[],
    }
}
