//! The view, which ends every prompt and shows the model the present: its active files, facts about its branch, its
//! state record and its last observation.

use serde_json::Value;

use super::Agent;
use super::active_files::{ActiveFiles, sources};
use super::observation::fair_share;
use super::state_record::ACTIVE_FILES;
use super::unfinished::UnfinishedActions;
use crate::common::units::Bytes;
use crate::common::{Result, text};
use crate::journal::{Branch, Guidance, Submission};
use crate::store::{Blob, Entry, Store, TreeId};
use crate::task::SHOWN_PATH;

/// A bound on a view's size, which is above the sum of the limits on all its parts.
pub(super) const MAX_VIEW_BYTES: usize = 256 << 10;
pub(crate) const MAX_HINT_CHARS: usize = 1000;
const MAX_BRIEF_BYTES: usize = 4000;
const MAX_LISTED_HINTS: usize = 10;
const MAX_LISTED_FILES: usize = 60;
const MAX_LISTED_SUBMISSIONS: usize = 12;
/// Room for the titles, and for the lines that say what is cut.
const FRAME_BYTES: usize = 600;
/// However small the window, no part is cut to less.
const SMALLEST_PART: usize = 600;

/// A view before it is cut to size.
pub(super) struct ViewParts {
    files: Option<ActiveFiles>,
    /// The user's hints, as a list.
    hints: String,
    facts: String,
    /// What the policy tells the branch.
    branch_brief: String,
    /// The environment's last message, unless the observation has it.
    environment_message: String,
    record: String,
    unfinished: UnfinishedActions,
    observation: String,
}

impl ViewParts {
    /// The view with all but the state record cut to about `part_bytes` each, however small that is.
    pub fn render_all_cut(&self, part_bytes: usize) -> String {
        // With twice as much, files and actions are cut in their own way for as long as there is room to do so.
        self.render(part_bytes, part_bytes.saturating_mul(2))
    }

    /// The view with each part that may be large cut to about `part_bytes`.
    ///
    /// `hard_limit` bounds the hints and the brief, and the files and actions, which keep to `part_bytes` only
    /// roughly.
    fn render(&self, part_bytes: usize, hard_limit: usize) -> String {
        let cut = |whole: &str, bytes| text::cut_middle(whole, bytes).into_owned();
        let files = self.files.as_ref().map(|files| files.render(part_bytes)).unwrap_or_default();
        titled_sections([
            ("Active files", cut(&files, hard_limit)),
            ("Advice from the user", cut(&self.hints, hard_limit)),
            ("Facts", cut(&self.facts, part_bytes)),
            ("Your branch", cut(&self.branch_brief, hard_limit)),
            ("What the environment last said", cut(&self.environment_message, part_bytes)),
            ("State record", self.record.clone()),
            ("Actions that failed or did not run", cut(&self.unfinished.render(part_bytes), hard_limit)),
            ("Last observation", cut(&self.observation, part_bytes)),
        ])
    }
}

impl Agent<'_> {
    /// The branch's view. If it would exceed `room` bytes, its largest parts are cut, but never the state record, the
    /// hints or the brief.
    pub(super) fn view(&self, branch: &Branch, record: &Value, guidance: &Guidance, room: usize) -> Result<String> {
        let parts = self.view_parts(branch, record, guidance)?;
        let never_cut = FRAME_BYTES + parts.record.len() + parts.hints.len() + parts.branch_brief.len();
        let other_sizes = vec![
            parts.files.as_ref().map_or(0, ActiveFiles::size),
            parts.facts.len(),
            parts.environment_message.len(),
            parts.observation.len(),
            parts.unfinished.render(usize::MAX).len(),
        ];
        let part_bytes = fair_share(other_sizes, room.saturating_sub(never_cut)).max(SMALLEST_PART);
        Ok(parts.render(part_bytes, usize::MAX))
    }

    pub(super) fn view_parts(&self, branch: &Branch, record: &Value, guidance: &Guidance) -> Result<ViewParts> {
        let observation = self.observation_text(branch.context.observation)?;
        let mut files = None;
        let mut facts = String::new();
        if self.task_runner.task.offers_files() {
            let names = self.active_file_names(branch, record)?;
            files = Some(ActiveFiles::read(&mut self.tool_runner.files(self.task_runner, branch)?, &names)?);
            facts = self.facts(branch)?;
        }
        // A turn without a step must not make the agent lose sight of what the environment is asking.
        let mut environment_message = self.environment_message(branch)?;
        if observation.contains(&environment_message) {
            environment_message.clear();
        }
        Ok(ViewParts {
            files,
            hints: hint_list(&guidance.hints),
            facts,
            branch_brief: branch_brief(guidance),
            environment_message,
            record: if self.context_kind.has_state_record() { record.to_string() } else { String::new() },
            unfinished: UnfinishedActions::read(self.task_runner.store, branch.context.unfinished_actions)?,
            observation,
        })
    }

    /// What is true of the branch whatever the model has noted: its files, its variables and its submissions.
    pub(super) fn facts(&self, branch: &Branch) -> Result<String> {
        let store = self.task_runner.store;
        let mut lines = vec![format!("Files in /workspace: {}", file_list(store, branch.workspace, MAX_LISTED_FILES)?)];
        if let Some(interpreter) = branch.context.interpreter {
            lines.push(format!("Variables in `python`: {}", store.read_text(interpreter.variables)?));
        }
        if let Some(episode) = &branch.episode {
            let shown_files = file_list(store, episode.shown(store)?, MAX_LISTED_FILES / 4)?;
            lines.push(format!("Files in {SHOWN_PATH}: {shown_files}"));
            if let Some(left) = episode.turns_left {
                lines.push(format!("Turns left in which to act, this one included: {left}"));
            }
            return Ok(lines.join("\n"));
        }

        let what_to_create = self.empty_start.as_ref().and_then(|start| start.instruction_for(branch));
        lines.extend(what_to_create.map(String::from));
        if let Some(best) = &branch.best
            && let Some(score) = best.score
        {
            lines.extend(facts_about_best(store, branch, best, score)?);
        } else if what_to_create.is_none() {
            lines.push("There is no valid submission yet. Submit to learn why.".into());
        }
        lines.extend(latest_submissions(branch));
        Ok(lines.join("\n"))
    }

    /// The names that the state record lists as active, or else those of the solution's sources.
    fn active_file_names(&self, branch: &Branch, record: &Value) -> Result<Vec<String>> {
        match record[ACTIVE_FILES].as_array() {
            Some(names) if self.context_kind.has_state_record() => {
                Ok(names.iter().filter_map(|name| name.as_str().map(String::from)).collect())
            }
            _ => sources(self.task_runner, branch.workspace),
        }
    }

    /// What the branch's environment last said. Empty if the task has no environment.
    pub(super) fn environment_message(&self, branch: &Branch) -> Result<String> {
        match &branch.episode {
            Some(episode) => self.task_runner.store.read_text(episode.observation),
            None => Ok(String::new()),
        }
    }

    /// The text of a stored observation. A new context has none, and is told that it is starting afresh.
    pub(super) fn observation_text(&self, stored: Option<Blob>) -> Result<String> {
        match stored {
            Some(blob) => self.task_runner.store.read_text(blob),
            None => Ok(include_str!("prompts/first-observation.md").trim_end().into()),
        }
    }
}

