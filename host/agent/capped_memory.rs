//! Builds the next prompt under `--prompt-cap`.
//!
//! All contexts share their room by one rule. The memory (the record, the summary and the turns) gets what it needs, up
//! to a third. The present gets what it needs of the rest, and the memory whatever is then left.

use super::Agent;
use super::memory::{KEPT_TURNS, MOST_SUMMARY_WORDS, Next, ask_for_summary, framed, with_frame};
use super::prompt_cap::Room;
use super::token_count::{count_messages, count_tokens, largest_fitting};
use crate::common::{Result, text};
use crate::journal::{Branch, ContextKind, Exchange, Guidance};
use crate::model::{Expected, ModelSpec, Prompt, Role};

/// Cautious, since a summary has many names and numbers.
const TOKENS_PER_WORD: u64 = 2;

impl Agent<'_> {
    pub(super) fn capped_prompt(
        &self,
        spec: &ModelSpec,
        branch: &Branch,
        guidance: &Guidance,
        room: Room,
    ) -> Result<Next> {
        let (instructions, max_output_tokens) = (self.instructions(spec)?, spec.max_output_tokens);
        let turns = Vec::from_iter(branch.context.history.iter().copied());
        let summary = match branch.context.summary {
            Some(blob) => framed(&cut_to(&self.scoring.store.read_text(blob)?, room.for_summary())),
            None => String::new(),
        };
        let summary_tokens = count_tokens(&summary);
        let sizes = self.sizes_of_latest(&turns, room.free)?;

        let lasting = room.record + summary_tokens;
        let for_memory = (lasting + sizes.iter().sum::<u64>()).min(room.free / 3).max(lasting);
        let for_view = room.free.saturating_sub(for_memory) + room.record;
        let parts = self.view_parts(branch, &self.state_of(branch)?, guidance)?;
        let view = largest_fitting(|size| parts.render_all_cut(size), |view| count_tokens(view) <= for_view);
        let beside_view = room.free.saturating_sub(count_tokens(&view));

        let fitting = count_fitting(&sizes, beside_view.saturating_sub(summary_tokens));
        let (shows_all, is_window) = (self.shows_all_turns(), self.context == ContextKind::Window);
        if shows_all || is_window || (fitting == turns.len() && !self.is_summary_due(&turns)) {
            let shown = if shows_all {
                self.exchanges(&turns)?
            } else if fitting == 0 {
                self.latest_turn_cut_to(&turns, beside_view)?
            } else {
                self.exchanges(&turns[turns.len() - fitting..])?
            };
            return Ok(Next::Turn(Prompt {
                messages: with_frame(&instructions.system, &summary, shown, view),
                is_growing: !is_window,
                expected: instructions.expected.clone(),
                max_output_tokens,
            }));
        }
        let kept = count_fitting(&sizes, beside_view.saturating_sub(room.for_summary()) / 2).min(KEPT_TURNS);
        // Turns that do not fit this request are left for the next, so that none is dropped unread.
        let mut count = turns.len().saturating_sub(kept).max(1);
        let fits = |messages: &Vec<(Role, String)>| count_messages(messages) <= room.whole();
        let request = ask_for_summary((room.for_summary() / TOKENS_PER_WORD).clamp(1, MOST_SUMMARY_WORDS));
        loop {
            let outcome = turns.get(count).map_or(branch.context.observation, |turn| turn.observation);
            let outcome = cut_to(&self.observation(outcome)?, room.free / 4);
            let older = self.exchanges(&turns[..count])?;
            let render = |size: usize| {
                let last = format!("{}\n\n{request}", text::cut_middle(&outcome, size));
                with_frame(&instructions.system, &summary, each_cut(&older, size), last)
            };
            if count == 1 || fits(&render(usize::MAX)) {
                let messages = largest_fitting(render, fits);
                let prompt = Prompt { messages, is_growing: false, expected: Expected::Text, max_output_tokens };
                return Ok(Next::Summary(prompt, count));
            }
            count -= 1;
        }
    }

    /// For a window that has no room for a whole turn.
    fn latest_turn_cut_to(&self, turns: &[Exchange], room: u64) -> Result<Vec<(Role, String)>> {
        let whole = self.exchanges(&turns[turns.len().saturating_sub(1)..])?;
        let cut = largest_fitting(|size| each_cut(&whole, size), |cut| count_messages(cut) <= room);
        Ok(if count_messages(&cut) <= room { cut } else { Vec::new() })
    }

    /// The tokens of each turn, latest first, until they are more than `most` together.
    fn sizes_of_latest(&self, turns: &[Exchange], most: u64) -> Result<Vec<u64>> {
        let (mut sizes, mut sum) = (Vec::new(), 0);
        for turn in turns.iter().rev() {
            let size = count_messages(&self.exchanges(std::slice::from_ref(turn))?);
            sizes.push(size);
            sum += size;
            if sum > most {
                break;
            }
        }
        Ok(sizes)
    }
}

/// How many of the first sizes fit together.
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

fn each_cut(messages: &[(Role, String)], bytes: usize) -> Vec<(Role, String)> {
    messages.iter().map(|(role, whole)| (*role, text::cut_middle(whole, bytes).into_owned())).collect()
}

fn cut_to(whole: &str, tokens: u64) -> String {
    largest_fitting(|size| text::cut_middle(whole, size).into_owned(), |cut| count_tokens(cut) <= tokens)
}
