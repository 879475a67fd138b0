//! Judges whether a turn's actions achieved anything. The breaker stops a branch that keeps wasting its turns.

use serde_json::{Value, json};

use super::Agent;
use super::action::ActionsReport;
use super::observation::{ActionResult, Status};
use super::state_record::ACTIVE_FILES;
use super::tools::{Python, Tool};
use crate::common::derive_seed;
use crate::journal::{Branch, Waste};
use crate::store::TreeId;

/// What a turn has achieved.
pub(super) struct Progress {
    /// Why the turn was wasted, if it was.
    pub waste: Option<Waste>,
    /// A hash of the turn, by which a later turn is known to repeat it. The tuner's turns have none.
    pub digest: Option<u32>,
    /// Whether a recent turn had the same digest.
    pub is_repeated: bool,
}

impl Agent<'_> {
    /// Compares a branch before and after its actions. `record` is the state record as the turn's patches left it.
    pub(super) fn judge_progress(
        &self,
        before: &Branch,
        after: &Branch,
        actions: &[Value],
        report: &ActionsReport,
        record: &Value,
        has_new_record: bool,
    ) -> Progress {
        let files_before = self.writable_trees(before);
        let has_new_files = self.writable_trees(after) != files_before;
        let has_submitted = after.context.submissions.len() > before.context.submissions.len();
        let has_stepped = has_submitted && after.episode.is_some();

        let digest = if self.tuner.is_some() {
            // The tuner may draw the same values twice, which costs nothing.
            None
        } else {
            Some(digest_of(actions, record, &files_before, visible_python_state(after, actions, &report.results)))
        };
        let is_repeated = digest.is_some_and(|digest| before.context.digests.contains(&digest));
        let has_learnt = (report.is_informative || has_submitted) && !is_repeated;

        let waste = if has_new_files || has_stepped {
            None
        } else if actions.is_empty() && !has_new_record {
            Some(Waste::NoAction)
        } else if report.failed_tool.is_some() && !has_learnt {
            Some(Waste::ActionFailed)
        } else if is_repeated {
            Some(Waste::Repeated)
        } else {
            None
        };
        Progress { waste, digest, is_repeated }
    }

    /// The content of all that a branch can write to. File times are left out, since every action moves the clock.
    fn writable_trees(&self, branch: &Branch) -> Vec<TreeId> {
        let mut trees = vec![branch.workspace, self.tool_runner.scratch_of(branch)];
        trees.extend(branch.context.tmp);
        trees
    }
}

/// What the agent can see of its interpreter after a turn: the list of variables, and what its calls printed.
///
/// The same code may well do something new, such as one more step of a search. The interpreter's memory cannot show
/// whether it has, since every call changes the memory. Nor can a traceback, which has the number of its call.
fn visible_python_state(branch: &Branch, actions: &[Value], results: &[ActionResult]) -> Vec<Value> {
    let mut visible = Vec::new();
    if let Some(interpreter) = branch.context.interpreter {
        visible.push(json!(interpreter.variables));
    }
    for (action, result) in actions.iter().zip(results) {
        if action["tool"] == Python::NAME && result.status == Status::Done {
            visible.push(json!(result.printed.as_deref().map(String::from_utf8_lossy)));
        }
    }
    visible
}

/// A hash that tells turns apart by what they do and what they are shown, whatever their notes and plans say.
fn digest_of(actions: &[Value], record: &Value, files: &[TreeId], python_state: Vec<Value>) -> u32 {
    let mut actions = actions.to_vec();
    for action in actions.iter_mut().filter_map(Value::as_object_mut) {
        action.shift_remove("note");
    }
    let mut described = vec![json!(actions), record[ACTIVE_FILES].clone()];
    described.extend(files.iter().map(|tree| json!(tree)));
    described.extend(python_state);
    derive_seed(&[Value::from(described).to_string().as_bytes()]) as u32
}
