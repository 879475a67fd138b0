//! The table of built-in functions, and how they are called.

mod control;
mod files;
mod words;

use crate::Make;
use crate::error::{Fault, Result};

pub struct Function {
    pub name: &'static str,
    min_arguments: usize,
    /// The most arguments that the function takes. The last argument takes any further commas as text.
    max_arguments: usize,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    /// A function that needs only its expanded arguments, and not the `Make`.
    Pure(fn(&[&str]) -> String),
    /// A function that gets the `Make` and its expanded arguments.
    Eager(fn(&mut Make, &[&str]) -> Result<String>),
    /// A function that gets its arguments unexpanded, and expands only those that it needs.
    Lazy(fn(&mut Make, &[&str]) -> Result<String>),
    Unsupported,
}

const ANY: usize = usize::MAX;

const fn function(name: &'static str, min_arguments: usize, max_arguments: usize, body: Body) -> Function {
    Function { name, min_arguments, max_arguments, body }
}

static FUNCTIONS: &[Function] = &[
    function("abspath", 1, 1, Body::Eager(files::abspath)),
    function("addprefix", 2, 2, Body::Pure(words::addprefix)),
    function("addsuffix", 2, 2, Body::Pure(words::addsuffix)),
    function("and", 1, ANY, Body::Lazy(control::and)),
    function("basename", 1, 1, Body::Pure(files::basename)),
    function("call", 1, ANY, Body::Eager(control::call)),
    function("dir", 1, 1, Body::Pure(files::dir)),
    function("error", 1, 1, Body::Eager(control::error)),
    function("eval", 1, 1, Body::Eager(control::eval)),
    function("file", 1, 2, Body::Eager(files::file)),
    function("filter", 2, 2, Body::Pure(words::filter)),
    function("filter-out", 2, 2, Body::Pure(words::filter_out)),
    function("findstring", 2, 2, Body::Pure(words::findstring)),
    function("firstword", 1, 1, Body::Pure(words::firstword)),
    function("flavor", 1, 1, Body::Eager(control::flavor)),
    function("foreach", 3, 3, Body::Lazy(control::foreach)),
    function("guile", 1, 1, Body::Unsupported),
    function("if", 2, 3, Body::Lazy(control::if_else)),
    function("info", 1, 1, Body::Eager(control::info)),
    function("intcmp", 1, 1, Body::Unsupported),
    function("join", 2, 2, Body::Pure(words::join_pairs)),
    function("lastword", 1, 1, Body::Pure(words::lastword)),
    function("let", 1, 1, Body::Unsupported),
    function("notdir", 1, 1, Body::Pure(files::notdir)),
    function("or", 1, ANY, Body::Lazy(control::or)),
    function("origin", 1, 1, Body::Eager(control::origin)),
    function("patsubst", 3, 3, Body::Pure(words::patsubst)),
    function("realpath", 1, 1, Body::Pure(files::realpath)),
    function("shell", 1, 1, Body::Eager(control::shell)),
    function("sort", 1, 1, Body::Pure(words::sort)),
    function("strip", 1, 1, Body::Pure(words::strip)),
    function("subst", 3, 3, Body::Pure(words::subst)),
    function("suffix", 1, 1, Body::Pure(files::suffix)),
    function("value", 1, 1, Body::Eager(control::value)),
    function("warning", 1, 1, Body::Eager(control::warning)),
    function("wildcard", 1, 1, Body::Pure(files::wildcard)),
    function("word", 2, 2, Body::Eager(words::word)),
    function("wordlist", 3, 3, Body::Eager(words::wordlist)),
    function("words", 1, 1, Body::Pure(words::count)),
];

fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

/// The function whose name and a space start the text, and the name's length.
pub fn find_at_start(text: &str) -> Option<(&'static Function, usize)> {
    let length = text.bytes().position(|byte| !byte.is_ascii_lowercase() && byte != b'-')?;
    if !text.as_bytes()[length].is_ascii_whitespace() {
        return None;
    }
    Some((find(&text[..length])?, length))
}

impl Function {
    /// Splits a call's arguments at commas. Only brackets of the call's own kind protect a comma.
    pub fn split_arguments<'a>(&self, text: &'a str, closer: char) -> Vec<&'a str> {
        let opener = if closer == ')' { '(' } else { '{' };
        let mut arguments = Vec::new();
        let mut start = 0;
        let mut depth = 0;
        for (index, character) in text.char_indices() {
            if character == opener {
                depth += 1;
            } else if character == closer {
                depth -= 1;
            } else if character == ',' && depth == 0 && arguments.len() + 1 < self.max_arguments {
                arguments.push(&text[start..index]);
                start = index + 1;
            }
        }
        arguments.push(&text[start..]);
        arguments
    }
}

impl Make {
    pub fn call_function(&mut self, function: &Function, arguments: &[&str]) -> Result<String> {
        if matches!(function.body, Body::Lazy(_) | Body::Unsupported) {
            return self.run_function(function, arguments);
        }
        let expanded = arguments.iter().map(|argument| self.expand(argument)).collect::<Result<Vec<_>>>()?;
        self.run_function(function, &expanded.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn run_function(&mut self, function: &Function, arguments: &[&str]) -> Result<String> {
        if arguments.len() < function.min_arguments {
            let fault = Fault::TooFewArguments { function: function.name.to_owned(), count: arguments.len() };
            return Err(self.error(fault));
        }
        match function.body {
            Body::Pure(body) => Ok(body(arguments)),
            Body::Eager(body) | Body::Lazy(body) => body(self, arguments),
            Body::Unsupported => Err(self.error(Fault::Unsupported(format!("the function '{}'", function.name)))),
        }
    }
}
