//! `forkflush check`: finds a task's faults before money is spent on it.

mod scorer;
mod start;

use serde::Serialize;

use super::environment::StepError;
use super::error::SubmissionError;
use super::globs::globs_with_contents;
use super::{CaseSet, FORGEABLE, TaskRunner};
use crate::common::{Result, text};

const STAND_INS: &str = "its runner only imitates subprocesses and threads, which can give wrong scores; \
                         import the example again";
const JUNK: &str = "this is not an answer\n";

/// How serious a finding is. Only a problem fails the check.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub level: Level,
    pub text: String,
}

/// What one submission of the starting solution costs. All but `real_seconds` are in virtual time.
#[derive(Serialize)]
pub(crate) struct Cost {
    pub build_seconds: f64,
    /// The time of the sample and the scored cases together, including the scorer's time.
    pub case_seconds: f64,
    /// The scorer's part of `case_seconds`.
    pub scorer_seconds: f64,
    /// What `case_seconds` would be if the solution used its whole time limit on every case.
    pub case_seconds_at_the_limit: f64,
    /// The time of the held-out cases, which only a new best runs on.
    pub held_out_seconds: f64,
    /// The time of an audit's first stage, which a new best spends too. An audit in doubt spends more.
    pub audit_seconds: f64,
    /// The wall time of the sample and the scored cases on this machine.
    pub real_seconds: f64,
}

/// All that checking a task has found.
#[derive(Default, Serialize)]
pub(crate) struct CheckReport {
    pub findings: Vec<Finding>,
    pub cost: Option<Cost>,
}

impl CheckReport {
    pub fn add(&mut self, level: Level, text: impl Into<String>) {
        self.findings.push(Finding { level, text: text.into().trim_end().into() });
    }

    pub fn has_passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.level != Level::Problem)
    }
}

impl TaskRunner<'_> {
    /// Checks the task. The executor must not use cached results, or the cost would be too low.
    pub fn check(&self) -> Result<CheckReport> {
        let mut checkup = CheckReport::default();
        if self.task.statement.trim().is_empty() {
            checkup.add(Level::Problem, "TASK.md is empty, so the agent would not know what to do");
        }
        if self.task.has_environment() {
            self.check_environment(&mut checkup)?;
        } else {
            self.check_scoring(&mut checkup)?;
        }
        self.check_layout(&mut checkup)?;
        Ok(checkup)
    }

    /// Warns of frozen patterns that fit no file, and of missing folders.
    fn check_layout(&self, checkup: &mut CheckReport) -> Result<()> {
        let files = self.store.files(self.task.start, usize::MAX)?;
        for pattern in &self.task.manifest.solution.frozen {
            let frozen = globs_with_contents(std::slice::from_ref(pattern))?;
            if !files.iter().any(|(path, _)| frozen.is_match(path)) {
                checkup.add(Level::Warning, format!("the frozen pattern `{pattern}` fits no file in start/"));
            }
        }
        // Each folder may be left out, but in a task that fails, a missing folder is the likely cause.
        let may_be_cause = !checkup.has_passed() && !self.task.has_environment();
        for folder in ["start", "scorer", "cases"] {
            if may_be_cause && self.task.source.dir(self.store, folder)?.is_none() {
                let instead = if folder == "cases" { "one empty case is used" } else { "it counts as empty" };
                checkup.add(Level::Warning, format!("there is no {folder}/, so {instead}"));
            }
        }
        Ok(())
    }

    /// Checks a task that has a solution and cases.
    fn check_scoring(&self, checkup: &mut CheckReport) -> Result<()> {
        let built = match self.build(self.task.start) {
            Ok(built) => built,
            Err(SubmissionError::Invalid(problem)) => {
                checkup.add(Level::Problem, format!("the starting solution is invalid: {problem}"));
                if let Some(remark) = self.ignored_files()? {
                    checkup.add(Level::Warning, remark);
                }
                return Ok(());
            }
            Err(SubmissionError::Host(error)) => return Err(error),
        };
        // One case is run first, so that runtimes are ready before anything is timed.
        let first_case = &self.task.cases.of(CaseSet::Scored)[0];
        if self.task.manifest.solution.scores_itself {
            self.score_case(built, first_case)?;
            checkup.add(Level::Warning, FORGEABLE);
            if self.task.has_stand_ins(self.store)? {
                checkup.add(Level::Warning, STAND_INS);
            }
        } else {
            self.check_bad_answers(built, first_case, checkup)?;
            self.check_forgery(checkup)?;
            self.check_useless_solution(built, first_case, checkup)?;
        }
        self.check_start(built, checkup)?;
        self.check_case_sets(checkup);
        Ok(())
    }

    /// Warns where the agent could read, or fit its solution to, cases that are meant to be hidden.
    fn check_case_sets(&self, checkup: &mut CheckReport) {
        let cases = &self.task.cases;
        let open_set = self.task.open_set();
        if open_set == CaseSet::Scored && self.task.is_interactive() {
            checkup.add(Level::Warning, "without sample cases, the agent can read the scored inputs, secrets and all");
        } else if cases.of(CaseSet::HeldOut).is_empty() && cases.of(CaseSet::Scored).len() > 1 {
            checkup.add(
                Level::Warning,
                "without held-out cases, you will not learn if a solution fits only the scored ones",
            );
        }

        let mut leaked = Vec::new();
        for hidden_set in [CaseSet::Scored, CaseSet::HeldOut].into_iter().filter(|set| *set != open_set) {
            for case in cases.of(hidden_set) {
                if cases.of(open_set).iter().any(|open| open.input == case.input) {
                    leaked.push(&case.name);
                }
            }
        }
        if !leaked.is_empty() {
            checkup.add(
                Level::Warning,
                format!("the agent can read a copy of hidden cases: {}", text::first_few(&leaked, 5)),
            );
        }
    }

    /// Checks that an environment starts, and that senseless actions neither earn anything nor break it.
    fn check_environment(&self, checkup: &mut CheckReport) -> Result<()> {
        let start = self.begin_episode(0)?;
        if start.is_done || start.observation.size == 0 {
            checkup.add(Level::Problem, "the environment starts with no observation, or is done at once");
        } else {
            checkup.add(Level::Ok, format!("the environment starts, at a score of {}", text::score(start.score)));
        }
        for (what, command) in [("an empty action", ""), ("junk", JUNK)] {
            match self.step_episode(&start, command) {
                Ok(after) if self.task.manifest.goal.gain(after.score, start.score) > 0.0 => {
                    checkup.add(Level::Problem, format!("{what} takes the score to {}", text::score(after.score)));
                }
                Ok(_) | Err(StepError::Refused(_)) => checkup.add(Level::Ok, format!("{what} earns nothing")),
                Err(StepError::Host(error)) => return Err(error),
                Err(StepError::Fault(fault)) => {
                    checkup.add(Level::Problem, format!("the environment fails, given {what}: {fault}"))
                }
            }
        }
        Ok(())
    }
}
