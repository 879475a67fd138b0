//! A parsed script.

use super::substitute::Substitution;
use crate::regex::Regex;
use crate::text::Unit;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// The files that `w` and `W` write to. Commands that name the same file share it.
    pub output_files: Vec<String>,
    /// The files that `R` reads lines from.
    pub input_files: Vec<String>,
}

pub struct Command {
    pub first: Option<Address>,
    pub last: Option<Address>,
    pub is_negated: bool,
    pub action: Action,
}

/// A regular expression. `None` stands for the expression that was used last.
pub type Pattern = Option<Box<Regex>>;

pub enum Address {
    Line(u64),
    LastLine,
    Matching(Pattern),
    /// `first~step`
    Every {
        first: u64,
        step: u64,
    },
    /// `addr,+count`
    Following(u64),
    /// `addr,~number`
    NextMultiple(u64),
}

#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Replaced,
    NotReplaced,
}

/// What a command does. A text ends with a newline unless it is empty. A `file` is an index into the script's lists.
pub enum Action {
    /// `{`, with the index of the command after the block.
    Block {
        end: usize,
    },
    Branch {
        condition: Condition,
        target: usize,
    },
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    AppendFile(String),
    /// `0r`
    InsertFile(String),
    AppendLineOf {
        file: usize,
    },
    Write {
        file: usize,
    },
    WriteFirstLine {
        file: usize,
    },
    /// `e`, with its shell command. If the command is empty, the pattern space is run.
    Execute(Vec<u8>),
    List {
        width: Option<usize>,
    },
    Quit {
        code: u8,
        prints: bool,
    },
    Substitute(Substitution),
    Transliterate(Vec<(Unit, Unit)>),
    /// A command without arguments, by its letter.
    Simple(u8),
}
