//! What `doctor` has found: a line for each check.

use serde::Serialize;

use super::terminal;
use crate::common::{Error, ErrorKind, Result, text};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub(super) struct Finding {
    check: &'static str,
    status: Status,
    detail: String,
    hint: Option<String>,
}

/// Collects the findings. Each is printed as it is added, unless JSON is wanted.
pub(super) struct Report {
    findings: Vec<Finding>,
    is_json: bool,
}

impl Report {
    pub fn new(is_json: bool) -> Self {
        Self { findings: Vec::new(), is_json }
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether no check has failed.
    pub fn has_passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.status != Status::Failed)
    }

    pub fn add(&mut self, check: &'static str, status: Status, detail: String, hint: Option<&str>) -> Result<()> {
        if !self.is_json {
            let label = ["ok", "warning", "FAILED"][status as usize];
            terminal::print(&format!("{label:8} {check:9} {}", text::one_line(&detail, 600)))?;
            if let Some(hint) = hint {
                terminal::print(&format!("{:18} hint: {hint}", ""))?;
            }
        }
        self.findings.push(Finding { check, status, detail, hint: hint.map(String::from) });
        Ok(())
    }

    pub fn ok(&mut self, check: &'static str, detail: String) -> Result<()> {
        self.add(check, Status::Ok, detail, None)
    }

    /// Adds a failed check. An interruption is no finding, and is returned as an error.
    pub fn failed(&mut self, check: &'static str, error: &Error) -> Result<()> {
        if error.kind() == ErrorKind::Interrupted {
            return Err(error.clone());
        }
        self.add(check, Status::Failed, error.to_string(), error.hint())
    }
}
