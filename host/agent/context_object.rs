//! Asks a context that is a Python object for a turn's prompt. Each such object builds on a bundled kind of context,
//! its *base*, and is given the prompt that the base would send.

use serde_json::json;

use super::Agent;
use super::prompt::max_prompt_bytes;
use crate::common::{Error, Object, Result};
use crate::journal::{Branch, messages_of};
use crate::model::{ModelSpec, Prompt, Role};

impl Agent<'_> {
    /// The object's prompt. A resumed run sends the journalled prompt of an unanswered call, and does not ask again.
    pub(super) fn prompt_of_object(
        &self,
        object: &Object,
        spec: &ModelSpec,
        branch: &Branch,
        base: Prompt,
    ) -> Result<Prompt> {
        let store = self.task_runner.store;
        let mut messages = Vec::new();
        if let Some(journalled) = branch.unanswered_prompt {
            for (role, text) in messages_of(store, journalled)? {
                messages.push((role, store.read_text(text)?));
            }
        } else {
            messages = self.ask_for_messages(object, spec, branch, &base)?;
        }
        if !matches!(&messages[..], [(Role::System, _), .., (Role::User, _)]) {
            let rule = "a prompt must begin with a system message and end with a user's";
            return Err(Error::invalid(rule).about(&object.name));
        }
        // Only the base's own prompt is known to grow from turn to turn.
        Ok(Prompt { is_growing: base.is_growing && messages == base.messages, messages, ..base })
    }

    fn ask_for_messages(
        &self,
        object: &Object,
        spec: &ModelSpec,
        branch: &Branch,
        base: &Prompt,
    ) -> Result<Vec<(Role, String)>> {
        let mut history = Vec::new();
        for turn in branch.context.transcript.iter() {
            history.push([self.observation_text(turn.observation)?, self.task_runner.store.read_text(turn.reply)?]);
        }
        let room = self.room_under_cap(spec, branch, branch.context.most_prompt_bytes)?;
        let turn = json!({
            "cap": self.prompt_cap.zip(room).map(|(cap, room)| [cap, room.for_messages()]),
            "messages": base.messages,
            "history": history,
            "observation": self.observation_text(branch.context.observation)?,
            "state": if self.context_kind.has_state_record() { Some(self.state_record_of(branch)?) } else { None },
            "branch": branch.id.to_string(),
            "number": branch.spent.turns + 1,
            "max_bytes": max_prompt_bytes(spec, branch),
            "seed": self.turn_seed(branch),
        });
        object.call("prompt", turn, &self.cancel)
    }
}
