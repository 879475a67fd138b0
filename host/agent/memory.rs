//! Builds the next prompt from what a context keeps. Whatever changes least comes first, for providers' caches.

use super::Agent;
use super::consult::without_thoughts;
use crate::common::{Result, text};
use crate::journal::{Branch, ContextKind, Exchange, Guidance};
use crate::model::{Expected, ModelSpec, Prompt, Role};

/// Fewer than is typical, so that a window is seldom overrun.
pub(super) const CAUTIOUS_BYTES_PER_TOKEN: u64 = 3;
/// The context `summary` is renewed when it has this many turns.
const SUMMARY_PERIOD: usize = 12;
/// A summary leaves at most this many of the latest turns as they are.
pub(super) const KEPT_TURNS: usize = 2;
pub(super) const MOST_SUMMARY_WORDS: u64 = 500;
pub(super) const MAX_SUMMARY_BYTES: usize = 8 << 10;
const SUMMARY_FRAME: [&str; 2] = ["# Your summary of earlier turns\n\n", "\n\n"];

pub(super) enum Next {
    Turn(Prompt),
    /// The reply is to take the place of this many of the oldest turns.
    Summary(Prompt, usize),
}

impl Next {
    pub fn prompt(&self) -> &Prompt {
        let (Self::Turn(prompt) | Self::Summary(prompt, _)) = self;
        prompt
    }

    pub fn into_prompt(self) -> Prompt {
        let (Self::Turn(prompt) | Self::Summary(prompt, _)) = self;
        prompt
    }
}

/// The bytes of prompt that leave room for a reply.
pub(super) fn prompt_room(spec: &ModelSpec) -> u64 {
    let window = spec.context_window;
    (window - spec.max_output_tokens.min(window / 4)) * CAUTIOUS_BYTES_PER_TOKEN
}

fn size(turns: &[Exchange]) -> u64 {
    // The first observation and an empty reply have stand-ins.
    const STAND_INS: u64 = 150;
    turns.iter().map(|turn| turn.observation.map_or(STAND_INS, |blob| blob.size) + turn.reply.size.max(10)).sum()
}

/// The latest turns that fit.
fn latest(turns: &[Exchange], room: u64) -> &[Exchange] {
    let mut used = 0;
    let fitting = turns.iter().rev().take_while(|turn| {
        used += size(std::slice::from_ref(turn));
        used <= room
    });
    &turns[turns.len() - fitting.count()..]
}

pub(super) fn framed(summary: &str) -> String {
    SUMMARY_FRAME.join(summary)
}

pub(super) fn ask_for_summary(words: u64) -> String {
    include_str!("prompts/summarise.md").trim_end().replace("{words}", &words.to_string())
}

/// A whole prompt. The summary, which may be empty, opens the first message after the system's.
pub(super) fn with_frame(system: &str, summary: &str, turns: Vec<(Role, String)>, last: String) -> Vec<(Role, String)> {
    let mut messages = vec![(Role::System, system.to_owned())];
    messages.extend(turns);
    messages.push((Role::User, last));
    messages[1].1.insert_str(0, summary);
    messages
}

impl Agent<'_> {
    pub(super) fn next_prompt(&self, spec: &ModelSpec, branch: &Branch, guidance: &Guidance) -> Result<Next> {
        if let Some(room) = self.room(spec, branch, branch.context.most_prompt_bytes)? {
            return self.capped_prompt(spec, branch, guidance, room);
        }
        let (instructions, max_output_tokens) = (self.instructions(spec)?, spec.max_output_tokens);
        let turns = Vec::from_iter(branch.context.history.iter().copied());
        let summary = branch.context.summary.map_or(0, |summary| summary.size + SUMMARY_FRAME.concat().len() as u64);
        let fixed = instructions.system.len() as u64 + summary;
        let room = prompt_room(spec).min(branch.context.most_prompt_bytes.unwrap_or(u64::MAX)).saturating_sub(fixed);
        // Otherwise a small window would need a summary after every turn.
        let view_room = if self.context.has_history() { room / 3 * 2 } else { room };
        let view = self.view(branch, &self.state_of(branch)?, guidance, view_room as usize)?;
        let room_beside_view = room.saturating_sub(view.len() as u64);
        let (is_due, shows_all) = (self.is_summary_due(&turns), self.shows_all_turns());
        if shows_all || self.context == ContextKind::Window || !is_due && size(&turns) <= room_beside_view {
            let shown = if shows_all { &turns } else { latest(&turns, room_beside_view) };
            let messages = self.messages(&instructions.system, branch, shown, view)?;
            return Ok(Next::Turn(Prompt {
                messages,
                is_growing: self.context != ContextKind::Window,
                expected: instructions.expected.clone(),
                max_output_tokens,
            }));
        }
        let kept = latest(&turns[1..], room_beside_view / 2).len().min(KEPT_TURNS);
        let (older, newer) = turns.split_at(turns.len() - kept);
        let outcome = self.observation(newer.first().map_or(branch.context.observation, |turn| turn.observation))?;
        let outcome = text::cut_middle(&outcome, view_room as usize);
        let request = format!("{outcome}\n\n{}", ask_for_summary(MOST_SUMMARY_WORDS));
        // If even these do not fit, the oldest are lost.
        let shown = latest(older, room.saturating_sub(request.len() as u64));
        Ok(Next::Summary(
            Prompt {
                messages: self.messages(&instructions.system, branch, shown, request)?,
                is_growing: false,
                expected: Expected::Text,
                max_output_tokens,
            },
            older.len(),
        ))
    }

    /// An object that builds on a history gets all of it, and sees to the size itself.
    pub(super) fn shows_all_turns(&self) -> bool {
        self.context_object.is_some() && matches!(self.context, ContextKind::History | ContextKind::StateAndHistory)
    }

    pub(super) fn is_summary_due(&self, turns: &[Exchange]) -> bool {
        self.context == ContextKind::Summary && turns.len() >= SUMMARY_PERIOD
    }

    fn messages(&self, system: &str, branch: &Branch, turns: &[Exchange], last: String) -> Result<Vec<(Role, String)>> {
        let summary = match branch.context.summary {
            Some(blob) => framed(&self.scoring.store.read_text(blob)?),
            None => String::new(),
        };
        Ok(with_frame(system, &summary, self.exchanges(turns)?, last))
    }

    /// Two messages for each turn.
    pub(super) fn exchanges(&self, turns: &[Exchange]) -> Result<Vec<(Role, String)>> {
        let mut messages = Vec::new();
        for turn in turns {
            // Providers refuse an empty message.
            let reply = Some(self.scoring.store.read_text(turn.reply)?).filter(|reply| !reply.trim().is_empty());
            messages.push((Role::User, self.observation(turn.observation)?));
            messages.push((Role::Assistant, reply.unwrap_or_else(|| "(no reply)".into())));
        }
        Ok(messages)
    }

    /// What to keep of the answer to a request for a summary. Without an answer, the old summary stands.
    pub(super) fn summary_from(&self, reply: &str, branch: &Branch) -> Result<String> {
        let summary = without_thoughts(reply);
        match branch.context.summary {
            Some(old) if summary.is_empty() => self.scoring.store.read_text(old),
            None if summary.is_empty() => Ok("You wrote none. Look at the files to see where you stand.".into()),
            _ => Ok(text::cut_middle(summary, MAX_SUMMARY_BYTES).into()),
        }
    }
}
