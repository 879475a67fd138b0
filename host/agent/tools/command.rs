//! What all tools that run a program share: the time that a call asks for, and the text that reports the result.

use super::{CommandTime, ToolOutput, ToolResult};
use crate::common::Result;
use crate::common::units::{Fuel, RawQuantity};
use crate::executor::{Execute, Execution, FileState, Request};

/// Runs a request for the time that was `asked`, within what `time` allows. The output is not cut.
pub(crate) fn run_command(
    executor: &dyn Execute,
    request: Request,
    asked: Option<RawQuantity>,
    time: CommandTime,
) -> Result<ToolResult> {
    // Without full buffering, what Python and C programs have printed survives a time-out.
    let mut request = request.env("PYTHONUNBUFFERED", "1").env("_STDBUF_O", "L");
    let asked = match parse_time(asked) {
        Ok(asked) => asked,
        Err(problem) => return Ok(ToolResult::unchanged(ToolOutput::failure(problem))),
    };
    request.limits.time = time.limit(asked);
    let mut execution = executor.execute(&request)?;

    let hint = time.hint(asked, Fuel(execution.fuel));
    let output = ToolOutput { text: describe(&execution, hint.as_deref()), is_failure: execution.exit_code != 0 };
    if let Some(hint) = hint {
        // An MCP client may show its model only the execution's fields, so the hint goes there too.
        execution.notice = Some(match execution.notice {
            Some(notice) => format!("{notice}. {hint}"),
            None => hint,
        });
    }
    Ok(ToolResult { output, files: Some(FileState::left_by(&execution)), execution: Some(execution) })
}

/// What the model is told of an execution: its output, any notice and hint, and how it ended.
fn describe(execution: &Execution, hint: Option<&str>) -> String {
    let stdout = String::from_utf8_lossy(execution.stdout.trim_ascii_end());
    let stderr = String::from_utf8_lossy(execution.stderr.trim_ascii_end());
    let mut parts = Vec::new();
    if !stdout.is_empty() {
        parts.push(stdout.into_owned());
    }
    if !stderr.is_empty() {
        parts.push(format!("[stderr]\n{stderr}"));
    }
    if let Some(notice) = &execution.notice
        && !stderr.ends_with(notice)
    {
        parts.push(format!("[{notice}]"));
    }
    if let Some(hint) = hint {
        parts.push(format!("[{hint}]"));
    }
    parts.push(format!("[exit code {}, after {:.3}s]", execution.exit_code, Fuel(execution.fuel).seconds()));
    parts.join("\n")
}

/// Parses a call's `time`. A bare number counts seconds, and an empty text is the same as none.
fn parse_time(asked: Option<RawQuantity>) -> Result<Option<Fuel>, String> {
    let time = asked.as_ref().map(RawQuantity::to_string).unwrap_or_default();
    if time.is_empty() {
        return Ok(None);
    }
    time.parse().or_else(|problem| format!("{time}s").parse().map_err(|_| problem)).map(Some)
}
