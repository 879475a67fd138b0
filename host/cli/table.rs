//! `table`: prints a run's submissions, turns or scores by case, as CSV or JSON lines.

use serde_json::Value;

use super::args::{TableArgs, TableFormat};
use super::session::Session;
use super::terminal;
use crate::analysis::{Table, TableOptions};
use crate::common::{Context, Error, Result, text};
use crate::journal::RunId;
use crate::task::{CaseSet, Task, TaskRunner};

pub(super) fn table(session: &Session, args: &TableArgs) -> Result<()> {
    let store = session.existing_store()?;
    let options = TableOptions { rows: args.of, has_texts: args.format == TableFormat::Jsonl };
    let mut table = Table::open(&store, &RunId::find(&store, &args.run)?, options)?;
    if table.must_score_again() {
        terminal::note("the run kept no scores by case, so its submissions are scored again");
        session.warn_of_versions(&store, table.state());
        let executor = session.executor(&store)?;
        let task = Task::load(&store, table.state().plan.task.clone(), &executor)?;
        let store = store.clone();
        table = table.scoring_with(move |snapshot| {
            TaskRunner { task: &task, store: &store, executor: &executor }.score(snapshot, CaseSet::Scored)
        });
    }
    // If the reader closes the pipe, an error ends the walk over the rows, and is then discarded.
    let mut is_closed = false;
    let mut print = |line: &[u8]| {
        is_closed = !terminal::print_while_read(line)?;
        if is_closed { Err(Error::failed("nobody reads the table")) } else { Ok(()) }
    };
    let printed = match args.format {
        TableFormat::Csv => print(&csv_line(table.columns().iter().map(|name| csv_text(name)))?)
            .and_then(|()| table.for_each_row(|row| print(&csv_line(row.values().map(csv_cell))?))),
        TableFormat::Jsonl => {
            table.for_each_row(|row| print(terminal::safe_json(format!("{}\n", Value::Object(row))).as_bytes()))
        }
    };
    if is_closed { Ok(()) } else { printed }
}

/// Returns a text as a cell that a spreadsheet shows, and does not run as a formula.
pub(super) fn csv_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}

fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => csv_text(text),
        Value::Array(items) => Vec::from_iter(items.iter().map(csv_cell)).join(" "),
        other => other.to_string(),
    }
}

fn csv_line(cells: impl Iterator<Item = String>) -> Result<Vec<u8>> {
    let cannot_write = || "cannot write CSV";
    let mut line = csv::Writer::from_writer(Vec::new());
    line.write_record(cells.map(|cell| text::printable(&cell))).or_failed(cannot_write)?;
    line.into_inner().or_failed(cannot_write)
}
