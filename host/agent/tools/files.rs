//! The tools that work on files. They know nothing of tasks or branches, so the MCP server offers them too.

use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::Edit;
use super::{CommandTime, Tool, ToolOutput, ToolResult, ToolSet, run_command};
use crate::agent::observation::MAX_OUTPUT_BYTES;
use crate::common::units::{Bytes, RawQuantity};
use crate::common::{Error, ErrorKind, Result, text};
use crate::executor::{Execute, Request, Workspace};
use crate::journal::Rules;
use crate::runtimes::command_line;
use crate::store::Store;

const MAX_TEXT_FILE: Bytes = Bytes(16 << 20);
/// The most that `read` shows, which leaves room for the line that says where to read on.
const MAX_READ_BYTES: usize = MAX_OUTPUT_BYTES - 200;

/// Runs a command line in the sandbox, starting in /workspace. Files and output survive a time-out.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Shell {
    command: String,
    /// The limit, such as 30s. The default is {time}, and the most is {longest_time}.
    #[schemars(with = "Option<String>")]
    time: Option<RawQuantity>,
}

impl Tool for Shell {
    const NAME: &'static str = "shell";
}

/// Shows a text file of the sandbox, up to 16 KiB at a time. Relative paths start in /workspace.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    path: String,
    /// The first line to show, counting from 1.
    #[schemars(range(min = 1))]
    line: Option<usize>,
    /// How many lines to show.
    #[schemars(range(min = 1))]
    lines: Option<usize>,
}

impl Tool for Read {
    const NAME: &'static str = "read";
    const IS_READ_ONLY: bool = true;
}

/// Makes or replaces a file in the sandbox, and the folders above it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Write {
    path: String,
    content: String,
}

impl Tool for Write {
    const NAME: &'static str = "write";
}

/// A call to one of the tools that work on files.
pub(crate) enum FileAction {
    Shell(Shell),
    Read(Read),
    Write(Write),
    Edit(Edit),
}

impl FileAction {
    /// Adds these tools to a set. An agent that is shown its active files needs no `read`.
    pub fn offer<A: 'static>(tools: ToolSet<A>, wrap: fn(Self) -> A, offers_read: bool) -> ToolSet<A> {
        let mut tools = tools.with(move |shell| wrap(Self::Shell(shell)));
        if offers_read {
            tools = tools.with(move |read| wrap(Self::Read(read)));
        }
        tools.with(move |write| wrap(Self::Write(write))).with(move |edit| wrap(Self::Edit(edit)))
    }

    /// Runs the call. `base_request` has the files, the limits and the seed, and no command. The output is not cut.
    pub fn apply(
        self,
        store: &Store,
        executor: &dyn Execute,
        base_request: Request,
        time: CommandTime,
        rules: Rules,
    ) -> Result<ToolResult> {
        let files = || Workspace::for_request(store, &base_request);
        let result = match self {
            Self::Shell(Shell { command, time: asked }) => {
                return run_command(executor, Request { args: command_line(&command), ..base_request }, asked, time);
            }
            Self::Read(Read { path, line, lines }) => read(files()?, &path, line.unwrap_or(1).max(1), lines),
            Self::Write(Write { path, .. }) if path.starts_with("/tmp/") && !base_request.mounts_tmp() => {
                Err(Error::invalid("/tmp is emptied after this action, so the file would be lost at once."))
            }
            Self::Write(Write { path, content }) => write(files()?, &path, &content),
            Self::Edit(arguments) => edit(files()?, &arguments, rules),
        };
        match result {
            // A wrong path or argument is the model's to correct, so it is a failed call and no error of the run.
            Err(error) if error.kind() == ErrorKind::Invalid => {
                Ok(ToolResult::unchanged(ToolOutput::failure(error.to_string())))
            }
            result => result,
        }
    }
}

fn read_text(files: &mut Workspace, path: &str) -> Result<String> {
    let (bytes, size) = files.read_start(path, MAX_TEXT_FILE.0)?;
    match String::from_utf8(bytes) {
        Ok(text) if size <= MAX_TEXT_FILE.0 && !text.contains('\0') => Ok(text),
        _ => Err(Error::invalid(format!("This tool takes only UTF-8 text of at most {MAX_TEXT_FILE}. Use `shell`."))),
    }
}

/// Shows `count` lines of a file, or all, from the line `first` on.
fn read(mut files: Workspace, path: &str, first: usize, count: Option<usize>) -> Result<ToolResult> {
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

fn write(mut files: Workspace, path: &str, content: &str) -> Result<ToolResult> {
    files.write(path, content)?;
    Ok(ToolResult { output: ToolOutput::success(""), files: Some(files.finish()?), execution: None })
}

fn edit(mut files: Workspace, edit: &Edit, rules: Rules) -> Result<ToolResult> {
    let before = read_text(&mut files, &edit.path)?;
    let edited = edit.apply(&before, rules, MAX_TEXT_FILE.0 as usize).map_err(Error::invalid)?;
    let written = write(files, &edit.path, &edited.text)?;
    Ok(ToolResult { output: ToolOutput::success(edited.report), ..written })
}
