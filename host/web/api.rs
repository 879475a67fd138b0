//! The JSON that the page reads, by path. Nothing here writes to the store.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde_json::{Value, json};

use super::conventions::PAGE_LENGTH;
use super::lists::{self, CHUNK_LENGTH};
use super::{comparisons, graph, overview};
use crate::analysis::{self, Map, RunHistory, SAMPLES_PER_RUN, Sample};
use crate::common::{Error, Result, text};
use crate::journal::{BranchId, RunId};
use crate::store::{Blob, BlobReader, Store};

const MAX_SHOWN_BYTES: u64 = 1 << 20;
const OPEN_RUNS: usize = 32;
/// A map of more runs takes fewer submissions of each.
const MAX_MAP_POINTS: usize = 400;

/// Answers the page's requests from a store, for both the server and the report.
pub(crate) struct Api {
    pub(super) store: Store,
    jobs: usize,
    histories: Cache<String, Arc<Mutex<Option<RunHistory>>>>,
    /// Rendered rows and maps. The key says what was rendered, and how long its runs' journals were.
    rendered: Cache<(String, Vec<u64>), Value>,
}

impl Api {
    pub fn new(store: Store, jobs: usize) -> Self {
        Self { store, jobs, histories: Cache::new(OPEN_RUNS), rendered: Cache::new(2048) }
    }

