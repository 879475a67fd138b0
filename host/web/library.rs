//! All that the page can read, by path. Nothing here writes to the store.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde_json::{Value, json};

use super::lists::{self, CHUNK_LENGTH};
use super::{comparisons, graph, overview};
use crate::analysis::{self, Map, RunHistory, SAMPLES_PER_RUN, Sample};
use crate::common::{Error, Result, text};
use crate::journal::{BranchId, RunId};
use crate::store::{Blob, BlobReader, Store};

pub(super) const PAGE_LENGTH: usize = 100;
const MAX_SHOWN_BYTES: u64 = 1 << 20;
const OPEN_RUNS: usize = 32;
/// A map of more runs takes fewer submissions of each.
const MAX_MAP_POINTS: usize = 400;

pub(crate) struct Library {
    pub(super) store: Store,
    jobs: usize,
    histories: Cache<String, Arc<Mutex<Option<RunHistory>>>>,
    /// Rows of the list and maps, by what they are and the lengths of their runs' journals.
    made: Cache<(String, Vec<u64>), Value>,
}

impl Library {
    pub fn new(store: Store, jobs: usize) -> Self {
        Self { store, jobs, histories: Cache::new(OPEN_RUNS), made: Cache::new(2048) }
    }

    pub(super) fn get(&self, path: &str) -> Result<Value> {
        let (store, missing) =
            (&self.store, || Error::invalid(format!("there is nothing at {}", text::one_line(path, 100))));
        let skipped = |number: &str, each: usize| {
            number.parse::<usize>().ok().and_then(|it| it.checked_mul(each)).ok_or_else(missing)
        };
        let (page, chunk) = (|number| skipped(number, PAGE_LENGTH), |number| skipped(number, CHUNK_LENGTH));
        match Vec::from_iter(path.split('/'))[..] {
            ["runs"] => self.list(&RunId::all(store)?),
            ["pulse"] => self.pulse(),
            ["run", run] => self.with_run(run, |it| overview::overview(it, store)),
            ["run", run, "submissions", number] => self.with_run(run, |it| Ok(lists::submissions(it, chunk(number)?))),
            ["run", run, "faults", number] => self.with_run(run, |it| Ok(lists::faults(it, chunk(number)?))),
            ["run", run, "gains", number] => self.with_run(run, |it| Ok(overview::gains(it, page(number)?))),
            ["run", run, "turns", branch, number] => self.with_run(run, |it| {
                let id = BranchId::parse(branch).ok_or_else(missing)?;
                overview::turns(it, id, page(number)?).ok_or_else(missing)
            }),
            ["run", run, "branches", number] => self.with_run(run, |it| Ok(graph::branches(&it.state, page(number)?))),
            ["run", run, "branch", name] => self.with_run(run, |it| {
                let branch = BranchId::parse(name).and_then(|id| graph::branch(it, id));
                branch.ok_or_else(|| Error::invalid(format!("this run has no branch {}", text::one_line(name, 100))))
            }),
            ["run", run, "questions", number] => self.with_run(run, |it| Ok(overview::questions(it, page(number)?))),
            ["run", run, "question", number] => self.with_run(run, |it| {
                number.parse().ok().and_then(|number| overview::question(it, number)).ok_or_else(missing)
            }),
            ["comparison", id] => {
                let comparison = analysis::kept_comparisons(store)?.remove(id).ok_or_else(missing)?;
                Ok(self.with_task_names(comparison))
            }
            ["map", runs] => {
                self.map(&runs.split('+').map(|name| RunId::find(store, name)).collect::<Result<Vec<_>>>()?)
            }
            ["tree", id] => Ok(json!(store.entries(store.find_tree(id)?)?)),
            ["blob", id, size] => {
                let blob = serde_json::from_value(json!({"id": id, "size": size.parse::<u64>().ok()}));
                self.blob(blob.map_err(|_| missing())?)
            }
            _ => Err(missing()),
        }
    }

