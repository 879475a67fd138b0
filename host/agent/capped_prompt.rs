//! Builds the next prompt under `--prompt-cap`. Sizes here are in tokens, unless they are called bytes.
//!
//! All contexts share their room by one rule. The memory (the state record, the summary and the earlier turns) gets
//! what it needs, up to a third. The view gets what it needs of the rest, and the memory whatever is then left.

use super::Agent;
use super::prompt::{
    MAX_SUMMARY_WORDS, NextPrompt, TURNS_KEPT_BY_SUMMARY, join_messages, summary_request, summary_section,
};
use super::prompt_cap::Room;
use super::token_count::{count_messages, count_tokens, largest_fitting};
use crate::common::{Result, text};
use crate::journal::{Branch, ContextKind, Exchange, Guidance};
use crate::model::{ModelSpec, Prompt, Role};

/// More tokens than a typical word has, since a summary has many names and numbers.
const TOKENS_PER_WORD: u64 = 2;

impl Agent<'_> {
    /// Does the work of `next_prompt` for a run that has a cap.
    pub(super) fn capped_prompt(
        &self,
        spec: &ModelSpec,
        branch: &Branch,
        guidance: &Guidance,
        room: Room,
    ) -> Result<NextPrompt> {
        let instructions = self.instructions(spec)?;
        let turns = Vec::from_iter(branch.context.history.iter().copied());
        let summary = match branch.context.summary {
            Some(blob) => summary_section(&cut_to_tokens(&self.task_runner.store.read_text(blob)?, room.for_summary())),
            None => String::new(),
        };
        let summary_tokens = count_tokens(&summary);
        let turn_sizes = self.sizes_of_latest(&turns, room.free)?;

        let always_shown = room.record + summary_tokens;
        let whole_memory = always_shown + turn_sizes.iter().sum::<u64>();
        let for_memory = whole_memory.min(room.free / 3).max(always_shown);
        // The state record counts as memory, but is shown in the view.
        let for_view = room.free.saturating_sub(for_memory) + room.record;
        let parts = self.view_parts(branch, &self.state_record_of(branch)?, guidance)?;
        let view = largest_fitting(|bytes| parts.render_all_cut(bytes), |view| count_tokens(view) <= for_view);
        let beside_view = room.free.saturating_sub(count_tokens(&view));
        let fitting = count_fitting(&turn_sizes, beside_view.saturating_sub(summary_tokens));

        if self.needs_summary(&turns, fitting == turns.len()) {
            let for_kept_turns = beside_view.saturating_sub(room.for_summary()) / 2;
            let kept = count_fitting(&turn_sizes, for_kept_turns).min(TURNS_KEPT_BY_SUMMARY);
            return self.capped_summary_request(spec, branch, &summary, &turns, kept, room);
        }

        let shown = if self.shows_all_turns() {
            self.turn_messages(&turns)?
        } else if fitting == 0 {
            self.latest_turn_cut_to(&turns, beside_view)?
        } else {
            self.turn_messages(&turns[turns.len() - fitting..])?
        };
        Ok(NextPrompt::Turn(Prompt {
            messages: join_messages(&instructions.system, &summary, shown, view),
            is_growing: self.context_kind != ContextKind::Window,
            expected: instructions.expected.clone(),
            max_output_tokens: spec.max_output_tokens,
        }))
    }

    /// A request for a summary of all turns but the latest `kept`.
    ///
    /// Turns that do not fit this request are left for the next, so that none is dropped unread.
    fn capped_summary_request(
        &self,
        spec: &ModelSpec,
        branch: &Branch,
        old_summary: &str,
        turns: &[Exchange],
        kept: usize,
        room: Room,
    ) -> Result<NextPrompt> {
        let instructions = self.instructions(spec)?;
        let request = summary_request((room.for_summary() / TOKENS_PER_WORD).clamp(1, MAX_SUMMARY_WORDS));
        let fits = |messages: &Vec<(Role, String)>| count_messages(messages) <= room.total();
        let mut replaced_turns = turns.len().saturating_sub(kept).max(1);
        loop {
            // What the last of the replaced turns led to.
            let observation = turns.get(replaced_turns).map_or(branch.context.observation, |turn| turn.observation);
            let observation = cut_to_tokens(&self.observation_text(observation)?, room.free / 4);
            let older = self.turn_messages(&turns[..replaced_turns])?;
            let render = |bytes: usize| {
                let last = format!("{}\n\n{request}", text::cut_middle(&observation, bytes));
                join_messages(&instructions.system, old_summary, cut_each(&older, bytes), last)
            };
            if replaced_turns == 1 || fits(&render(usize::MAX)) {
                return Ok(NextPrompt::summary(spec, largest_fitting(render, fits), replaced_turns));
            }
            replaced_turns -= 1;
        }
    }

    /// The latest turn's messages, cut to fit a window that has no room for a whole turn. Empty if no cut will do.
    fn latest_turn_cut_to(&self, turns: &[Exchange], room: u64) -> Result<Vec<(Role, String)>> {
        let whole = self.turn_messages(&turns[turns.len().saturating_sub(1)..])?;
        let cut = largest_fitting(|bytes| cut_each(&whole, bytes), |cut| count_messages(cut) <= room);
        Ok(if count_messages(&cut) <= room { cut } else { Vec::new() })
    }

    /// The size of each turn, latest first. The list ends once the sizes add up to more than `limit`.
    fn sizes_of_latest(&self, turns: &[Exchange], limit: u64) -> Result<Vec<u64>> {
        let mut sizes = Vec::new();
        let mut sum = 0;
        for turn in turns.iter().rev() {
            let size = count_messages(&self.turn_messages(std::slice::from_ref(turn))?);
            sizes.push(size);
            sum += size;
            if sum > limit {
                break;
            }
        }
        Ok(sizes)
    }
}

/// How many of the first sizes fit `room` together.
fn count_fitting(sizes: &[u64], room: u64) -> usize {
    let mut sum = 0;
    for (count, size) in sizes.iter().enumerate() {
        sum += size;
        if sum > room {
            return count;
        }
    }
    sizes.len()
}

fn cut_each(messages: &[(Role, String)], bytes: usize) -> Vec<(Role, String)> {
    messages.iter().map(|(role, whole)| (*role, text::cut_middle(whole, bytes).into_owned())).collect()
}

fn cut_to_tokens(whole: &str, tokens: u64) -> String {
    largest_fitting(|bytes| text::cut_middle(whole, bytes).into_owned(), |cut| count_tokens(cut) <= tokens)
}
