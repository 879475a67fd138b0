//! What the model is shown of the present: its files, the facts, its state record and its last observation.

use serde_json::Value;

use super::Agent;
use super::observation::fair_share;
use super::state_record::ACTIVE_FILES;
use crate::common::units::Bytes;
use crate::common::{ErrorKind, Result, text};
use crate::executor::Workspace;
use crate::journal::Branch;
use crate::store::{Blob, Entry, Store, TreeId};
use crate::task::{SHOWN_PATH, Scoring};

/// Above the sum of the caps on all its parts.
pub(super) const MAX_VIEW_BYTES: usize = 192 << 10;
pub(crate) const MAX_ADVICE_CHARS: usize = 1000;
const MAX_LISTED_ADVICE: usize = 10;
const MAX_ACTIVE_BYTES: usize = 48 << 10;
const MAX_ACTIVE_FILES: usize = 16;
/// How far into a file a range of lines may lie.
const MAX_READ_BYTES: u64 = 8 << 20;
const MAX_LISTED_FILES: usize = 60;
const MAX_LISTED_SUBMISSIONS: usize = 12;
const NOTES: &str = "NOTES.md";

/// The files that a fresh context is shown: those that the task's commands name, and any notes.
pub(super) fn sources(Scoring { task, store, .. }: Scoring<'_>, workspace: TreeId) -> Result<Vec<String>> {
    const SMALL_FILE: u64 = 32 << 10;
    let solution = &task.manifest.solution;
    let commands = format!("{} {}", solution.run, solution.build.as_deref().unwrap_or_default());
    let is_named = |path: &str| commands.split_whitespace().any(|word| word.trim_start_matches("./") == path);
    let extension = |path: &str| std::path::Path::new(path).extension().map(ToOwned::to_owned);
    let mut texts = Vec::new();
    for (path, entry) in store.files(workspace, 500)?.into_iter().filter(|(path, _)| !task.is_frozen(path)) {
        let is_wanted = |size| size <= SMALL_FILE || is_named(&path) && size <= MAX_READ_BYTES;
        if let Some(blob) = entry.as_blob().filter(|blob| is_wanted(blob.size))
            && !store.read_blob(blob)?.contains(&0)
        {
            texts.push(path);
        }
    }
    // Where the commands name no file, as with `*.cpp`, those of the kinds that they mention will do.
    let is_of_named_kind = |path: &str| commands.split_whitespace().any(|word| extension(word) == extension(path));
    let names_some = texts.iter().any(|path| is_named(path));
    texts.retain(|path| path == NOTES || if names_some { is_named(path) } else { is_of_named_kind(path) });
    texts.truncate(MAX_ACTIVE_FILES / 2);
    Ok(texts)
}

impl Agent<'_> {
    pub(super) fn view(&self, branch: &Branch, state: &Value, advice: &[String]) -> Result<String> {
        let active = match state[ACTIVE_FILES].as_array().filter(|_| self.context.has_state()) {
            Some(names) => names.iter().filter_map(|name| name.as_str().map(String::from)).collect(),
            None => sources(self.scoring, branch.workspace)?,
        };
        let (store, observation) = (self.scoring.store, self.observation(branch.context.observation)?);
        let (files, facts) = match self.scoring.task.offers_files() {
            true => (active_files(&mut self.toolbox.files(self.scoring, branch)?, &active)?, facts(store, branch)?),
            false => Default::default(),
        };
        // A turn without a step must not make the agent lose sight of what is being asked.
        let pending = branch.episode.as_ref().map(|episode| store.read_text(episode.observation)).transpose()?;
        Ok(titled([
            ("Active files", files),
            ("Advice from the user", advice_list(advice)),
            ("Facts", facts),
            ("What the environment last said", pending.filter(|text| !observation.contains(text)).unwrap_or_default()),
            ("State record", if self.context.has_state() { state.to_string() } else { String::new() }),
            ("Last observation", observation),
        ]))
    }

    pub(super) fn observation(&self, stored: Option<Blob>) -> Result<String> {
        let first = || Ok(include_str!("prompts/first-observation.md").trim_end().into());
        stored.map_or_else(first, |blob| self.scoring.store.read_text(blob))
    }
}

/// Leaves out the sections that are empty.
pub(super) fn titled<const N: usize>(sections: [(&str, String); N]) -> String {
    let present = sections.into_iter().filter(|(_, body)| !body.is_empty());
    Vec::from_iter(present.map(|(title, body)| format!("# {title}\n\n{body}"))).join("\n\n")
}

pub(super) fn advice_list(advice: &[String]) -> String {
    let latest = advice[advice.len().saturating_sub(MAX_LISTED_ADVICE)..].iter();
    Vec::from_iter(latest.map(|line| format!("- {}", text::one_line(line, MAX_ADVICE_CHARS)))).join("\n")
}

