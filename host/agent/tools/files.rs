//! The `read` and `write` tools, and the reading and writing that `edit` needs.

use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::Edit;
use super::{Tool, ToolOutput, ToolResult};
use crate::agent::observation::MAX_OUTPUT_BYTES;
use crate::common::units::Bytes;
use crate::common::{Error, Result, text};
use crate::executor::Workspace;
use crate::journal::TurnRules;

const MAX_TEXT_FILE: Bytes = Bytes(16 << 20);
/// The most that `read` shows, which leaves room for the line that says where to read on.
const MAX_READ_BYTES: usize = MAX_OUTPUT_BYTES - 200;

/// Shows a text file of the sandbox, up to 16 KiB at a time. Relative paths start in /workspace.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    pub(super) path: String,
    /// The first line to show, counting from 1.
    #[schemars(range(min = 1))]
    pub(super) line: Option<usize>,
    /// How many lines to show.
    #[schemars(range(min = 1))]
    pub(super) lines: Option<usize>,
}

impl Tool for Read {
    const NAME: &'static str = "read";
    const IS_READ_ONLY: bool = true;
}

/// Makes or replaces a file in the sandbox, and the folders above it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Write {
    pub(super) path: String,
    pub(super) content: String,
}

impl Tool for Write {
    const NAME: &'static str = "write";
}

fn read_text(files: &mut Workspace, path: &str) -> Result<String> {
    let (bytes, size) = files.read_start(path, MAX_TEXT_FILE.0)?;
    match String::from_utf8(bytes) {
        Ok(text) if size <= MAX_TEXT_FILE.0 && !text.contains('\0') => Ok(text),
        _ => Err(Error::invalid(format!("This tool takes only UTF-8 text of at most {MAX_TEXT_FILE}. Use `shell`."))),
    }
}

/// Shows `count` lines of a file, or all, from the line `first` on.
pub(super) fn read(mut files: Workspace, path: &str, first: usize, count: Option<usize>) -> Result<ToolResult> {
    let text = read_text(&mut files, path)?;
    let total = text.lines().count();
    if first > total.max(1) {
        return Err(Error::invalid(format!("It has only {}.", text::counted(total, "line"))));
    }
    let mut output = String::from_iter(text.split_inclusive('\n').skip(first - 1).take(count.unwrap_or(usize::MAX)));
    if output.len() > MAX_READ_BYTES {
        let start = &output[..output.floor_char_boundary(MAX_READ_BYTES)];
        let shown = start.rsplit_once('\n').map_or(start, |(whole_lines, _)| whole_lines);
        let next = first + shown.matches('\n').count() + 1;
        output = format!("{shown}\n[Cut for size. Read on from line {next} of {total}.]");
    }
    Ok(ToolResult::unchanged(ToolOutput::success(output)))
}

pub(super) fn write(mut files: Workspace, path: &str, content: &str) -> Result<ToolResult> {
    files.write(path, content)?;
    Ok(ToolResult { output: ToolOutput::success(""), files: Some(files.finish()?), execution: None })
}

pub(super) fn edit(mut files: Workspace, edit: &Edit, rules: TurnRules) -> Result<ToolResult> {
    let before = read_text(&mut files, &edit.path)?;
    let edited = edit.apply(&before, rules, MAX_TEXT_FILE.0 as usize).map_err(Error::invalid)?;
    let written = write(files, &edit.path, &edited.text)?;
    Ok(ToolResult { output: ToolOutput::success(edited.report), ..written })
}
