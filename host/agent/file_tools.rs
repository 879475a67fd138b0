//! The tools that work on files. They know nothing of tasks or branches, so the MCP server offers them too.

use serde::Deserialize;

use super::ToolOutput;
use super::observation::MAX_OUTPUT_BYTES;
use crate::common::units::{Bytes, Fuel, Typed};
use crate::common::{ErrorKind, Result, text};
use crate::executor::{Execute, Execution, Request, Workspace};
use crate::runtimes::command_line;
use crate::sandbox::Limits;
use crate::store::{Store, TreeId};

const MAX_TEXT_FILE: Bytes = Bytes(16 << 20);
/// Leaves room for the line that says where to read on.
const MAX_READ_BYTES: usize = MAX_OUTPUT_BYTES - 200;
/// How much longer than its default a command may be asked to run.
const LONGEST_COMMAND_FACTOR: u64 = 12;

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "lowercase")]
pub(crate) enum FileAction {
    Shell { command: String, time: Option<Typed> },
    Read { path: String, line: Option<usize>, lines: Option<usize> },
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String },
}

pub(crate) struct Applied {
    pub output: ToolOutput,
    /// The workspace and the writable mounts, if they may have changed.
    pub files: Option<(TreeId, Vec<TreeId>)>,
    pub execution: Option<Execution>,
}

pub(crate) fn longest_command(limits: Limits) -> Fuel {
    Fuel(limits.time.0 * LONGEST_COMMAND_FACTOR).min(Fuel::MAX)
}

impl FileAction {
    pub const TOOLS: [&str; 4] = ["shell", "read", "write", "edit"];

    /// `setting` has the files, the limits and the seed, and no command.
    pub fn apply(self, store: &Store, executor: &dyn Execute, setting: Request) -> Result<Applied> {
        let files = || Workspace::seen_by(store, &setting);
        let applied = match self {
            Self::Shell { command, time } => return shell(executor, setting, &command, time),
            Self::Read { path, line, lines } => read(files()?, &path, line.unwrap_or(1).max(1), lines),
            Self::Write { path, content } => write(files()?, &path, &content),
            Self::Edit { path, old, new } => edit(files()?, &path, [&old, &new]),
        };
        match applied {
            // A wrong path or argument is the model's to mend.
            Err(error) if error.kind() == ErrorKind::Invalid => Ok(unchanged(Err(error.to_string()))),
            applied => applied,
        }
    }
}

fn unchanged(output: ToolOutput) -> Applied {
    Applied { output, files: None, execution: None }
}

fn shell(executor: &dyn Execute, setting: Request, command: &str, time: Option<Typed>) -> Result<Applied> {
    // So that what Python and C programs have printed survives a time-out.
    let mut request =
        Request { args: command_line(command), ..setting.env("PYTHONUNBUFFERED", "1").env("_STDBUF_O", "L") };
    if let Some(time) = time.map(|time| time.to_string()).filter(|time| !time.is_empty()) {
        match time.parse::<Fuel>().or_else(|problem| format!("{time}s").parse().map_err(|_| problem)) {
            Ok(time) => request.limits.time = time.min(longest_command(request.limits)),
            Err(problem) => return Ok(unchanged(Err(problem))),
        }
    }
    let ran = executor.execute(&request)?;
    let [stdout, stderr] =
        [&ran.stdout, &ran.stderr].map(|bytes| text::excerpt(bytes.trim_ascii_end(), MAX_OUTPUT_BYTES));
    let notice = ran.notice.as_ref().filter(|notice| !stderr.ends_with(*notice)).map(|notice| format!("[{notice}]"));
    let stderr = (!stderr.is_empty()).then(|| format!("[stderr]\n{stderr}"));
    let ending = format!("[exit code {}, after {:.3}s]", ran.exit_code, Fuel(ran.fuel).seconds());
    let parts = [Some(stdout).filter(|stdout| !stdout.is_empty()), stderr, notice, Some(ending)];
    let output = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    Ok(Applied {
        output: if ran.exit_code == 0 { Ok(output) } else { Err(output) },
        files: Some((ran.snapshot, ran.mounts.clone())),
        execution: Some(ran),
    })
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
    if path.starts_with("/tmp/") {
        return Ok(unchanged(Err("/tmp is emptied after each action, so the file would be lost at once.".into())));
    }
    files.write(path, content)?;
    Ok(Applied { files: Some((files.snapshot()?, files.mounts()?)), ..unchanged(Ok(String::new())) })
}

fn edit(mut files: Workspace, path: &str, [old, new]: [&str; 2]) -> Result<Applied> {
    match text_of(&mut files, path)?.and_then(|before| replace_once(&before, old, new)) {
        Ok(after) => write(files, path, &after),
        Err(problem) => Ok(unchanged(Err(problem))),
    }
}

/// Line ends are taken to mean whichever kind the file has.
pub(super) fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    if old.is_empty() {
        return Err("`old` is empty. To make a file, use `write`.".into());
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let [adapted, new] = [old, new].map(|part| part.replace("\r\n", "\n").replace('\n', line_end));
    let old = if text.contains(&adapted) { &adapted } else { old };
    let line_at = |offset: usize| text[..offset].matches('\n').count() + 1;
    match (text.find(old), text.rfind(old)) {
        (Some(first), Some(last)) if first == last => Ok(text.replacen(old, &new, 1)),
        (Some(first), Some(last)) => Err(format!(
            "`old` occurs more than once, first on line {} and last on line {}. Include more of the text around it.",
            line_at(first),
            line_at(last)
        )),
        _ => {
            let absent = old.lines().find(|line| !text.contains(line.trim())).map(|line| text::one_line(line, 200));
            let cause =
                absent.map_or("Its spacing or order of lines differs".into(), |line| format!("There is no `{line}`"));
            Err(format!("`old` does not occur in the file. {cause}."))
        }
    }
}
