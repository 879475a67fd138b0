//! What the model is shown of the present: its files, the facts, its state record and its last observation.

use serde_json::Value;

use super::Agent;
use super::active_files::{ActiveFiles, sources};
use super::held::Held;
use super::observation::fair_share;
use super::state_record::ACTIVE_FILES;
use crate::common::units::Bytes;
use crate::common::{Result, text};
use crate::journal::{Branch, Guidance};
use crate::store::{Blob, Entry, Store, TreeId};
use crate::task::SHOWN_PATH;

/// Above the sum of the caps on all its parts.
pub(super) const MAX_VIEW_BYTES: usize = 256 << 10;
pub(crate) const MAX_ADVICE_CHARS: usize = 1000;
const MAX_BRIEF_BYTES: usize = 4000;
const MAX_LISTED_ADVICE: usize = 10;
const MAX_LISTED_FILES: usize = 60;
const MAX_LISTED_SUBMISSIONS: usize = 12;
/// Covers the titles, and the lines that say what is cut.
const FRAME_BYTES: usize = 600;
/// However small the window, no part is cut to less.
const SMALLEST_PART: usize = 600;

/// A view before it is cut to size.
pub(super) struct ViewParts {
    files: Option<ActiveFiles>,
    advice: String,
    facts: String,
    outlook: String,
    pending: String,
    record: String,
    held: Held,
    observation: String,
}

impl ViewParts {
    /// Cuts all but the state record to about `part` bytes each, however small that is.
    pub fn render_all_cut(&self, part: usize) -> String {
        // Twice that, so that files and actions are cut in their own way while there is room for it.
        self.render(part, part.saturating_mul(2))
    }

    /// `most` also bounds the parts that `part` does not, other than the state record.
    fn render(&self, part: usize, most: usize) -> String {
        let cut = |whole: &str, size| text::cut_middle(whole, size).into_owned();
        let files = self.files.as_ref().map(|files| files.render(part)).unwrap_or_default();
        titled([
            ("Active files", cut(&files, most)),
            ("Advice from the user", cut(&self.advice, most)),
            ("Facts", cut(&self.facts, part)),
            ("Your branch", cut(&self.outlook, most)),
            ("What the environment last said", cut(&self.pending, part)),
            ("State record", self.record.clone()),
            ("Actions that failed or did not run", cut(&self.held.render(part), most)),
            ("Last observation", cut(&self.observation, part)),
        ])
    }
}

