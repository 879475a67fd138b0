//! Drives a branch with someone else's agent program, which reaches the branch's sandbox over MCP.
//!
//! Each tool call is a turn. A program reports its usage only when it ends, so it works in *slices*: it is started,
//! takes a few turns, and is told to pause. The next slice resumes its conversation in a new process.

mod link;
mod process;
mod profile;
mod slice;
mod usage;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

pub(crate) use link::relay;
pub(crate) use profile::Profile;
use semver::Version;
use slice::{MAX_CALLS_AFTER_PAUSE, Slice, SliceOutcome};

use crate::agent::{Agent, Reserve};
use crate::common::{Cancel, Error, ErrorKind, Result, text};
use crate::journal::{BranchId, Event, Journal, OutsideSpec, Plan};
use crate::model::usage_limit_in;
use crate::search::Driver;
use crate::store::Store;

/// The waits before a failed program is started again. They are few, since the programs wait out an outage by
/// themselves.
const WAITS_BETWEEN_TRIES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// The waits, in seconds, for a usage limit whose stated end has passed. A limit may lift a little late.
const WAITS_FOR_AN_OVERDUE_LIMIT: [u64; 6] = [1, 10, 60, 120, 240, 480];

/// What the command line knows of the machine.
pub(crate) struct Host {
    /// The path of the `forkflush` program.
    pub own_program: PathBuf,
    /// The folder that programs start in. It is always the same, since they file their conversations by folder.
    pub empty_dir: PathBuf,
    /// Values of the environment that must be in no message.
    pub secrets: Vec<String>,
}

/// The [`Driver`] that has an outside program take a branch's turns.
pub(crate) struct Outside<'a> {
    /// Carries out the program's tool calls.
    pub agent: Agent<'a>,
    pub store: &'a Store,
    pub profile: Profile,
    pub spec: OutsideSpec,
    pub host: Host,
    pub cancel: Cancel,
}

impl Profile {
    /// Asks the program for its version, if that decides how its usage is to be read.
    pub fn for_installed_version(mut self, cancel: &Cancel) -> Result<Self> {
        let Some(first_cumulative) = &self.usage.cumulative_from else { return Ok(self) };
        let mut command = Command::new(&self.command[0]);
        command.arg("--version").stdin(Stdio::null());
        // A program that cannot be started is reported when it is first needed.
        let printed = cancel.abandonable(move || command.output())?.map(|output| output.stdout).unwrap_or_default();
        let printed = String::from_utf8_lossy(&printed);
        let version = printed.split_whitespace().find_map(|word| Version::parse(word.trim_start_matches('v')).ok());
        self.usage.cumulative = version.is_none_or(|version| version >= *first_cumulative);
        Ok(self)
    }

    /// Says by how much the run can exceed its budget, if it can.
    pub fn overshoot_warning(&self, plan: &Plan) -> Option<String> {
        let spec = plan.outside.as_ref()?;
        if plan.budget.tokens.is_none() && plan.budget.nanodollars.is_none() {
            return None;
        }
        let branches = u64::from(plan.policy.branches);
        let calls = self.slice + MAX_CALLS_AFTER_PAUSE;
        let mut size = String::new();
        if let Some(each) = spec.largest_call {
            let all = branches * calls * each;
            size = format!(" of {each} tokens, so {all} tokens");
            if let Some(cost) = spec.prices.as_ref().and_then(|prices| prices.max_cost_of_tokens(all)) {
                size += &format!(" or {cost}");
            }
        }
        Some(format!(
            "{} reports its usage only between slices of up to {}, which shrink as the budget runs out. \
             At the very most, the budget is exceeded by {branches} × {calls} model calls{size}",
            spec.name,
            text::counted(self.slice, "turn"),
        ))
    }
}

impl Driver for Outside<'_> {
    fn agent(&self) -> &Agent<'_> {
        &self.agent
    }

    /// Runs a whole slice, which may have several turns.
    fn take_turn(&self, journal: &Journal<'_>, id: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        let has_pending_call = journal.state().branch(id).pending.is_some();
        if has_pending_call {
            self.agent.apply_pending_reply(journal, id)?;
            return Ok(true);
        }
        let mut failures = 0;
        let mut overdue_waits = 0;
        loop {
            // The program may have lost the conversation, so the last try starts a new one. The old conversation is
            // given up only if the new one works.
            let is_last_try = failures >= WAITS_BETWEEN_TRIES.len();
            let Some(slice) = Slice::begin(self, journal, id, reserve, is_last_try)? else { return Ok(false) };
            let SliceOutcome::FailedToStart(cause) = slice.run()? else { return Ok(true) };

            let limit = usage_limit_in(&cause, &jiff::Zoned::now());
            let wait = match limit {
                Some(limit) if limit.is_overdue() => {
                    overdue_waits += 1;
                    WAITS_FOR_AN_OVERDUE_LIMIT.get(overdue_waits - 1).map(|seconds| Duration::from_secs(*seconds))
                }
                Some(limit) => limit.wait(journal.state().time_left()),
                None => {
                    failures += 1;
                    WAITS_BETWEEN_TRIES.get(failures - 1).copied()
                }
            };
            journal.record(Event::CallFailed {
                branch: id,
                may_be_billed: false,
                cause: cause.clone(),
                retry_in: wait.map(|wait| wait.as_secs_f64()),
                most_prompt_bytes: None,
            })?;
            match (wait, limit) {
                (Some(wait), _) => self.cancel.sleep_by_clock(wait)?,
                (None, Some(limit)) => {
                    return Err(Error::new(ErrorKind::UsageLimit, cause).with_hint(limit.to_string()));
                }
                (None, None) => return Err(Error::failed(cause).with_hint(self.hint_for_failure())),
            }
        }
    }
}

impl Outside<'_> {
    fn hint_for_failure(&self) -> String {
        format!(
            "see that `{}` works by itself and is signed in; it starts in a folder of its own, so its files need whole paths",
            self.profile.command[0]
        )
    }
}
