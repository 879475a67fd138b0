//! Builds a branch's next prompt: the system message, a summary and earlier turns if the context keeps them, and last
//! the view of the present. Whatever changes least comes first, so that providers can cache it.

use super::Agent;
use super::reply::without_thoughts;
use crate::common::{Context, Result, text};
use crate::journal::{Branch, ContextKind, Exchange, Guidance};
use crate::model::{ExpectedReply, ModelSpec, Prompt, Role};
use crate::store::{Blob, Store};

/// Fewer bytes than a typical token has, so that a model's window is seldom overrun.
pub(super) const CAUTIOUS_BYTES_PER_TOKEN: u64 = 3;
/// The context `summary` asks for a new summary when it has this many turns.
const SUMMARY_PERIOD: usize = 12;
/// A summary leaves at most this many of the latest turns as they are.
pub(super) const TURNS_KEPT_BY_SUMMARY: usize = 2;
pub(super) const MAX_SUMMARY_WORDS: u64 = 500;
pub(super) const MAX_SUMMARY_BYTES: usize = 8 << 10;
/// The text before and after a summary in a prompt.
const SUMMARY_FRAME: [&str; 2] = ["# Your summary of earlier turns\n\n", "\n\n"];

/// What a branch must ask its model next.
pub(super) enum NextPrompt {
    /// A request for a patch and actions.
    Turn(Prompt),
    /// A request for a summary, which will take the place of the oldest `replaced_turns` turns.
    Summary { prompt: Prompt, replaced_turns: usize },
}

impl NextPrompt {
    pub fn summary(spec: &ModelSpec, messages: Vec<(Role, String)>, replaced_turns: usize) -> Self {
        let max_output_tokens = spec.max_output_tokens;
        let prompt = Prompt { messages, is_growing: false, expected: ExpectedReply::Text, max_output_tokens };
        Self::Summary { prompt, replaced_turns }
    }

    pub fn is_turn(&self) -> bool {
        matches!(self, Self::Turn(_))
    }

    pub fn prompt(&self) -> &Prompt {
        let (Self::Turn(prompt) | Self::Summary { prompt, .. }) = self;
        prompt
    }

    pub fn into_prompt(self) -> Prompt {
        let (Self::Turn(prompt) | Self::Summary { prompt, .. }) = self;
        prompt
    }
}

impl Agent<'_> {
    /// The prompt for the branch's next turn, or a request for a summary if its earlier turns need one first.
    ///
    /// A context that keeps only a state record has no earlier turns, so its prompt is the system message and the view.
    pub(super) fn next_prompt(&self, spec: &ModelSpec, branch: &Branch, guidance: &Guidance) -> Result<NextPrompt> {
        if let Some(room) = self.room_under_cap(spec, branch, branch.context.most_prompt_bytes)? {
            return self.capped_prompt(spec, branch, guidance, room);
        }
        let instructions = self.instructions(spec)?;
        let turns = Vec::from_iter(branch.context.history.iter().copied());

        // The view and the earlier turns share the bytes that the system message and the summary leave.
        let summary_bytes = branch.context.summary.map_or(0, |blob| blob.size + SUMMARY_FRAME.concat().len() as u64);
        let room = max_prompt_bytes(spec, branch).saturating_sub(instructions.system.len() as u64 + summary_bytes);
        // A history gets at least a third, or a small window would need a summary after every turn.
        let view_room = if self.context_kind.has_history() { room / 3 * 2 } else { room };
        let view = self.view(branch, &self.state_record_of(branch)?, guidance, view_room as usize)?;
        let turns_room = room.saturating_sub(view.len() as u64);

        if self.needs_summary(&turns, total_bytes(&turns) <= turns_room) {
            let kept = latest_that_fit(&turns[1..], turns_room / 2).len().min(TURNS_KEPT_BY_SUMMARY);
            let (older, newer) = turns.split_at(turns.len() - kept);
            let request = self.request_after(branch, newer, view_room as usize)?;
            // If even the older turns alone do not fit, the oldest are lost.
            let shown = latest_that_fit(older, room.saturating_sub(request.len() as u64));
            let messages = self.messages(&instructions.system, branch, shown, request)?;
            return Ok(NextPrompt::summary(spec, messages, older.len()));
        }

        let shown = if self.shows_all_turns() { &turns } else { latest_that_fit(&turns, turns_room) };
        Ok(NextPrompt::Turn(Prompt {
            messages: self.messages(&instructions.system, branch, shown, view)?,
            is_growing: self.context_kind != ContextKind::Window,
            expected: instructions.expected.clone(),
            max_output_tokens: spec.max_output_tokens,
        }))
    }

    /// Whether the earlier turns must be summarised before the next turn. A window drops its oldest turns instead.
    pub(super) fn needs_summary(&self, turns: &[Exchange], all_fit: bool) -> bool {
        if self.shows_all_turns() || self.context_kind == ContextKind::Window {
            return false;
        }
        let is_due = self.context_kind == ContextKind::Summary && turns.len() >= SUMMARY_PERIOD;
        is_due || !all_fit
    }

    /// Whether the context is an object that builds on a history. It gets every turn, and sees to the size itself.
    pub(super) fn shows_all_turns(&self) -> bool {
        let has_whole_history = matches!(self.context_kind, ContextKind::History | ContextKind::StateAndHistory);
        self.context_object.is_some() && has_whole_history
    }

    /// The last message of a request for a summary: what the last summarised turn led to, and then the request itself.
    fn request_after(&self, branch: &Branch, kept_turns: &[Exchange], max_observation_bytes: usize) -> Result<String> {
        let observation = kept_turns.first().map_or(branch.context.observation, |turn| turn.observation);
        let observation = self.observation_text(observation)?;
        let observation = text::cut_middle(&observation, max_observation_bytes);
        Ok(format!("{observation}\n\n{}", summary_request(MAX_SUMMARY_WORDS)))
    }

    /// A prompt's messages, with the branch's summary if it has one.
    fn messages(&self, system: &str, branch: &Branch, turns: &[Exchange], last: String) -> Result<Vec<(Role, String)>> {
        let summary = match branch.context.summary {
            Some(blob) => summary_section(&self.task_runner.store.read_text(blob)?),
            None => String::new(),
        };
        Ok(join_messages(system, &summary, self.turn_messages(turns)?, last))
    }

    /// Two messages for each earlier turn: the observation that the model had seen, and its reply.
    pub(super) fn turn_messages(&self, turns: &[Exchange]) -> Result<Vec<(Role, String)>> {
        let mut messages = Vec::new();
        for turn in turns {
            let mut reply = self.task_runner.store.read_text(turn.reply)?;
            if reply.trim().is_empty() {
                // Providers refuse an empty message.
                reply = "(no reply)".into();
            }
            messages.push((Role::User, self.observation_text(turn.observation)?));
            messages.push((Role::Assistant, reply));
        }
        Ok(messages)
    }

    /// The summary to keep, given the model's answer to a request for one. If the answer is empty, the old summary
    /// stands.
    pub(super) fn summary_from(&self, answer: &str, branch: &Branch) -> Result<String> {
        let summary = without_thoughts(answer);
        if !summary.is_empty() {
            return Ok(text::cut_middle(summary, MAX_SUMMARY_BYTES).into());
        }
        match branch.context.summary {
            Some(old) => self.task_runner.store.read_text(old),
            None => Ok("You wrote none. Look at the files to see where you stand.".into()),
        }
    }
}

