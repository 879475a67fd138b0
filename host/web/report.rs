//! One file with the page and what it would read from the server.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};

use super::library::PAGE_LENGTH;
use super::lists::{self, CHUNK_LENGTH};
use super::{Library, graph, overview, page};
use crate::analysis::{RunHistory, TurnRecord};
use crate::common::units::Bytes;
use crate::common::{Context, ErrorKind, Result};
use crate::journal::{BranchId, RunId};
use crate::store::{Blob, Entry, TreeId};

pub(crate) struct Report {
    pub html: String,
    pub turns_left_out: usize,
}

struct Bundle<'a> {
    library: &'a Library,
    /// By path.
    data: Map<String, Value>,
    bytes: u64,
    /// Beyond this, texts and files are left out.
    room: u64,
}

/// `most` bounds the data before it is compressed, which is what a browser must hold.
pub(crate) fn report(library: &Library, runs: &[RunId], most: Bytes) -> Result<Report> {
    let (mut bundle, list) = (Bundle { library, data: Map::new(), bytes: 0, room: 0 }, library.list(runs)?);
    for comparison in list["comparisons"].as_array().into_iter().flatten() {
        bundle.copy(format!("comparison/{}", comparison["id"].as_str().unwrap_or_default()))?;
    }
    // As the list of runs links to them.
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for row in list["runs"].as_array().into_iter().flatten() {
        by_task.entry(row["task"].as_str()).or_default().push(row["run"].as_str().unwrap_or_default());
    }
    by_task.values().filter(|ids| ids.len() > 1).try_for_each(|ids| bundle.copy(format!("map/{}", ids.join("+"))))?;
    bundle.put("runs".into(), list);
    let mut turns_left_out = 0;
    for (place, id) in (1..).zip(runs) {
        bundle.copy(format!("map/{id}"))?;
        bundle.room = most.0 / runs.len() as u64 * place;
        turns_left_out += library.with_run(&id.to_string(), |history| bundle.add_run(history))?;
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

    /// Where there is nothing to show, the page gives the reason.
    fn copy(&mut self, path: String) -> Result<()> {
        let value = match self.library.get(&path) {
            Err(error) if error.kind() == ErrorKind::Invalid => json!({"error": error.to_string()}),
            value => value?,
        };
        self.put(path, value);
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.bytes >= self.room
    }

    /// What led to the best comes first. Returns how many turns did not fit.
    fn add_run(&mut self, history: &RunHistory) -> Result<usize> {
        let (state, lineage) = (&history.state, history.lineage());
        let run = format!("run/{}", state.id);
        self.put(run.clone(), overview::overview(history, &self.library.store)?);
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
        state
            .best()
            .into_iter()
            .chain([&state.plan.start])
            .chain(gains)
            .try_for_each(|it| self.add_tree(it.snapshot))?;
        self.add_tree(state.plan.first_start())?;

        let of_lineage = lineage
            .iter()
            .rev()
            .filter_map(|it| Some((it.branch, it.turn, &history.branch_history(it.branch)?.turns[it.turn - 1])));
        let mut added = self.add_turns(history, of_lineage)?;
        self.add_questions(history)?;
        for branch in &state.branches {
            self.add_branch(history, branch.id);
        }
        added.extend(self.add_turns(history, history.turns())?);
        Ok(history.turns().count() - added.len())
    }

    /// Returns the branch and number of each that fitted.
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
            added.extend((!self.is_full()).then_some((id, number)));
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
        let messages = crate::journal::messages_of(&self.library.store, prompt)?;
        messages.into_iter().try_for_each(|(_, blob)| self.add_blob(blob))
    }

    fn add_turn(&mut self, turn: &TurnRecord) -> Result<()> {
        self.add_prompt(turn.prompt)?;
        let outcome = turn.outcome.iter().flat_map(|it| [it.state, it.observation]);
        let mut blobs = [turn.reply, turn.state_before].into_iter().flatten().chain(outcome);
        blobs.try_for_each(|blob| self.add_blob(blob))?;
        let snapshots =
            turn.submissions().iter().map(|it| it.snapshot).chain(turn.outcome.as_ref().map(|it| it.workspace));
        snapshots.chain([turn.workspace_before]).try_for_each(|snapshot| self.add_tree(snapshot))
    }

    fn add_blob(&mut self, blob: Blob) -> Result<()> {
        let path = format!("blob/{}/{}", blob.hash(), blob.size);
        if !self.is_full() && !self.data.contains_key(&path) {
            self.put(path, self.library.blob(blob)?);
        }
        Ok(())
    }

    fn add_tree(&mut self, tree: TreeId) -> Result<()> {
        let path = format!("tree/{tree}");
        if self.is_full() || self.data.contains_key(&path) {
            return Ok(());
        }
        let entries = self.library.store.entries(tree)?;
        self.put(path, json!(entries));
        entries.into_iter().try_for_each(|(_, entry)| match entry {
            Entry::File { blob, .. } => self.add_blob(blob),
            Entry::Dir(tree) => self.add_tree(tree),
            Entry::Symlink(_) => Ok(()),
        })
    }
}
