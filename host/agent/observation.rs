//! The observation: what the next prompt tells the model about its last reply, within a fixed size.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::common::text;

/// The most that is shown of the outputs of one reply's actions, together.
pub(crate) const MAX_OUTPUT_BYTES: usize = 16 << 10;
/// The most that is shown of the descriptions of one reply's actions, together.
const MAX_DESCRIPTION_BYTES: usize = 8 << 10;
/// How an observation starts if no action ran.
const NOTHING_RAN: &str = "Your last reply ";
/// What precedes an earlier observation that is repeated.
const EARLIER: &str = "\n\nBefore that reply, you had seen:\n";

/// What has become of an action.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Done,
    Failed,
    Skipped,
    /// The reply's patch was refused, so the action waits for a reply whose patch is accepted.
    Waiting,
}

/// One action's entry in an observation.
pub(super) struct ActionResult {
    /// The action's tool and its main argument.
    pub description: String,
    pub status: Status,
    pub output: String,
    /// For a command, exactly what it printed.
    pub printed: Option<Vec<u8>>,
    /// For an output that is cut, a line that gives its size and says where to read all of it.
    pub cut_notice: Option<String>,
}

impl ActionResult {
    pub fn skipped(description: String) -> Self {
        Self { description, status: Status::Skipped, output: String::new(), printed: None, cut_notice: None }
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Waiting => "waiting",
        }
    }
}

/// The size to which each of these actions' outputs is cut.
pub(super) fn output_room(results: &[ActionResult]) -> usize {
    fair_share(results.iter().map(|result| result.output.len()).collect(), MAX_OUTPUT_BYTES)
}

/// The observation of a reply whose actions were run: each action's number, description, status and output.
pub(super) fn of_actions(results: &[ActionResult]) -> String {
    let output_room = output_room(results);
    let description_sizes = results.iter().map(|result| result.description.len()).collect();
    let description_room = fair_share(description_sizes, MAX_DESCRIPTION_BYTES);
    let mut rendered = String::new();
    for (number, result) in (1..).zip(results) {
        let description = text::cut_middle(&result.description, description_room);
        let _ = writeln!(rendered, "{number}. {description}: {}", result.status.name());
        let output = text::cut_middle(&result.output, output_room);
        for part in [output.trim_end(), result.cut_notice.as_deref().unwrap_or_default()] {
            if !part.is_empty() {
                let _ = writeln!(rendered, "{part}");
            }
        }
    }
    rendered.trim_end().into()
}

/// The observation of a reply of which no action ran. `verdict` completes "Your last reply".
///
/// `before` is the observation to repeat, for a model that sees no earlier turns and has not yet acted on it.
pub(super) fn without_actions(verdict: &str, before: Option<&str>) -> String {
    let earlier = match before {
        // No action ran in the turn before either, so only the observation that was repeated then is of interest.
        Some(before) if before.starts_with(NOTHING_RAN) => before.split_once(EARLIER).map(|(_, earlier)| earlier),
        before => before,
    };
    match earlier {
        Some(earlier) => format!("{NOTHING_RAN}{verdict}{EARLIER}{earlier}"),
        None => format!("{NOTHING_RAN}{verdict}"),
    }
}

/// The largest size to which texts of these sizes can be cut so that together they fit `room`. Short texts stay whole.
pub(super) fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}