impl Agent<'_> {
    /// If it would be larger than `room`, its largest parts are cut. The state record and the advice never are.
    pub(super) fn view(&self, branch: &Branch, state: &Value, guidance: &Guidance, room: usize) -> Result<String> {
        let parts = self.view_parts(branch, state, guidance)?;
        let ViewParts { files, advice, facts, outlook, pending, record, held, observation } = &parts;
        let uncut = FRAME_BYTES + record.len() + advice.len() + outlook.len();
        let file_bytes = files.as_ref().map_or(0, ActiveFiles::size);
        let sizes = vec![file_bytes, facts.len(), pending.len(), observation.len(), held.render(usize::MAX).len()];
        let part = fair_share(sizes, room.saturating_sub(uncut)).max(SMALLEST_PART);
        Ok(parts.render(part, usize::MAX))
    }

    pub(super) fn view_parts(&self, branch: &Branch, state: &Value, guidance: &Guidance) -> Result<ViewParts> {
        let (store, observation) = (self.scoring.store, self.observation(branch.context.observation)?);
        let (mut files, mut facts_text) = (None, String::new());
        if self.scoring.task.offers_files() {
            let names = self.active_names(branch, state)?;
            files = Some(ActiveFiles::read(&mut self.toolbox.files(self.scoring, branch)?, &names)?);
            facts_text = self.facts(branch)?;
        }
        // A turn without a step must not make the agent lose sight of what is being asked.
        let pending = branch.episode.as_ref().map(|episode| store.read_text(episode.observation)).transpose()?;
        let pending = pending.filter(|text| !observation.contains(text)).unwrap_or_default();
        let record = if self.context.has_state() { state.to_string() } else { String::new() };
        let (advice, outlook) = (advice_list(&guidance.advice), outlook(guidance));
        let held = Held::read(store, branch.context.held)?;

        Ok(ViewParts { files, advice, facts: facts_text, outlook, pending, record, held, observation })
    }

    pub(super) fn facts(&self, branch: &Branch) -> Result<String> {
        facts(self.scoring.store, branch, self.empty_start.as_ref().and_then(|start| start.instruction_for(branch)))
    }

    fn active_names(&self, branch: &Branch, state: &Value) -> Result<Vec<String>> {
        match state[ACTIVE_FILES].as_array() {
            Some(names) if self.context.has_state() => {
                Ok(names.iter().filter_map(|name| name.as_str().map(String::from)).collect())
            }
            _ => sources(self.scoring, branch.workspace),
        }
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

/// What the policy tells a branch about its place in the search.
pub(super) fn outlook(guidance: &Guidance) -> String {
    let mut lines =
        Vec::from_iter(guidance.brief.as_ref().map(|brief| text::cut_middle(brief, MAX_BRIEF_BYTES).into()));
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

pub(super) fn file_list(store: &Store, tree: TreeId, most: usize) -> Result<String> {
    const MOST_COUNTED: usize = 1000;
    let files = store.files(tree, MOST_COUNTED + 1)?;
    let describe = |(path, entry): &(String, Entry)| {
        let size = entry.as_blob().map_or("a symlink".into(), |blob| Bytes(blob.size).rounded());
        format!("{} ({size})", text::one_line(path, 120))
    };
    let mut listed = Vec::from_iter(files.iter().take(most).map(describe));
    if files.len() > MOST_COUNTED {
        listed.push(format!("and more, over {MOST_COUNTED} in all"));
    } else if files.len() > most {
        listed.push(format!("and {} more", files.len() - most));
    }
    Ok(if listed.is_empty() { "none".into() } else { listed.join(", ") })
}

/// `first_steps` says what to create, while there is no solution.
fn facts(store: &Store, branch: &Branch, first_steps: Option<&str>) -> Result<String> {
    let mut lines = vec![format!("Files in /workspace: {}", file_list(store, branch.workspace, MAX_LISTED_FILES)?)];
    if let Some(interpreter) = branch.context.interpreter {
        lines.push(format!("Variables in `python`: {}", store.read_text(interpreter.variables)?));
    }
    if let Some(episode) = &branch.episode {
        lines
            .push(format!("Files in {SHOWN_PATH}: {}", file_list(store, episode.shown(store)?, MAX_LISTED_FILES / 4)?));
        lines.extend(episode.turns_left.map(|left| format!("Turns left in which to act, this one included: {left}")));
        return Ok(lines.join("\n"));
    }
    lines.extend(first_steps.map(String::from));
    match branch.best.as_ref().and_then(|best| Some((best, best.score?))) {
        Some((best, score)) => {
            let origin =
                branch.best_place().map_or("inherited".into(), |index| format!("your submission {}", index + 1));
            lines.push(format!("Best score: {} ({origin})", text::score(score)));
            if !best.by_case.is_empty() {
                lines.push(format!("Its scores by case: {}", best.by_case));
            }
            let changes = store.diff(best.files(), store.without_repositories(branch.workspace, best.files())?)?;
            let paths: Vec<_> = changes.iter().map(|change| text::one_line(&change.path, 120)).collect();
            let paths = if paths.is_empty() { "none".into() } else { text::first_few(&paths, 20) };
            lines.push(format!("Files that differ from the best submission: {paths}"));
        }
        None if first_steps.is_some() => {}
        None => lines.push("There is no valid submission yet. Submit to learn why.".into()),
    }
    let first = branch.context.submissions.len().saturating_sub(MAX_LISTED_SUBMISSIONS);
    lines.extend(
        (!branch.context.submissions.is_empty()).then(|| "Your latest submissions (number, score, note):".into()),
    );
    lines.extend(branch.context.submissions_from(first).map(|(index, submission)| {
        let without_score = if submission.thrown_out.is_some() { "thrown out" } else { "invalid" };
        format!("{} | {} | {}", index + 1, submission.score.map_or(without_score.into(), text::score), submission.note)
    }));
    Ok(lines.join("\n"))
}