    pub(super) fn with_run<T>(&self, name: &str, read: impl FnOnce(&RunHistory) -> Result<T>) -> Result<T> {
        let id = RunId::find(&self.store, name)?;
        let slot = self.histories.get_or_insert_with(&id.to_string(), || Ok::<_, Error>(Arc::default()))?;
        let mut slot = slot.lock();
        let history = slot.take().map_or_else(|| RunHistory::read(&self.store, &id), |it| it.caught_up(&self.store))?;
        read(slot.insert(history))
    }

    fn unless_unchanged(&self, what: &str, runs: &[RunId], make: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let lengths = runs.iter().map(|id| id.length(&self.store)).collect::<Result<_>>()?;
        self.made.get_or_insert_with(&(format!("{what} {runs:?}"), lengths), make)
    }

    fn row(&self, id: &RunId) -> Result<Value> {
        let read = || self.with_run(&id.to_string(), |history| Ok(overview::row(history)));
        self.unless_unchanged("row", std::slice::from_ref(id), read)
    }

    fn with_task_names(&self, mut comparison: Value) -> Value {
        comparisons::name_tasks(&mut comparison, |run| {
            let row = self.row(&RunId::find(&self.store, run).ok()?).ok()?;
            row["task"].as_str().map(String::from)
        });
        comparison
    }

    /// Newest first.
    pub(super) fn list(&self, runs: &[RunId]) -> Result<Value> {
        let row = |id: &RunId| {
            let mut row = match self.row(id) {
                Ok(row) => row,
                Err(error) => return Ok(json!({"run": id, "error": error.to_string()})),
            };
            if row["status"] != "finished" && id.is_live(&self.store)? {
                row["status"] = "running".into();
            }
            Ok(row)
        };
        let is_listed = |run: &Value| runs.iter().any(|id| run["run"] == id.to_string());
        let comparisons = analysis::kept_comparisons(&self.store)?.into_iter().filter_map(|(id, it)| {
            let runs = it["runs"].as_array().filter(|runs| runs.iter().any(is_listed))?.len();
            let it = self.with_task_names(it);
            Some(json!({"id": id, "tasks": it["tasks"], "arms": it["arms"], "agent": it["agent"], "runs": runs}))
        });
        Ok(
            json!({"runs": runs.iter().rev().map(row).collect::<Result<Value>>()?, "comparisons": Value::from_iter(comparisons)}),
        )
    }

    /// For each run, something that changes whenever it grows, starts or stops.
    fn pulse(&self) -> Result<Value> {
        let of_run = |id: RunId| Ok((id.to_string(), json!([id.length(&self.store)?, id.is_live(&self.store)?])));
        let runs = RunId::all(&self.store)?.into_iter().map(of_run).collect::<Result<serde_json::Map<_, _>>>()?;
        Ok(json!({"runs": runs, "logs": self.store.log_names()?.len()}))
    }

    /// A model's map, if `map` has made one of just these runs.
    fn map(&self, runs: &[RunId]) -> Result<Value> {
        if let Some(kept) = Map::kept(&self.store, runs)? {
            return Ok(json!(kept));
        }
        self.unless_unchanged("map", runs, || {
            let (mut sample, each) = (Sample::default(), (MAX_MAP_POINTS / runs.len()).min(SAMPLES_PER_RUN.into()));
            runs.iter()
                .try_for_each(|id| self.with_run(&id.to_string(), |history| sample.add(&self.store, history, each)))?;
            let triplets = analysis::default_triplets(sample.len(), false);
            Map::draw(&self.store, sample, None, triplets, self.jobs).map(|map| json!(map))
        })
    }

    pub(super) fn blob(&self, blob: Blob) -> Result<Value> {
        let mut bytes = vec![0; blob.size.min(MAX_SHOWN_BYTES) as usize];
        BlobReader::open(&self.store, blob)?.read_at(0, &mut bytes)?;
        let text = (!bytes.contains(&0)).then(|| escape_invalid(&bytes));
        Ok(json!({"text": text, "is_cut": blob.size > MAX_SHOWN_BYTES}))
    }
}

/// Bytes that are not UTF-8 become `\xff` and the like, so that a diff can tell them apart.
fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}
