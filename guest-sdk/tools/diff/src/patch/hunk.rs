//! A parsed patch, whatever its format was.

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Unified,
    Context,
    Normal,
}

/// What a patch says about a file before or after the change.
#[derive(Clone, Default)]
pub struct Label {
    /// The file's name after `-p` has stripped directories, or `None` for `/dev/null`.
    pub name: Option<String>,
    pub time: String,
    pub absent: bool,
    pub empty: bool,
}

/// The changes to one file.
pub struct Patch {
    pub format: Format,
    pub old: Label,
    pub new: Label,
    pub index: Option<String>,
    pub is_git: bool,
    pub is_rename: bool,
    /// Whether the file is executable before and after, where git's headers say so.
    pub executable: [Option<bool>; 2],
    pub strips_cr: bool,
    /// The text before the first hunk, for messages. `line_number` is that hunk's line in the input.
    pub preamble: String,
    pub line_number: usize,
    pub hunks: Vec<Hunk>,
}

impl Patch {
    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        self.executable.reverse();
        self.hunks.iter_mut().for_each(Hunk::reverse);
    }
}

#[derive(Clone)]
pub struct Line {
    /// A space for context; otherwise `-`, `+` or `!`.
    pub mark: u8,
    /// The bytes, with the newline if there is one.
    pub text: Vec<u8>,
}

impl Line {
    pub fn is_context(&self) -> bool {
        self.mark == b' '
    }
}

#[derive(Clone, Default)]
pub struct Side {
    /// The first line's number, from 1. An empty side lies just before this line.
    pub start: i64,
    pub lines: Vec<Line>,
}

/// A change with its context. Both sides have the same number of context lines.
#[derive(Clone, Default)]
pub struct Hunk {
    pub old: Side,
    pub new: Side,
    pub heading: Vec<u8>,
}

impl Hunk {
    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        for line in self.old.lines.iter_mut().chain(&mut self.new.lines) {
            line.mark = match line.mark {
                b'-' => b'+',
                b'+' => b'-',
                other => other,
            };
        }
    }

    /// How many lines of context precede the first change, and how many follow the last.
    pub fn context(&self) -> (i64, i64) {
        let leading = |side: &Side| side.lines.iter().take_while(|line| line.is_context()).count() as i64;
        let trailing = |side: &Side| side.lines.iter().rev().take_while(|line| line.is_context()).count() as i64;
        (leading(&self.old).min(leading(&self.new)), trailing(&self.old).min(trailing(&self.new)))
    }

    /// The lines in the order of a unified diff, marked with a space, `-` or `+`.
    pub fn unified(&self) -> Vec<(u8, &[u8])> {
        let mut old = self.old.lines.iter().peekable();
        let mut new = self.new.lines.iter().peekable();
        let mut lines = Vec::new();
        loop {
            if let Some(line) = old.next_if(|line| !line.is_context()) {
                lines.push((b'-', &line.text[..]));
            } else if let Some(line) = new.next_if(|line| !line.is_context()) {
                lines.push((b'+', &line.text[..]));
            } else if let (Some(line), Some(_)) = (old.next(), new.next()) {
                lines.push((b' ', &line.text[..]));
            } else {
                return lines;
            }
        }
    }
}