/// How many bytes of prompt fit a model's window and leave room for a reply.
pub(super) fn prompt_room(spec: &ModelSpec) -> u64 {
    let window = spec.context_window;
    (window - spec.max_output_tokens.min(window / 4)) * CAUTIOUS_BYTES_PER_TOKEN
}

/// The largest prompt for this branch: [`prompt_room`], or less if the server has refused a prompt as too long.
pub(super) fn max_prompt_bytes(spec: &ModelSpec, branch: &Branch) -> u64 {
    prompt_room(spec).min(branch.context.most_prompt_bytes.unwrap_or(u64::MAX))
}

/// About how many bytes an earlier turn takes in a prompt.
fn turn_bytes(turn: &Exchange) -> u64 {
    // Fixed texts stand in for the first observation and for an empty reply.
    const FIRST_OBSERVATION_BYTES: u64 = 150;
    const EMPTY_REPLY_BYTES: u64 = 10;
    turn.observation.map_or(FIRST_OBSERVATION_BYTES, |blob| blob.size) + turn.reply.size.max(EMPTY_REPLY_BYTES)
}

fn total_bytes(turns: &[Exchange]) -> u64 {
    turns.iter().map(turn_bytes).sum()
}

/// The latest turns that together fit `room` bytes.
fn latest_that_fit(turns: &[Exchange], room: u64) -> &[Exchange] {
    let mut used = 0;
    for (index, turn) in turns.iter().enumerate().rev() {
        used += turn_bytes(turn);
        if used > room {
            return &turns[index + 1..];
        }
    }
    turns
}

/// A summary under its heading.
pub(super) fn summary_section(summary: &str) -> String {
    SUMMARY_FRAME.join(summary)
}

/// The words that ask a model for a summary.
pub(super) fn summary_request(max_words: u64) -> String {
    include_str!("prompts/summarise.md").trim_end().replace("{words}", &max_words.to_string())
}

/// Puts a prompt's messages in order. The summary, which may be empty, opens the first message after the system's.
pub(super) fn join_messages(
    system: &str,
    summary: &str,
    turns: Vec<(Role, String)>,
    last: String,
) -> Vec<(Role, String)> {
    let mut messages = vec![(Role::System, system.to_owned())];
    messages.extend(turns);
    messages.push((Role::User, last));
    messages[1].1.insert_str(0, summary);
    messages
}

/// Stores a prompt as a JSON list of roles and blobs, so that a message which several prompts share is stored once.
pub(crate) fn store_prompt(store: &Store, messages: &[(Role, String)]) -> Result<Blob> {
    let mut stored = Vec::new();
    for (role, text) in messages {
        stored.push((*role, store.put_blob(text.as_bytes())?));
    }
    store.put_blob(&serde_json::to_vec(&stored).or_failed(|| "cannot encode a prompt")?)
}
