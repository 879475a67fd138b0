//! The active files, whose text a model is shown each turn with the numbers of their lines.

use std::fmt::Write;
use std::path::Path;

use super::observation::fair_share;
use crate::common::{Error, ErrorKind, Result};
use crate::executor::Workspace;
use crate::store::TreeId;
use crate::task::TaskRunner;

/// The most that the active files take in a prompt, together.
const MAX_ACTIVE_BYTES: usize = 48 << 10;
const MAX_ACTIVE_FILES: usize = 16;
/// How far into a file a range of lines may lie.
const MAX_READ_BYTES: u64 = 8 << 20;
/// How many bytes are printed by the command that a model is given to read past a cut.
const BYTES_TO_READ_ON: usize = 8000;
pub(super) const NOTES: &str = "NOTES.md";

/// The files that a fresh context is shown: those that the task's commands name, and any notes.
pub(super) fn sources(TaskRunner { task, store, .. }: TaskRunner<'_>, workspace: TreeId) -> Result<Vec<String>> {
    const SMALL_FILE: u64 = 32 << 10;
    if let Some(benchmark) = &task.manifest.benchmark {
        let notes = store.child(workspace, NOTES)?.map(|_| NOTES.to_owned());
        return Ok(benchmark.shown.iter().cloned().chain(notes).collect());
    }
    let solution = &task.manifest.solution;
    let commands = format!("{} {}", solution.run, solution.build.as_deref().unwrap_or_default());
    let is_named = |path: &str| commands.split_whitespace().any(|word| word.trim_start_matches("./") == path);

    let mut text_files = Vec::new();
    for (path, entry) in store.files(workspace, 500)?.into_iter().filter(|(path, _)| !task.is_frozen(path)) {
        let Some(blob) = entry.as_blob() else { continue };
        let max_bytes = if is_named(&path) { MAX_READ_BYTES } else { SMALL_FILE };
        if blob.size <= max_bytes && !store.read_blob(blob)?.contains(&0) {
            text_files.push(path);
        }
    }

    if task.is_run_by_scorer_alone() {
        // Without a command, any file may be the one that the scorer runs, so all stay.
    } else if text_files.iter().any(|path| is_named(path)) {
        text_files.retain(|path| path == NOTES || is_named(path));
    } else {
        // The commands name no file, as with `*.cpp`, so files of the kinds that they mention will do.
        let extensions = Vec::from_iter(commands.split_whitespace().map(|word| Path::new(word).extension()));
        text_files.retain(|path| path == NOTES || extensions.contains(&Path::new(path).extension()));
    }
    text_files.truncate(MAX_ACTIVE_FILES / 2);
    Ok(text_files)
}

/// The active files of one prompt, as they have been read from the workspace.
pub(super) struct ActiveFiles {
    /// Each file's name in the state record, with its lines or the reason why they cannot be shown.
    files: Vec<(String, Result<Excerpt, String>)>,
    has_too_many: bool,
}

/// The lines of a file that a name stands for.
struct Excerpt {
    path: String,
    first_line: usize,
    /// Where the first line starts in the file, in bytes.
    offset: usize,
    text: String,
    /// Whether the excerpt ends only because no more of the file was read.
    is_partial: bool,
}

