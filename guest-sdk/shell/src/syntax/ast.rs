//! The tree of a parsed command.

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::BString;

use crate::sys::Fd;

/// Commands that run one after another.
pub type List = Vec<AndOr>;

/// Pipelines joined by `&&` and `||`.
pub struct AndOr {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub in_background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Connector {
    And,
    Or,
}

pub struct Pipeline {
    pub commands: Vec<Command>,
    pub is_negated: bool,
    pub timing: Option<Timing>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Default,
    /// `time -p`
    Portable,
}

pub struct Command {
    pub kind: CommandKind,
    pub redirects: Vec<Redirect>,
    pub line: u32,
}

pub enum CommandKind {
    Simple(Simple),
    Group(List),
    Subshell(List),
    If { branches: Vec<(List, List)>, otherwise: Option<List> },
    While { condition: List, body: List, is_until: bool },
    For(ForEach),
    Select(ForEach),
    ArithmeticFor { start: Word, condition: Word, step: Word, body: List },
    Case { subject: Word, arms: Vec<CaseArm> },
    Arithmetic(Word),
    Conditional(Condition),
    Function { name: BString, body: Rc<Command> },
    Coprocess { name: String, body: Box<Command> },
}

pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    Word(Word),
    /// An assignment given to a command such as `local`. It is not split into fields.
    Assignment(Assignment),
}

pub struct ForEach {
    pub name: BString,
    /// The words after `in`. With `None`, the loop goes over the positional parameters.
    pub words: Option<Vec<Word>>,
    pub body: List,
}

pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub end: CaseEnd,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CaseEnd {
    /// `;;`
    Stop,
    /// `;&`
    RunNext,
    /// `;;&`
    TryNext,
}

/// The condition between `[[` and `]]`.
pub enum Condition {
    Not(Box<Condition>),
    Joined(Box<Condition>, Connector, Box<Condition>),
    Grouped(Box<Condition>),
    /// A test such as `-f word`, with the letter after the dash.
    Unary(u8, Word),
    Binary(Word, BString, Word),
}

pub struct Assignment {
    pub name: String,
    pub subscript: Option<Vec<Part>>,
    pub appends: bool,
    pub value: Assigned,
    pub source: BString,
}

pub enum Assigned {
    Scalar(Vec<Part>),
    Array(Vec<ArrayItem>),
}

pub enum ArrayItem {
    Words(Word),
    Keyed { key: Vec<Part>, appends: bool, value: Vec<Part> },
}

pub struct Redirect {
    pub from: Redirected,
    pub operator: Operator,
    pub target: Word,
    /// A here-document's text, which is known only once its line has been read.
    pub document: Option<Rc<OnceCell<BString>>>,
}

pub enum Redirected {
    /// The operator's default descriptor: 0 for input, 1 for output.
    Default,
    Number(Fd),
    /// `{name}>file` picks a free number, and puts it in the variable.
    Variable(BString),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Read,
    Write,
    Clobber,
    Append,
    ReadWrite,
    CopyInput,
    CopyOutput,
    WriteBoth,
    AppendBoth,
    HereDocument,
    IndentedHereDocument,
    HereString,
}

#[derive(Default)]
pub struct Word {
    pub parts: Vec<Part>,
    pub source: BString,
    /// Whether each byte of the source is unquoted text. `None` unless the word may need brace expansion.
    pub unquoted: Option<Vec<bool>>,
}

pub enum Part {
    /// Plain text, which counts as quoted only inside double quotes.
    Literal(BString),
    Quoted(BString),
    DoubleQuoted(Vec<Part>),
    /// A tilde prefix, with the text that follows the `~`.
    Tilde(BString),
    Parameter(Box<Parameter>),
    /// A `${…}` that makes no sense, which is an error only if it is expanded.
    BadSubstitution(BString),
    Command(List),
    /// A command substitution in backquotes, whose text is parsed when it is expanded.
    Backquoted(BString),
    Arithmetic(Vec<Part>),
    /// `<(…)` or `>(…)`
    Process {
        body: List,
        is_read: bool,
    },
}

pub struct Parameter {
    /// A variable's name, a number, or a sign such as `?`.
    pub name: String,
    pub subscript: Option<Subscript>,
    /// `${!name}`
    pub is_indirect: bool,
    pub operation: Operation,
}

pub enum Subscript {
    All(Joining),
    Index(Vec<Part>),
}

/// What becomes of a list inside double quotes.
#[derive(Clone, Copy, PartialEq)]
pub enum Joining {
    /// `@`
    Separate,
    /// `*`
    Joined,
}

pub enum Operation {
    Value,
    Length,
    /// `${!name[@]}`
    Keys,
    /// `${!prefix@}`
    Names(Joining),
    /// `${name:-word}` and its like. With the colon, an empty value counts as missing.
    IfMissing {
        action: IfMissing,
        has_colon: bool,
        word: Vec<Part>,
    },
    Remove {
        from_end: bool,
        longest: bool,
        pattern: Vec<Part>,
    },
    Replace {
        which: Matches,
        pattern: Vec<Part>,
        replacement: Vec<Part>,
    },
    Slice {
        offset: Vec<Part>,
        length: Option<Vec<Part>>,
    },
    ChangeCase {
        case: Case,
        is_of_all: bool,
        pattern: Vec<Part>,
    },
    /// `${name@Q}` and its like, with the letter after the `@`.
    Transform(u8),
}

#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Use,
    Assign,
    Fail,
    /// `+` uses the word if the value is *not* missing.
    Omit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Matches {
    First,
    All,
    Prefix,
    Suffix,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    Upper,
    Lower,
    Swapped,
}

impl Word {
    /// Returns the word's text, if the word has no quotes and no expansions.
    pub fn as_literal(&self) -> Option<&[u8]> {
        if let [Part::Literal(text)] = &self.parts[..] { Some(text) } else { None }
    }
}
