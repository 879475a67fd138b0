//! What the model is told of its last reply, within a fixed size.

use std::fmt::Write;

use crate::common::text;

pub(crate) const MAX_OUTPUT_BYTES: usize = 16 << 10;
const EARLIER: &str = "\n\nBefore that reply, you had seen:\n";
const REJECTED: &str = "Your last reply changed nothing, and none of its actions ran. ";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    Done,
    Failed,
    Skipped,
}

#[derive(Default)]
pub(super) struct Observation(Vec<(String, Status, String)>);

impl Observation {
    pub fn push(&mut self, action: String, status: Status, output: String) {
        self.0.push((action, status, output));
    }

    pub fn render(&self) -> String {
        if self.0.is_empty() {
            return "Your reply had no action. The work goes on: find something else that may improve the score."
                .into();
        }
        let room = fair_share(self.0.iter().map(|(_, _, output)| output.len()).collect(), MAX_OUTPUT_BYTES);
        let mut rendered = String::new();
        for (number, (action, status, output)) in (1..).zip(&self.0) {
            let status = ["done", "failed", "skipped"][*status as usize];
            let output = text::cut_middle(output.trim_end(), room);
            let _ =
                writeln!(rendered, "{number}. {action}: {status}{}{output}", if output.is_empty() { "" } else { "\n" });
        }
        rendered.trim_end().into()
    }

    /// Repeats the last real observation, which the rejected patch may have been meant to record.
    pub fn of_rejection(reason: &str, before: Option<&str>) -> String {
        let earlier = match before {
            Some(before) if before.starts_with(REJECTED) => before.split_once(EARLIER).map(|(_, earlier)| earlier),
            before => before,
        };
        format!("{REJECTED}{reason}{}", earlier.map(|earlier| format!("{EARLIER}{earlier}")).unwrap_or_default())
    }
}

/// The largest size to which texts can be cut so that they fit together. Short ones stay whole.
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
