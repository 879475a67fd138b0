//! Scores and audits the starting solution, and works out what one submission costs.

use std::time::Instant;

use super::{CheckReport, Cost, Level};
use crate::common::units::Fuel;
use crate::common::{ErrorKind, Result, text};
use crate::task::audit::Repeats;
use crate::task::build::Built;
use crate::task::manifest::Format;
use crate::task::{CaseResult, CaseSet, Report, TaskRunner, list_metrics};

impl TaskRunner<'_> {
    pub(super) fn check_start(&self, built: Built, checkup: &mut CheckReport) -> Result<()> {
        let began = Instant::now();
        let sample = self.score_built(built, CaseSet::Sample)?;
        let scored = self.score_built(built, CaseSet::Scored)?;
        let real_seconds = began.elapsed().as_secs_f64();
        let held_out = self.score_built(built, CaseSet::HeldOut)?;

        self.check_report(CaseSet::Sample, &sample, checkup);
        self.check_report(CaseSet::Scored, &scored, checkup);
        self.check_report(CaseSet::HeldOut, &held_out, checkup);
        self.check_metrics(&scored, checkup);
        for remark in self.likely_causes(built.submission, CaseSet::Scored, &scored)? {
            checkup.add(Level::Warning, remark);
        }
        let audit_seconds = if scored.score.is_some() { self.check_audit(&scored, checkup)? } else { 0.0 };

        let scorer_fuel = sample.cases.iter().chain(&scored.cases).map(|case| case.scorer_fuel).sum();
        let scorer_seconds = Fuel(scorer_fuel).seconds();
        let case_count = sample.cases.len() + scored.cases.len();
        checkup.cost = Some(Cost {
            build_seconds: Fuel(built.fuel).seconds(),
            case_seconds: virtual_seconds(&sample) + virtual_seconds(&scored),
            scorer_seconds,
            case_seconds_at_the_limit: scorer_seconds + case_count as f64 * self.task.limits.time.seconds(),
            held_out_seconds: virtual_seconds(&held_out),
            audit_seconds,
            real_seconds,
        });
        Ok(())
    }

    /// Says how the start does on one set of cases.
    fn check_report(&self, set: CaseSet, report: &Report, checkup: &mut CheckReport) {
        if report.cases.is_empty() {
            return;
        }
        let bad_cases = Vec::from_iter(report.cases.iter().filter(|case| case.is_bad_case));
        if !bad_cases.is_empty() {
            for case in bad_cases {
                checkup.add(Level::Problem, format!("on {set} case {}, {}", case.name, case.feedback));
            }
            return;
        }

        let cases = text::counted(report.cases.len(), &format!("{set} case"));
        let first_invalid = report.cases.iter().find(|case| case.score.is_none());
        let failure = match (&report.problem, first_invalid) {
            (Some(problem), _) => Some(format!("on {cases}: {problem}")),
            (None, Some(case)) => Some(format!("on case {}: {}\n{}", case.name, case.feedback, case.stderr)),
            (None, None) => None,
        };
        // Frontier-CS has no starting solutions, so the start of such a task may be invalid on every case.
        let may_fail_every_case = self.task.manifest.scorer.format == Format::FrontierCs;
        let has_valid_case = report.cases.iter().any(|case| case.score.is_some());
        let score = if has_valid_case || may_fail_every_case { report.score.map(text::score) } else { None };
        match (score, failure) {
            (Some(score), None) => checkup.add(Level::Ok, format!("the start scores {score} on {cases}")),
            (Some(score), Some(why)) => {
                checkup.add(Level::Warning, format!("the start scores {score} on {cases}, but is invalid {why}"));
            }
            (None, why) => checkup.add(Level::Problem, format!("the start has no score {}", why.unwrap_or_default())),
        }
    }

    /// Lists the start's metrics, those that the agent is not told, and those that the manifest names in vain.
    fn check_metrics(&self, scored: &Report, checkup: &mut CheckReport) {
        if !scored.metrics.is_empty() {
            checkup.add(Level::Ok, format!("the start's metrics are {}", list_metrics(&scored.metrics)));
        }
        let shown = self.task.metrics_for_agent(&scored.metrics);
        let withheld = Vec::from_iter(scored.metrics.keys().filter(|name| !shown.contains_key(*name)));
        if let Some(first) = withheld.first() {
            let names = text::first_few(&withheld, 8);
            let remedy = format!("to show one, add a table such as [metrics.{first}] to task.toml");
            checkup.add(Level::Ok, format!("the agent is not told these metrics of hidden cases: {names}; {remedy}"));
        }
        for name in self.task.manifest.metrics.keys() {
            if scored.score.is_some() && !scored.metrics.contains_key(name) {
                checkup.add(Level::Warning, format!("task.toml names the metric `{name}`, but the start has none"));
            }
        }
    }

    /// Tries the first stage of the audit on a start that is valid, and returns the virtual seconds that it took.
    fn check_audit(&self, scored: &Report, checkup: &mut CheckReport) -> Result<f64> {
        let Some(audit) = self.task.audit(None) else {
            let why = if self.task.seeks_a_record() { ", since one known case has a record to beat" } else { "" };
            checkup.add(Level::Ok, format!("new bests are not audited{why}"));
            return Ok(0.0);
        };
        if !self.needs_audit(scored) {
            let finding =
                "on the cases, the start and the scorer draw no random bytes, so an audit has nothing to vary";
            let has_build = self.task.manifest.solution.build.is_some();
            let about_build = if has_build { "; it does not build again, as `score --repeat` does" } else { "" };
            checkup.add(Level::Ok, format!("{finding}{about_build}"));
            return Ok(0.0);
        }
        let sets = match (0..audit.repeats).map(|number| self.audit_cases(number)).collect::<Result<Vec<_>>>() {
            Ok(sets) => sets,
            Err(error) if error.kind() == ErrorKind::Invalid => {
                checkup.add(Level::Problem, format!("in an audit, {error}"));
                return Ok(0.0);
            }
            Err(error) => return Err(error),
        };
        if let Some(warning) = self.warning_about_generator()? {
            checkup.add(Level::Warning, warning);
        }
        let mut start = Repeats::new(*self, self.task.start);
        let repeats = start.run_on(&sets)?;
        let conditions = self.task.audit_conditions();
        match repeats.iter().flat_map(|repeat| &repeat.failures).flatten().next() {
            Some(failure) => {
                checkup.add(Level::Warning, format!("the start fails {conditions}, on {}", failure.detail))
            }
            None => checkup.add(Level::Ok, format!("the start is valid {conditions}, as an audit requires")),
        }
        Ok(Fuel(repeats.iter().map(|repeat| repeat.fuel).sum()).seconds())
    }
}

/// Returns the virtual time that the solution and the scorer took on a report's cases.
fn virtual_seconds(report: &Report) -> f64 {
    Fuel(report.cases.iter().map(CaseResult::total_fuel).sum()).seconds()
}
