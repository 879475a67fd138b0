//! The tools that work on files. They know nothing of tasks or branches, so the MCP server offers them too.

use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::Edit;
use super::{CommandTime, Tool, ToolOutput, ToolSet, run_command};
use crate::agent::observation::MAX_OUTPUT_BYTES;
use crate::common::units::{Bytes, Typed};
use crate::common::{ErrorKind, Result, text};
use crate::executor::{Execute, Execution, Kept, Request, Workspace};
use crate::journal::Rules;
use crate::runtimes::command_line;
use crate::store::Store;

const MAX_TEXT_FILE: Bytes = Bytes(16 << 20);
/// Leaves room for the line that says where to read on.
const MAX_READ_BYTES: usize = MAX_OUTPUT_BYTES - 200;

/// Runs a command line in the sandbox, starting in /workspace. Files and output survive a time-out.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Shell {
    command: String,
    /// The limit, such as 30s. The default is {time}, and the most is {longest_time}.
    #[schemars(with = "Option<String>")]
    time: Option<Typed>,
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

pub(crate) enum FileAction {
    Shell(Shell),
    Read(Read),
    Write(Write),
    Edit(Edit),
}

pub(crate) struct Applied {
    pub output: ToolOutput,
    /// The files and their times, if they may have changed.
    pub files: Option<Kept>,
    pub execution: Option<Execution>,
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

    /// `setting` has the files, the limits and the seed, and no command. The output is not cut.
    pub fn apply(
        self,
        store: &Store,
        executor: &dyn Execute,
        setting: Request,
        time: CommandTime,
        rules: Rules,
    ) -> Result<Applied> {
        let files = || Workspace::seen_by(store, &setting);
        let applied = match self {
            Self::Shell(Shell { command, time: asked }) => {
                return run_command(executor, Request { args: command_line(&command), ..setting }, asked, time);
            }
            Self::Read(Read { path, line, lines }) => read(files()?, &path, line.unwrap_or(1).max(1), lines),
            Self::Write(Write { path, .. }) if path.starts_with("/tmp/") && !setting.mounts_tmp() => {
                Ok(unchanged(Err("/tmp is emptied after this action, so the file would be lost at once.".into())))
            }
            Self::Write(Write { path, content }) => write(files()?, &path, &content),
            Self::Edit(arguments) => edit(files()?, &arguments, rules),
        };
        match applied {
            // A wrong path or argument is the model's to mend.
            Err(error) if error.kind() == ErrorKind::Invalid => Ok(unchanged(Err(error.to_string()))),
            applied => applied,
        }
    }
}

pub(super) fn unchanged(output: ToolOutput) -> Applied {
    Applied { output, files: None, execution: None }
}

fn text_of(files: &mut Workspace, path: &str) -> Result<Result<String, String>> {
    let (bytes, size) = files.read_start(path, MAX_TEXT_FILE.0)?;
    let text = String::from_utf8(bytes).ok().filter(|text| size <= MAX_TEXT_FILE.0 && !text.contains('\0'));
    Ok(text.ok_or_else(|| format!("This tool takes only UTF-8 text of at most {MAX_TEXT_FILE}. Use `shell`.")))
}

fn read(mut files: Workspace, path: &str, first: usize, count: Option<usize>) -> Result<Applied> {
    let part_of = |text: String| {
        let total = text.lines().count();
        if first > total.max(1) {
            return Err(format!("It has only {}.", text::counted(total, "line")));
        }
        let wanted = String::from_iter(text.split_inclusive('\n').skip(first - 1).take(count.unwrap_or(usize::MAX)));
        if wanted.len() <= MAX_READ_BYTES {
            return Ok(wanted);
        }
        let start = &wanted[..wanted.floor_char_boundary(MAX_READ_BYTES)];
        let shown = start.rsplit_once('\n').map_or(start, |(whole_lines, _)| whole_lines);
        let next = first + shown.matches('\n').count() + 1;
        Ok(format!("{shown}\n[Cut for size. Read on from line {next} of {total}.]"))
    };
    Ok(unchanged(text_of(&mut files, path)?.and_then(part_of)))
}

fn write(mut files: Workspace, path: &str, content: &str) -> Result<Applied> {
    files.write(path, content)?;
    Ok(Applied { files: Some(files.finish()?), ..unchanged(Ok(String::new())) })
}

fn edit(mut files: Workspace, edit: &Edit, rules: Rules) -> Result<Applied> {
    match text_of(&mut files, &edit.path)?.and_then(|before| edit.apply(&before, rules, MAX_TEXT_FILE.0 as usize)) {
        Ok(edited) => {
            let written = write(files, &edit.path, &edited.text)?;
            Ok(Applied { output: written.output.map(|_| edited.report), ..written })
        }
        Err(problem) => Ok(unchanged(Err(problem))),
    }
}