impl ActiveFiles {
    pub fn read(workspace: &mut Workspace, names: &[String]) -> Result<Self> {
        let mut files = Vec::new();
        for name in names.iter().take(MAX_ACTIVE_FILES) {
            let excerpt = match Excerpt::read(workspace, name) {
                Ok(excerpt) => Ok(excerpt),
                Err(error) if error.kind() == ErrorKind::Invalid => Err(error.to_string()),
                Err(error) => return Err(error),
            };
            files.push((name.clone(), excerpt));
        }
        // Notes are what outlasts a context, so they are shown from the moment that they are written.
        let has_notes = names.iter().take(MAX_ACTIVE_FILES).any(|name| split_range(name).0.ends_with(NOTES));
        if !has_notes {
            match Excerpt::read(workspace, NOTES) {
                Ok(notes) => files.push((NOTES.into(), Ok(notes))),
                Err(error) if error.kind() == ErrorKind::Invalid => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self { files, has_too_many: names.len() > MAX_ACTIVE_FILES })
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        self.files.iter().filter_map(|(_, excerpt)| excerpt.as_ref().ok()).map(Excerpt::numbered_size)
    }

    /// About how many bytes the files take in a prompt that has room to spare.
    pub fn size(&self) -> usize {
        self.sizes().sum::<usize>().min(MAX_ACTIVE_BYTES)
    }

    /// A section for each file, within about `room` bytes in all.
    pub fn render(&self, room: usize) -> String {
        let room = fair_share(self.sizes().collect(), room.min(MAX_ACTIVE_BYTES));
        let mut sections = Vec::from_iter(self.files.iter().map(|(name, excerpt)| match excerpt {
            Ok(excerpt) => format!("## {name}\n{}", excerpt.render(room)),
            Err(problem) => format!("## {name}\nNot shown: {problem}."),
        }));
        if self.has_too_many {
            sections.push(format!("Only the first {MAX_ACTIVE_FILES} are shown."));
        }
        if sections.is_empty() { "None.".into() } else { sections.join("\n\n") }
    }
}

/// Splits a name such as `solve.cpp:200-400` into a path, and a first and last line. A plain path has all its lines.
fn split_range(name: &str) -> (&str, [usize; 2]) {
    let range = || {
        let (path, lines) = name.rsplit_once(':')?;
        let (first, last) = lines.split_once('-')?;
        Some((path, [first.parse::<usize>().ok()?.max(1), last.parse().ok()?]))
    };
    range().unwrap_or((name, [1, usize::MAX]))
}

impl Excerpt {
    /// Fails with an error of the kind `Invalid` if the name is not that of a text file.
    fn read(workspace: &mut Workspace, name: &str) -> Result<Self> {
        let (path, [first_line, last_line]) = split_range(name);
        let (bytes, size) = workspace.read_start(path, MAX_READ_BYTES)?;
        if bytes.contains(&0) {
            return Err(Error::invalid("it is not text"));
        }
        let end_of = |count| bytes.split_inclusive(|byte| *byte == b'\n').take(count).map(<[u8]>::len).sum::<usize>();
        let offset = end_of(first_line - 1);
        let end = end_of(last_line).max(offset);
        let is_partial = end == bytes.len() && size > MAX_READ_BYTES;
        let text = String::from_utf8_lossy(&bytes[offset..end]).into_owned();
        Ok(Self { path: path.into(), first_line, offset, text, is_partial })
    }

    /// About how many bytes the lines take with their numbers.
    fn numbered_size(&self) -> usize {
        let count = self.text.lines().count();
        self.text.len() + count * ((self.first_line.saturating_add(count)).ilog10() as usize + 3)
    }

    /// As many numbered lines as fit `room` bytes, and a notice that says how to see the rest.
    fn render(&self, room: usize) -> String {
        let mut shown = String::new();
        let mut cut_notice = String::new();
        for (number, line) in (self.first_line..).zip(self.text.lines()) {
            let numbered = format!("{number}|");
            if shown.len() + numbered.len() + line.len() < room {
                let _ = writeln!(shown, "{numbered}{line}");
            } else if shown.is_empty() {
                // Not even the first line fits. A range cannot name part of a line, so the notice gives a command.
                let start = &line[..line.floor_char_boundary(room)];
                let _ = writeln!(shown, "{numbered}{start}");
                cut_notice = format!("\n[Cut for size within line {number}. {}]", self.how_to_read_from(start.len()));
                break;
            } else {
                let last = self.first_line + self.text.lines().count() - 1;
                cut_notice = format!("\n[Cut for size. To see the rest, make `{}:{number}-{last}` active.]", self.path);
                break;
            }
        }
        if cut_notice.is_empty() && self.is_partial {
            cut_notice = format!("\n[The file goes on. {}]", self.how_to_read_from(self.text.len()));
        }
        fenced(&shown) + &cut_notice
    }

    fn how_to_read_from(&self, offset_in_excerpt: usize) -> String {
        let start = self.offset + offset_in_excerpt + 1;
        let path = shlex::try_quote(&self.path).unwrap_or_default();
        format!("To read on, run `tail -c +{start} {path} | head -c {BYTES_TO_READ_ON}`.")
    }
}

/// A text in a Markdown fence that nothing in it can close.
pub(super) fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).clamp(3, 16));
    format!("{fence}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}
