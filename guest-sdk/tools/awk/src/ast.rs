//! A parsed program. Variables and functions are referred to by number.

use std::rc::Rc;

use crate::builtin::Builtin;
use crate::regex::Regex;
use crate::text::Text;

pub type Block = Vec<Statement>;

#[derive(Default)]
pub struct Program {
    pub begin: Block,
    pub begin_file: Block,
    pub rules: Vec<Rule>,
    pub end_file: Block,
    pub end: Block,
    /// Whether the program reads input, which it does if it has anything but `BEGIN` and functions.
    pub reads_input: bool,
    pub functions: Vec<Function>,
    pub globals: Vec<String>,
}

pub struct Rule {
    pub pattern: Pattern,
    pub action: Block,
}

pub enum Pattern {
    Always,
    When(Expression),
    Range(Expression, Expression),
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Block,
}

pub struct Statement {
    pub line: usize,
    pub kind: StatementKind,
}

pub enum StatementKind {
    Expression(Expression),
    Print(Vec<Expression>, Option<Redirection>),
    Printf(Vec<Expression>, Option<Redirection>),
    Block(Block),
    If(Expression, Block, Block),
    /// `while`, `do` and `for`.
    Loop {
        tests_first: bool,
        condition: Option<Expression>,
        step: Block,
        body: Block,
    },
    ForIn {
        key: Target,
        array: Target,
        body: Block,
    },
    /// A `switch` with its subject and its cases. The default case has no label.
    Switch(Expression, Vec<(Option<Expression>, Block)>),
    /// A `delete`. The target is one element, or an array variable to delete all elements.
    Delete(Target),
    Break,
    Continue,
    Next,
    NextFile,
    Return(Option<Expression>),
    Exit(Option<Expression>),
}

pub struct Redirection {
    pub mode: OutputMode,
    pub name: Expression,
}

#[derive(Clone, Copy)]
pub enum OutputMode {
    Truncate,
    Append,
    Pipe,
}

pub enum Target {
    Global(usize),
    Local(usize),
    Element(Box<Target>, Vec<Expression>),
    Field(Box<Expression>),
    FieldCount,
}

pub enum Expression {
    Number(f64),
    String(Text),
    Regex(Rc<Regex>),
    Read(Target),
    /// A variable in parentheses, which can be read but not assigned to.
    Group(Box<Expression>),
    Assign(Target, Box<Expression>),
    /// `x += 2`, and also `++x`.
    Update(Target, Arithmetic, Box<Expression>),
    /// `x++` and `x--`.
    PostIncrement(Target, f64),
    /// `x = x a b`, which need not copy `x`.
    Append(Target, Vec<Expression>),
    Arithmetic(Arithmetic, Box<[Expression; 2]>),
    Compare(Comparison, Box<[Expression; 2]>),
    Concatenate(Vec<Expression>),
    Matches(Box<[Expression; 2]>),
    In(Vec<Expression>, Target),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    Not(Box<Expression>),
    Conditional(Box<[Expression; 3]>),
    Call(usize, Vec<Expression>),
    Builtin(Builtin, Vec<Expression>),
    Getline(Source, Option<Target>),
}

pub enum Source {
    MainInput,
    File(Box<Expression>),
    Command(Box<Expression>),
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

impl Expression {
    /// Returns the expression `$0`.
    pub fn record() -> Self {
        Self::Read(Target::Field(Box::new(Self::Number(0.0))))
    }
}