    /// Returns the JSON at a path such as `run/last/branches/0`. An unknown path is an `Invalid` error.
    pub(super) fn get(&self, path: &str) -> Result<Value> {
        let store = &self.store;
        let missing = || Error::invalid(format!("there is nothing at {}", text::one_line(path, 100)));
        // How many rows come before the page or the chunk that has this number.
        let rows_before = |number: &str, length: usize| {
            number.parse::<usize>().ok().and_then(|number| number.checked_mul(length)).ok_or_else(missing)
        };
        let page = |number| rows_before(number, PAGE_LENGTH);
        let chunk = |number| rows_before(number, CHUNK_LENGTH);
        match Vec::from_iter(path.split('/'))[..] {
            ["runs"] => self.list(&RunId::all(store)?),
            ["pulse"] => self.pulse(),
            ["run", run] => self.with_run(run, |history| overview::overview(history, store)),
            ["run", run, "submissions", number] => {
                self.with_run(run, |history| Ok(lists::submissions(history, chunk(number)?)))
            }
            ["run", run, "faults", number] => self.with_run(run, |history| Ok(lists::faults(history, chunk(number)?))),
            ["run", run, "gains", number] => self.with_run(run, |history| Ok(overview::gains(history, page(number)?))),
            ["run", run, "turns", branch, number] => self.with_run(run, |history| {
                let id = BranchId::parse(branch).ok_or_else(missing)?;
                overview::turns(history, id, page(number)?).ok_or_else(missing)
            }),
            ["run", run, "branches", number] => {
                self.with_run(run, |history| Ok(graph::branches(&history.state, page(number)?)))
            }
            ["run", run, "branch", name] => self.with_run(run, |history| {
                let branch = BranchId::parse(name).and_then(|id| graph::branch(history, id));
                branch.ok_or_else(|| Error::invalid(format!("this run has no branch {}", text::one_line(name, 100))))
            }),
            ["run", run, "questions", number] => {
                self.with_run(run, |history| Ok(overview::questions(history, page(number)?)))
            }
            ["run", run, "question", number] => self.with_run(run, |history| {
                number.parse().ok().and_then(|number| overview::question(history, number)).ok_or_else(missing)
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

    /// Calls `read` with a run's history, which is cached and first brought up to date.
    pub(super) fn with_run<T>(&self, name: &str, read: impl FnOnce(&RunHistory) -> Result<T>) -> Result<T> {
        let id = RunId::find(&self.store, name)?;
        let slot = self.histories.get_or_insert_with(&id.to_string(), || Ok::<_, Error>(Arc::default()))?;
        let mut slot = slot.lock();
        let history = match slot.take() {
            Some(history) => history.caught_up(&self.store)?,
            None => RunHistory::read(&self.store, &id)?,
        };
        read(slot.insert(history))
    }

    /// Returns what `make` returns, from the cache if none of the runs' journals has grown.
    fn cached(&self, what: &str, runs: &[RunId], make: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let lengths = runs.iter().map(|id| id.event_count(&self.store)).collect::<Result<_>>()?;
        self.rendered.get_or_insert_with(&(format!("{what} {runs:?}"), lengths), make)
    }

    fn row(&self, id: &RunId) -> Result<Value> {
        let read = || self.with_run(&id.to_string(), |history| Ok(overview::row(history)));
        self.cached("row", std::slice::from_ref(id), read)
    }

    fn with_task_names(&self, mut comparison: Value) -> Value {
        comparisons::name_tasks(&mut comparison, |run| {
            let row = self.row(&RunId::find(&self.store, run).ok()?).ok()?;
            row["task"].as_str().map(String::from)
        });
        comparison
    }

    /// Returns the rows of these runs, newest first, and the comparisons that any of them is part of.
    pub(super) fn list(&self, runs: &[RunId]) -> Result<Value> {
        let kept_comparisons = analysis::kept_comparisons(&self.store)?;
        let rows = runs.iter().rev().map(|id| self.row_with_status(id)).collect::<Result<Value>>()?;
        let is_listed = |run: &Value| runs.iter().any(|id| run["run"] == id.to_string());
        let mut comparisons = Vec::new();
        for (id, comparison) in kept_comparisons {
            let run_count = match comparison["runs"].as_array() {
                Some(compared) if compared.iter().any(is_listed) => compared.len(),
                _ => continue,
            };
            let named = self.with_task_names(comparison);
            comparisons.push(json!({
                "id": id,
                "tasks": named["tasks"],
                "arms": named["arms"],
                "agent": named["agent"],
                "runs": run_count,
            }));
        }
        Ok(json!({"runs": rows, "comparisons": comparisons}))
    }

    /// Returns a run's row, marked as running if a process drives the run. An unreadable run's row has its error.
    fn row_with_status(&self, id: &RunId) -> Result<Value> {
        let mut row = match self.row(id) {
            Ok(row) => row,
            Err(error) => return Ok(json!({"run": id, "error": error.to_string()})),
        };
        if row["status"] != "finished" && id.is_live(&self.store)? {
            row["status"] = "running".into();
        }
        Ok(row)
    }

    /// Returns a value for each run that changes whenever the run grows, starts or stops. The page polls this.
    fn pulse(&self) -> Result<Value> {
        let of_run = |id: RunId| Ok((id.to_string(), json!([id.event_count(&self.store)?, id.is_live(&self.store)?])));
        let runs = RunId::all(&self.store)?.into_iter().map(of_run).collect::<Result<serde_json::Map<_, _>>>()?;
        Ok(json!({"runs": runs, "logs": self.store.log_names()?.len()}))
    }

    /// Returns the map of these runs: the one that `forkflush map` has made of just these runs with a model, or else
    /// one that is drawn without a model.
    fn map(&self, runs: &[RunId]) -> Result<Value> {
        if let Some(kept) = Map::kept(&self.store, runs)? {
            return Ok(json!(kept));
        }
        self.cached("map", runs, || {
            let mut sample = Sample::default();
            let per_run = (MAX_MAP_POINTS / runs.len()).min(SAMPLES_PER_RUN.into());
            for id in runs {
                self.with_run(&id.to_string(), |history| sample.add(&self.store, history, per_run))?;
            }
            let triplets = analysis::default_triplets(sample.len(), false);
            Map::draw(&self.store, sample, None, triplets, self.jobs).map(|map| json!(map))
        })
    }

    /// Returns the text at the start of a file. A binary file has no text.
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