fn active_files(files: &mut Workspace, names: &[String]) -> Result<String> {
    let mut texts = Vec::new();
    for name in names.iter().take(MAX_ACTIVE_FILES) {
        let (path, lines) = split_range(name);
        texts.push(match files.read_start(path, MAX_READ_BYTES) {
            Ok((bytes, _)) if bytes.contains(&0) => Err("it is not text".into()),
            Ok((bytes, _)) => {
                let text = String::from_utf8_lossy(&bytes);
                Ok(text.lines().take(lines[1]).skip(lines[0] - 1).flat_map(|line| [line, "\n"]).collect::<String>())
            }
            Err(error) if error.kind() == ErrorKind::Invalid => Err(error.to_string()),
            Err(error) => return Err(error),
        });
    }
    let room = fair_share(texts.iter().flatten().map(String::len).collect(), MAX_ACTIVE_BYTES);
    let sections = names.iter().zip(texts).map(|(name, text)| match text {
        Ok(text) => format!("## {name}\n{}", fenced(&text, room, split_range(name))),
        Err(problem) => format!("## {name}\nNot shown: {problem}."),
    });
    let too_many = (names.len() > MAX_ACTIVE_FILES).then(|| format!("Only the first {MAX_ACTIVE_FILES} are shown."));
    let none = names.is_empty().then(|| "None.".into());
    Ok(sections.chain(too_many).chain(none).collect::<Vec<_>>().join("\n\n"))
}

/// `solve.cpp:200-400` is a path with its first and last line.
fn split_range(name: &str) -> (&str, [usize; 2]) {
    let range = || {
        let (path, lines) = name.rsplit_once(':')?;
        let (first, last) = lines.split_once('-')?;
        Some((path, [first.parse::<usize>().ok()?.max(1), last.parse().ok()?]))
    };
    range().unwrap_or((name, [1, usize::MAX]))
}

fn fenced(text: &str, room: usize, (path, [first, _]): (&str, [usize; 2])) -> String {
    let mut shown = &text[..text.floor_char_boundary(room)];
    let mut cut = String::new();
    if shown.len() < text.len() {
        shown = shown.rfind('\n').map_or(shown, |end| &shown[..=end]);
        let [next, last] = [shown.matches('\n').count(), text.lines().count() - 1].map(|count| first + count);
        cut = format!("\n[Cut for size. The rest is `{path}:{next}-{last}`.]");
    }
    let longest_run = shown.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).clamp(3, 16));
    format!("{fence}\n{}\n{fence}{cut}", shown.strip_suffix('\n').unwrap_or(shown))
}

pub(super) fn file_list(store: &Store, tree: TreeId, most: usize) -> Result<String> {
    let files = store.files(tree, most + 1)?;
    let describe = |(path, entry): &(String, Entry)| {
        let size = entry.as_blob().map_or("a symlink".into(), |blob| Bytes(blob.size).rounded());
        format!("{} ({size})", text::one_line(path, 120))
    };
    let listed: Vec<_> =
        files.iter().take(most).map(describe).chain((files.len() > most).then(|| "and more".into())).collect();
    Ok(if listed.is_empty() { "none".into() } else { listed.join(", ") })
}

pub(super) fn facts(store: &Store, branch: &Branch) -> Result<String> {
    let mut lines = vec![format!("Files in /workspace: {}", file_list(store, branch.workspace, MAX_LISTED_FILES)?)];
    if let Some(episode) = &branch.episode {
        lines
            .push(format!("Files in {SHOWN_PATH}: {}", file_list(store, episode.shown(store)?, MAX_LISTED_FILES / 4)?));
        lines.extend(episode.turns_left.map(|left| format!("Turns left in which to act, this one included: {left}")));
        return Ok(lines.join("\n"));
    }
    match branch.best.as_ref().and_then(|best| Some((best.snapshot, best.score?))) {
        Some((snapshot, score)) => {
            let origin =
                branch.best_place().map_or("inherited".into(), |index| format!("your submission {}", index + 1));
            lines.push(format!("Best score: {} ({origin})", text::score(score)));
            let changes = store.diff(snapshot, branch.workspace)?;
            let paths: Vec<_> = changes.iter().map(|change| text::one_line(&change.path, 120)).collect();
            let paths = if paths.is_empty() { "none".into() } else { text::first_few(&paths, 20) };
            lines.push(format!("Files that differ from the best submission: {paths}"));
        }
        None => lines.push("There is no valid submission yet. Submit to learn why.".into()),
    }
    let first = branch.context.submissions.len().saturating_sub(MAX_LISTED_SUBMISSIONS);
    lines.extend(
        (!branch.context.submissions.is_empty()).then(|| "Your latest submissions (number, score, note):".into()),
    );
    lines.extend(branch.context.submissions_from(first).map(|(index, submission)| {
        format!("{} | {} | {}", index + 1, submission.score.map_or("invalid".into(), text::score), submission.note)
    }));
    Ok(lines.join("\n"))
}
