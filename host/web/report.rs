//! Builds a report: one HTML file that holds the page, and the JSON that the page would read from the server.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};

use super::conventions::PAGE_LENGTH;
use super::lists::{self, CHUNK_LENGTH};
use super::{Api, graph, overview, page};
use crate::analysis::{RunHistory, TurnRecord};
use crate::common::units::Bytes;
use crate::common::{Context, ErrorKind, Result};
use crate::journal::{BranchId, RunId};
use crate::store::{Blob, Entry, TreeId};

pub(crate) struct Report {
    pub html: String,
    pub turns_left_out: usize,
}

/// The JSON that a report holds, as it is being collected.
struct Bundle<'a> {
    api: &'a Api,
    /// Each value, by the path at which the page asks for it.
    data: Map<String, Value>,
    bytes: u64,
    /// Once `bytes` reaches this, texts and files are left out.
    max_bytes: u64,
}

/// Builds the report of some runs. `max_size` bounds the data before it is compressed, which is what a browser must
/// hold.
pub(crate) fn report(api: &Api, runs: &[RunId], max_size: Bytes) -> Result<Report> {
    let mut bundle = Bundle { api, data: Map::new(), bytes: 0, max_bytes: 0 };
    let list = api.list(runs)?;
    for comparison in list["comparisons"].as_array().into_iter().flatten() {
        bundle.copy(format!("comparison/{}", comparison["id"].as_str().unwrap_or_default()))?;
    }
    // The list of runs links to a map of all the runs of each task.
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for row in list["runs"].as_array().into_iter().flatten() {
        by_task.entry(row["task"].as_str()).or_default().push(row["run"].as_str().unwrap_or_default());
    }
    by_task.values().filter(|ids| ids.len() > 1).try_for_each(|ids| bundle.copy(format!("map/{}", ids.join("+"))))?;
    bundle.put("runs".into(), list);
    let mut turns_left_out = 0;
    for (number, id) in (1..).zip(runs) {
        bundle.copy(format!("map/{id}"))?;
        bundle.max_bytes = max_size.0 / runs.len() as u64 * number;
        turns_left_out += api.with_run(&id.to_string(), |history| bundle.add_run(history))?;
    }
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    let packed = packer.write_all(Value::from(bundle.data).to_string().as_bytes()).and_then(|()| packer.finish());
    Ok(Report { html: page::html(Some(&packed.or_failed(|| "cannot compress the report")?)), turns_left_out })
}

