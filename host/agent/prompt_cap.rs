//! The room that `--prompt-cap` leaves in a request, and the checks that keep to it.
//!
//! Sizes here are tokens, as `token_count` estimates them. If the server counts more, the room shrinks in proportion.

use serde_json::Value;

use super::Agent;
use super::prompt::{CAUTIOUS_BYTES_PER_TOKEN, prompt_room};
use super::reply::Rejected;
use super::token_count::{MESSAGE_FRAME, count_message, count_messages, count_tokens, count_tools};
use crate::common::{Error, Result, text};
use crate::journal::{Branch, CappedRequest, Rejection};
use crate::model::{ModelSpec, Prompt};

/// The least room for the files, the facts and the last observation, however full the memory is.
const MIN_VIEW_TOKENS: u64 = 200;
/// The least room for the memory: the state record, the summary and the earlier turns.
const MIN_MEMORY_TOKENS: u64 = 100;
/// A prompt aims a little below the cap, since its text is not quite like the text that the server last counted.
const TARGET_PERCENT_OF_CAP: u128 = 98;
/// More bytes than a typical token has, so that a prompt which the server has refused does get shorter.
const GENEROUS_BYTES_PER_TOKEN: u64 = 5;

/// How the tokens that the cap allows are divided within a request.
#[derive(Clone, Copy)]
pub(super) struct Room {
    system: u64,
    tools: u64,
    /// What is left for the memory and the view together.
    pub free: u64,
    /// The part of `free` that the state record takes now.
    pub record: u64,
}

impl Room {
    pub fn total(self) -> u64 {
        self.system + self.tools + self.free
    }

    pub fn for_messages(self) -> u64 {
        self.system + self.free
    }

    /// The size to which a patch may grow the state record.
    pub fn for_record(self) -> u64 {
        self.free.saturating_sub(MIN_VIEW_TOKENS.max(self.free / 4))
    }

    pub fn for_summary(self) -> u64 {
        let left = self.free - self.record;
        (left / 2).min(left - MIN_VIEW_TOKENS)
    }
}

impl Agent<'_> {
    /// The room in the branch's next request, or `None` if the run has no cap.
    ///
    /// `max_bytes` is a size that the server has shown to be its limit.
    pub(super) fn room_under_cap(
        &self,
        spec: &ModelSpec,
        branch: &Branch,
        max_bytes: Option<u64>,
    ) -> Result<Option<Room>> {
        let Some(cap) = self.prompt_cap else { return Ok(None) };
        let mut limit = cap.min(prompt_room(spec) / CAUTIOUS_BYTES_PER_TOKEN);
        if let Some(last) = branch.context.last_count {
            let scaled = u128::from(limit) * u128::from(last.own) * TARGET_PERCENT_OF_CAP / 100;
            // A count that is lower than ours is not believed: some servers leave out what they had cached.
            limit = (scaled / u128::from(last.by_server.max(1))).min(limit.into()) as u64;
        }
        if let Some(bytes) = max_bytes {
            limit = limit.min(bytes / GENEROUS_BYTES_PER_TOKEN);
        }
        let instructions = self.instructions(spec)?;
        let system = count_message(&instructions.system) + MESSAGE_FRAME;
        let tools = count_tools(&instructions.expected);
        let record =
            if self.context_kind.has_state_record() { count_record(&self.state_record_of(branch)?) } else { 0 };
        // If the server's count leaves less than this, the request is over the cap, and the run's summary says so.
        let least = MIN_VIEW_TOKENS + record.max(MIN_MEMORY_TOKENS);
        Ok(Some(Room { system, tools, free: limit.saturating_sub(system + tools).max(least), record }))
    }

    /// Refuses a cap that leaves no room to work in. `branch` has yet to take a turn.
    pub fn check_prompt_cap(&self, spec: &ModelSpec, branch: &Branch) -> Result<()> {
        let Some(cap) = self.prompt_cap else { return Ok(()) };
        let Some(room) = self.room_under_cap(spec, branch, None)? else { return Ok(()) };
        let fixed = room.system + room.tools + room.record;
        let least = fixed + MIN_VIEW_TOKENS + MIN_MEMORY_TOKENS;
        if cap >= least {
            return Ok(());
        }
        let message = format!(
            "--prompt-cap {cap} is too small: under the context `{}`, the instructions, the tools and the task take \
             {fixed} tokens of every request to {}",
            self.context_kind, spec.name
        );
        Err(Error::invalid(message).with_hint(format!("the least cap that leaves room to work in is {least}")))
    }

    /// What the journal keeps of a turn's request, if the run has a cap. Fails if an object's prompt exceeds the cap.
    pub(super) fn capped_request(
        &self,
        spec: &ModelSpec,
        branch: &Branch,
        prompt: &Prompt,
    ) -> Result<Option<CappedRequest>> {
        let Some(room) = self.room_under_cap(spec, branch, None)? else { return Ok(None) };
        let tokens = count_messages(&prompt.messages) + room.tools;
        if let Some(object) = &self.context_object
            && let Some(cap) = self.prompt_cap
            && tokens > room.total()
        {
            let message = format!(
                "the prompt of turn {} is {} over what the cap of {cap} leaves for it",
                branch.spent.turns + 1,
                text::counted(tokens - room.total(), "token")
            );
            let hint = "shorten it until `turn.cap.tokens_left(messages)` is at least 0";
            return Err(Error::invalid(message).about(&object.name).with_hint(hint));
        }
        Ok(Some(CappedRequest { tokens, record_room: room.for_record() }))
    }
}

fn count_record(record: &Value) -> u64 {
    count_tokens(&record.to_string())
}

/// Refuses a patch after which the state record could not be shown whole under the cap.
///
/// A patch that makes the record no larger is always accepted, since the room may have shrunk.
pub(super) fn check_record_fits(branch: &Branch, before: &Value, after: &Value) -> Result<(), Rejected> {
    let Some(room) = branch.pending.and_then(|reply| reply.record_room) else { return Ok(()) };
    let tokens = count_record(after);
    if tokens <= room.max(count_record(before)) {
        return Ok(());
    }
    let reason = format!(
        "Its state_patch was refused: the record would take {tokens} tokens, and the prompt has room for {room}; \
         remove or shorten entries."
    );
    Err(Rejected { kind: Rejection::Schema, reason })
}
