//! Guesses at an author's mistakes that may explain a bad report, such as a script saved with CRLF line ends.
//!
//! These mistakes are only reported, because they cannot be undone without guessing what the author meant.

use super::build::{Built, read_if_small};
use super::{CaseResult, CaseSet, Report, TaskRunner};
use crate::common::{Result, text};
use crate::store::TreeId;

const MAX_EXAMINED_FILES: usize = 1000;

impl TaskRunner<'_> {
    /// Returns a remark on each mistake that may have spoilt a report. The remarks tell of hidden cases, so they are
    /// for the user alone.
    pub fn likely_causes(&self, submission: TreeId, set: CaseSet, report: &Report) -> Result<Vec<String>> {
        let mut remarks = self.lookalikes_in_commands();
        remarks.extend(self.badly_saved_scripts(submission)?);
        remarks.extend(self.badly_saved_scripts(self.task.scorer)?);
        remarks.extend(self.blank_lines_in_input(set, report)?);
        if report.score.is_none() {
            remarks.extend(self.ignored_files()?);
        }
        remarks.extend(self.import_of_submission(submission, report)?);
        remarks.extend(self.case_that_breaks_scorer(submission, set, report)?);
        remarks.extend(report.cases.iter().find_map(metrics_left_out));
        Ok(remarks)
    }

    /// Remarks on commands with an invisible character, or with one that only looks like a space or a quote.
    fn lookalikes_in_commands(&self) -> Vec<String> {
        let manifest = &self.task.manifest;
        let commands = [
            ("solution.build", manifest.solution.build.as_ref()),
            ("solution.run", Some(&manifest.solution.run)),
            ("scorer.run", Some(&manifest.scorer.run)),
        ];
        let mut remarks = Vec::new();
        for (key, command) in commands {
            if let Some(name) = command.and_then(|command| command.chars().find_map(text::name_of_lookalike)) {
                remarks.push(format!("`{key}` in task.toml has {name}, which a shell takes for part of a word"));
            }
        }
        remarks
    }

    /// Remarks on the shell scripts in a tree that have a byte-order mark or CRLF line ends.
    fn badly_saved_scripts(&self, tree: TreeId) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        for (path, entry) in self.store.files(tree, MAX_EXAMINED_FILES)? {
            // Decoding removes both, so it makes such a script shorter.
            if path.ends_with(".sh")
                && let Some(bytes) = read_if_small(self.store, entry.as_blob())?
                && text::decode(&path, &bytes).is_ok_and(|text| text.len() < bytes.len())
            {
                remarks.push(format!("{path} has a byte-order mark or CRLF line ends, which a shell takes for text"));
            }
        }
        Ok(remarks)
    }

    /// Remarks on blank lines in the input of the first case that failed.
    fn blank_lines_in_input(&self, set: CaseSet, report: &Report) -> Result<Option<String>> {
        let mut cases = self.task.cases.of(set).iter().zip(&report.cases);
        if let Some((case, _)) = cases.find(|(_, result)| has_unexplained_failure(result))
            && let Some(input) = read_if_small(self.store, Some(case.input))?
            && str::from_utf8(&input).is_ok_and(|input| input.lines().any(|line| line.trim().is_empty()))
        {
            let name = &case.name;
            return Ok(Some(format!("the input of case {name} has blank lines, which reach the solution as they are")));
        }
        Ok(None)
    }

    /// Remarks on a `.gitignore` in the start. A start that has no score may lack files that its author sees.
    pub(super) fn ignored_files(&self) -> Result<Option<String>> {
        if self.store.child(self.task.start, ".gitignore")?.is_none() {
            return Ok(None);
        }
        let remark =
            "the files that start/.gitignore names are no part of the task; put any that the solution needs in data/";
        Ok(Some(remark.into()))
    }

    /// Says what to do about a scorer that fails to import the solution, or the helper module that would call it.
    fn import_of_submission(&self, submission: TreeId, report: &Report) -> Result<Option<String>> {
        let Some(case) = report.cases.iter().find(|case| case.is_scorer_fault) else { return Ok(None) };
        let Some(module) = missing_module(&case.feedback) else { return Ok(None) };
        if module != "submission" && self.store.child(submission, &format!("{module}.py"))?.is_none() {
            return Ok(None);
        }
        let remark = "to call the solution from the scorer, set `runs_submission = true` under [scorer], \
                      and use `submission.load`";
        Ok(Some(remark.into()))
    }

    /// Remarks on a case that the scorer seems to crash on because it cannot read the case, without saying so.
    fn case_that_breaks_scorer(&self, submission: TreeId, set: CaseSet, report: &Report) -> Result<Option<String>> {
        let cases = self.task.cases.of(set).iter().zip(&report.cases);
        let failed = cases.clone().find(|(_, result)| has_unexplained_failure(result));
        let sound = cases.clone().find(|(_, result)| result.score.is_some());
        let (Some((failed, _)), Some((sound, _))) = (failed, sound) else { return Ok(None) };
        let unbuilt = Built { submission, product: submission, fuel: 0 };
        let is_cause = self.fault_without_output(unbuilt, failed)?.is_some()
            && self.fault_without_output(unbuilt, sound)?.is_none();
        if !is_cause {
            return Ok(None);
        }
        let (failed, sound) = (&failed.name, &sound.name);
        Ok(Some(format!(
            "case {failed} is the likely cause: given no output, the scorer fails on it, but not on case {sound}"
        )))
    }
}

/// Whether a case is invalid although the scorer has not called it a bad case.
fn has_unexplained_failure(result: &CaseResult) -> bool {
    result.score.is_none() && !result.is_bad_case
}

/// Returns the module that a Python traceback says is missing.
fn missing_module(traceback: &str) -> Option<&str> {
    let after_quote = traceback.split("No module named '").nth(1)?;
    after_quote.split('\'').next()
}

fn metrics_left_out(case: &CaseResult) -> Option<String> {
    let why = case.measured.left_out.as_ref()?;
    Some(format!("on case {}, metrics were left out: {why}", case.name))
}
