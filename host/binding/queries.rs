//! Reads stored runs and their snapshots.

use std::path::PathBuf;

use clap::ValueEnum;
use serde::Deserialize;
use serde_json::{Value, json};

use super::compare::compare;
use super::sandbox::snapshot_named;
use crate::analysis::{self, Rows, Table, TableOptions};
use crate::cli::embedded_runs;
use crate::common::{Context, Error, Result, text};
use crate::executor::Executor;
use crate::journal::RunId;
use crate::store::{Overwrite, Store, TreeId};
use crate::task::{CaseSet, Task, TaskRunner};

#[derive(Deserialize)]
#[serde(tag = "query", rename_all = "snake_case")]
enum Query {
    Runs,
    FindRun { run: String },
    Summary { run: String },
    Table { run: String, of: String, texts: bool },
    Compare { arms: Vec<(String, Vec<String>)> },
    Hint { run: String, text: String },
    Paths { snapshot: String },
    Export { snapshot: String, folder: PathBuf },
}

/// Answers a query about the store. Both the query and the answer are JSON.
pub fn query(executor: &Executor, query: &str) -> Result<String> {
    let store = executor.store();
    let answer = match serde_json::from_str(query).or_invalid(|| "an argument has the wrong type")? {
        Query::Runs => json!(RunId::all(store)?),
        Query::FindRun { run } => json!(RunId::find(store, &run)?),
        Query::Summary { run } => {
            let state = RunId::find(store, &run)?.read(store)?;
            analysis::to_json(&state, analysis::status(&state, store)?)
        }
        Query::Table { run, of, texts } => table(executor, &RunId::find(store, &run)?, &of, texts)?,
        Query::Compare { arms } => compare(store, &arms)?,
        Query::Hint { run, text } => json!(embedded_runs::send_hint(store, &run, &text)?.id),
        Query::Paths { snapshot } => {
            let files = store.files(files_named(store, &snapshot)?, usize::MAX)?;
            files.into_iter().filter(|(_, entry)| entry.as_blob().is_some()).map(|(path, _)| path).collect()
        }
        Query::Export { snapshot, folder } => {
            let skipped = store.export_with(files_named(store, &snapshot)?, &folder, Overwrite::Refuse)?;
            skipped.iter().map(ToString::to_string).collect()
        }
    };
    Ok(answer.to_string())
}

/// The content of a file of a snapshot, if it has that file.
pub fn read_file(store: &Store, snapshot: &str, path: &str) -> Result<Option<Vec<u8>>> {
    let blob = store.entry_at(files_named(store, snapshot)?, path)?.and_then(|entry| entry.as_blob());
    blob.map(|blob| store.read_blob(blob)).transpose()
}

/// Returns the files of the snapshot that an id or a name such as `last:best` stands for. For a live sandbox's
/// snapshot, those are the files of its workspace.
pub(super) fn files_named(store: &Store, snapshot: &str) -> Result<TreeId> {
    store.files_of(snapshot_named(store, snapshot)?)
}

fn table(executor: &Executor, id: &RunId, of: &str, has_texts: bool) -> Result<Value> {
    let rows = Rows::from_str(of, true).map_err(|_| {
        Error::invalid(format!("there is no table `{}`", text::one_line(of, 60)))
            .with_hint("the tables are `submissions`, `turns` and `cases`")
    })?;
    let mut table = Table::open(executor.store(), id, TableOptions { rows, has_texts })?;
    if table.must_score_again() {
        let task = Task::load(executor.store(), table.state().plan.task.clone(), executor)?;
        let executor = executor.clone();
        table = table.scoring_with(move |snapshot| {
            TaskRunner { task: &task, store: executor.store(), executor: &executor }.score(snapshot, CaseSet::Scored)
        });
    }
    let mut all = Vec::new();
    table.for_each_row(|row| {
        all.push(Value::Object(row));
        executor.cancel().check()
    })?;
    Ok(all.into())
}
