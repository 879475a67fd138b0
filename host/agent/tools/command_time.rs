//! How long an agent's command may run, and what the agent is told when that is too short.

use crate::common::units::Fuel;
use crate::sandbox::Limits;
use crate::task::Task;

/// The most that a command can ask for, unless the user or the task says otherwise.
const USUAL_LONGEST: Fuel = Fuel(600 * Fuel::PER_SECOND);
/// In a plan that states no longest time, a command may ask for this many times its default.
const UNSTATED_LONGEST_FACTOR: u64 = 12;

/// The limits on the virtual time of an agent's commands.
#[derive(Clone, Copy)]
pub(crate) struct CommandTime {
    /// The limit of a command that names no time. It is short, so that an endless loop costs seconds.
    pub default: Fuel,
    /// The most that a command can ask for.
    pub longest: Fuel,
    gives_hints: bool,
}

impl CommandTime {
    /// The most that a command can ask for: the user's choice, or else the task's.
    ///
    /// If neither has chosen, it is ten minutes, or the default time if that is more.
    pub fn choose_longest(by_user: Option<Fuel>, task: Option<&Task>, limits: Limits) -> Fuel {
        let by_task = task.and_then(|task| task.manifest.agent.command_time);
        by_user.or(by_task).unwrap_or(USUAL_LONGEST.max(limits.time))
    }

    pub fn new(limits: Limits, longest: Fuel) -> Self {
        Self { default: limits.time.min(longest), longest, gives_hints: true }
    }

    /// The limits for a stored run whose plan states no longest time.
    ///
    /// Such a run gets no hints. An output's length decides whether it is written to /scratch, which a replay must
    /// repeat.
    pub fn unstated(limits: Limits) -> Self {
        let longest = Fuel(limits.time.0 * UNSTATED_LONGEST_FACTOR).min(Fuel::MAX);
        Self { default: limits.time, longest, gives_hints: false }
    }

    pub(super) fn limit(self, asked: Option<Fuel>) -> Fuel {
        asked.unwrap_or(self.default).min(self.longest)
    }

    /// What to tell an agent whose command ran out of time, or asked for more than it may have.
    pub(super) fn hint(self, asked: Option<Fuel>, used: Fuel) -> Option<String> {
        // The execution's outcome cannot tell: it is the same when a child meets a limit that the command set.
        let ran_out = used >= self.limit(asked);
        let longest = self.longest;
        if !self.gives_hints {
            None
        } else if ran_out && self.limit(asked) < longest {
            Some(format!("If it is slow rather than stuck, give it a larger `time`, up to {longest}."))
        } else if ran_out {
            Some(format!("No command can have more than {longest}. Do less in one, or save its progress in a file."))
        } else if asked.is_some_and(|asked| asked > longest) {
            Some(format!("Its `time` was lowered to {longest}, the most that a command can have."))
        } else {
            None
        }
    }
}