/// Joins sections under their Markdown titles, and leaves out those that are empty.
pub(super) fn titled_sections<const N: usize>(sections: [(&str, String); N]) -> String {
    let present = sections.into_iter().filter(|(_, body)| !body.is_empty());
    Vec::from_iter(present.map(|(title, body)| format!("# {title}\n\n{body}"))).join("\n\n")
}

/// The user's latest hints, as a Markdown list.
pub(super) fn hint_list(hints: &[String]) -> String {
    let latest = hints[hints.len().saturating_sub(MAX_LISTED_HINTS)..].iter();
    Vec::from_iter(latest.map(|line| format!("- {}", text::one_line(line, MAX_HINT_CHARS)))).join("\n")
}

/// What the policy tells a branch about its place in the search.
pub(super) fn branch_brief(guidance: &Guidance) -> String {
    let mut lines = Vec::new();
    if let Some(brief) = &guidance.brief {
        lines.push(text::cut_middle(brief, MAX_BRIEF_BYTES).into_owned());
    }
    if let Some(count) = guidance.siblings {
        lines.push(format!("Other branches that are working from the same files: {count}. Only the best one goes on."));
    }
    if let Some(count) = guidance.turns_left {
        lines.push(format!(
            "Turns left, this one included: {count}. By the last, submit and bring NOTES.md up to date."
        ));
    }
    lines.join("\n")
}

/// The paths and sizes of up to `max_listed` files of a tree, on one line.
pub(super) fn file_list(store: &Store, tree: TreeId, max_listed: usize) -> Result<String> {
    const MAX_COUNTED: usize = 1000;
    let files = store.files(tree, MAX_COUNTED + 1)?;
    let describe = |(path, entry): &(String, Entry)| {
        let size = entry.as_blob().map_or("a symlink".into(), |blob| Bytes(blob.size).rounded());
        format!("{} ({size})", text::one_line(path, 120))
    };
    let mut listed = Vec::from_iter(files.iter().take(max_listed).map(describe));
    if files.len() > MAX_COUNTED {
        listed.push(format!("and more, over {MAX_COUNTED} in all"));
    } else if files.len() > max_listed {
        listed.push(format!("and {} more", files.len() - max_listed));
    }
    Ok(if listed.is_empty() { "none".into() } else { listed.join(", ") })
}

/// Lines that give the branch's best score, and say how the workspace differs from the submission that earned it.
fn facts_about_best(store: &Store, branch: &Branch, best: &Submission, score: f64) -> Result<Vec<String>> {
    let origin = match branch.best_index() {
        Some(index) => format!("your submission {}", index + 1),
        None => "inherited".into(),
    };
    let mut lines = vec![format!("Best score: {} ({origin})", text::score(score))];
    if !best.by_case.is_empty() {
        lines.push(format!("Its scores by case: {}", best.by_case));
    }
    let changes = store.diff(best.files(), store.without_repositories(branch.workspace, best.files())?)?;
    let paths: Vec<_> = changes.iter().map(|change| text::one_line(&change.path, 120)).collect();
    let paths = if paths.is_empty() { "none".into() } else { text::first_few(&paths, 20) };
    lines.push(format!("Files that differ from the best submission: {paths}"));
    Ok(lines)
}

/// The lines of a table of the context's latest submissions, if it has made any.
fn latest_submissions(branch: &Branch) -> Vec<String> {
    let count = branch.context.submissions.len();
    if count == 0 {
        return Vec::new();
    }
    let mut lines = vec!["Your latest submissions (number, score, note):".into()];
    for (index, submission) in branch.context.submissions_from(count.saturating_sub(MAX_LISTED_SUBMISSIONS)) {
        let score = match submission.score {
            Some(score) => text::score(score),
            None if submission.thrown_out.is_some() => "thrown out".into(),
            None => "invalid".into(),
        };
        lines.push(format!("{} | {score} | {}", index + 1, submission.note));
    }
    lines
}