impl Bundle<'_> {
    fn put(&mut self, path: String, value: Value) {
        self.bytes += (path.len() + value.to_string().len()) as u64;
        self.data.insert(path, value);
    }

    /// Adds what the server has at a path. If there is nothing, the error is added, and the page shows it as the
    /// reason.
    fn copy(&mut self, path: String) -> Result<()> {
        let value = match self.api.get(&path) {
            Err(error) if error.kind() == ErrorKind::Invalid => json!({"error": error.to_string()}),
            value => value?,
        };
        self.put(path, value);
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.bytes >= self.max_bytes
    }

    /// Adds a run, and returns how many of its turns did not fit. What led to the best is added first.
    fn add_run(&mut self, history: &RunHistory) -> Result<usize> {
        let state = &history.state;
        let lineage = history.lineage();
        let run = format!("run/{}", state.id);
        self.put(run.clone(), overview::overview(history, &self.api.store)?);
        let submissions: usize = history.turns().map(|(.., turn)| turn.submissions().len()).sum();
        // The start has a row too.
        for chunk in 0..(1 + submissions).div_ceil(CHUNK_LENGTH) {
            self.put(format!("{run}/submissions/{chunk}"), lists::submissions(history, chunk * CHUNK_LENGTH));
        }
        for chunk in 0..lists::count_faults(history).turns.div_ceil(CHUNK_LENGTH) {
            self.put(format!("{run}/faults/{chunk}"), lists::faults(history, chunk * CHUNK_LENGTH));
        }
        for page in 0..lineage.len().div_ceil(PAGE_LENGTH).max(1) {
            self.put(format!("{run}/gains/{page}"), overview::gains(history, page * PAGE_LENGTH));
        }
        for page in 0..state.branches.len().div_ceil(PAGE_LENGTH).max(1) {
            self.put(format!("{run}/branches/{page}"), graph::branches(state, page * PAGE_LENGTH));
        }
        for page in 0..history.questions().len().div_ceil(PAGE_LENGTH) {
            self.put(format!("{run}/questions/{page}"), overview::questions(history, page * PAGE_LENGTH));
        }
        let gains = lineage.iter().rev().map(|gain| gain.submission);
        for submission in state.best().into_iter().chain([&state.plan.start]).chain(gains) {
            self.add_tree(submission.snapshot)?;
        }
        self.add_tree(state.plan.first_start())?;

        let of_lineage = lineage.iter().rev().filter_map(|gain| {
            Some((gain.branch, gain.turn, &history.branch_history(gain.branch)?.turns[gain.turn - 1]))
        });
        let mut added = self.add_turns(history, of_lineage)?;
        self.add_questions(history)?;
        for branch in &state.branches {
            self.add_branch(history, branch.id);
        }
        added.extend(self.add_turns(history, history.turns())?);
        Ok(history.turns().count() - added.len())
    }

    /// Adds turns until the bundle is full. Returns the branch and the number of each turn that fitted.
    fn add_turns<'c>(
        &mut self,
        history: &RunHistory,
        turns: impl Iterator<Item = (BranchId, usize, &'c TurnRecord)>,
    ) -> Result<HashSet<(BranchId, usize)>> {
        let mut added = HashSet::new();
        for (id, number, turn) in turns {
            if self.is_full() {
                break;
            }
            self.add_branch(history, id);
            let page = (number - 1) / PAGE_LENGTH;
            let path = format!("run/{}/turns/{id}/{page}", history.state.id);
            if !self.data.contains_key(&path) {
                self.put(path, overview::turns(history, id, page * PAGE_LENGTH).unwrap_or_default());
            }
            self.add_turn(turn)?;
            if !self.is_full() {
                added.insert((id, number));
            }
        }
        Ok(added)
    }

    fn add_branch(&mut self, history: &RunHistory, id: BranchId) {
        let path = format!("run/{}/branch/{id}", history.state.id);
        if !self.is_full() && !self.data.contains_key(&path) {
            self.put(path, graph::branch(history, id).unwrap_or_default());
        }
    }

    fn add_questions(&mut self, history: &RunHistory) -> Result<()> {
        for (number, question) in (1..).zip(history.questions()) {
            if self.is_full() {
                break;
            }
            let path = format!("run/{}/question/{number}", history.state.id);
            self.put(path, overview::question(history, number).unwrap_or_default());
            self.add_prompt(question.prompt)?;
            question.files().into_iter().try_for_each(|files| self.add_tree(files))?;
        }
        Ok(())
    }

    fn add_prompt(&mut self, prompt: Option<Blob>) -> Result<()> {
        let Some(prompt) = prompt else { return Ok(()) };
        self.add_blob(prompt)?;
        let messages = crate::journal::messages_of(&self.api.store, prompt)?;
        messages.into_iter().try_for_each(|(_, blob)| self.add_blob(blob))
    }

    fn add_turn(&mut self, turn: &TurnRecord) -> Result<()> {
        self.add_prompt(turn.prompt)?;
        for blob in [turn.reply, turn.state_record_before].into_iter().flatten() {
            self.add_blob(blob)?;
        }
        if let Some(outcome) = &turn.outcome {
            self.add_blob(outcome.state_record)?;
            self.add_blob(outcome.observation)?;
        }
        for submission in turn.submissions() {
            self.add_tree(submission.snapshot)?;
        }
        if let Some(outcome) = &turn.outcome {
            self.add_tree(outcome.workspace)?;
        }
        self.add_tree(turn.workspace_before)
    }

    fn add_blob(&mut self, blob: Blob) -> Result<()> {
        let path = format!("blob/{}/{}", blob.hash(), blob.size);
        if !self.is_full() && !self.data.contains_key(&path) {
            self.put(path, self.api.blob(blob)?);
        }
        Ok(())
    }

    fn add_tree(&mut self, tree: TreeId) -> Result<()> {
        let path = format!("tree/{tree}");
        if self.is_full() || self.data.contains_key(&path) {
            return Ok(());
        }
        let entries = self.api.store.entries(tree)?;
        self.put(path, json!(entries));
        entries.into_iter().try_for_each(|(_, entry)| match entry {
            Entry::File { blob, .. } => self.add_blob(blob),
            Entry::Dir(tree) => self.add_tree(tree),
            Entry::Symlink(_) => Ok(()),
        })
    }
}
