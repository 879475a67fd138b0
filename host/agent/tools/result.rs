//! What a call to a tool returns.

use crate::executor::{Execution, FileState};

/// What a tool tells the model.
pub(crate) struct ToolOutput {
    pub text: String,
    /// Whether the call failed, as a command does that exits with another code than 0. A failure is the model's to deal
    /// with, and no error of the run.
    pub is_failure: bool,
}

impl ToolOutput {
    pub fn success(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_failure: false }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_failure: true }
    }
}

/// All that came of a call to a tool that works in the sandbox.
pub(crate) struct ToolResult {
    pub output: ToolOutput,
    /// The files and their times, if they may have changed.
    pub files: Option<FileState>,
    /// The execution, if the tool ran a program.
    pub execution: Option<Execution>,
}

impl ToolResult {
    /// The result of a call that ran no program and changed no file.
    pub(super) fn unchanged(output: ToolOutput) -> Self {
        Self { output, files: None, execution: None }
    }
}
