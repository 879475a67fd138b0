//! Lists, pipelines and simple commands.

use std::rc::Rc;

use bstr::BString;

use super::parser::{Parsed, Parser, ends_word};
use super::*;

/// Words that end a list.
const CLOSERS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];
/// Commands whose arguments may be assignments.
const DECLARERS: [&str; 6] = ["declare", "typeset", "local", "export", "readonly", "alias"];

impl Parser {
    /// Reads commands up to the end of the next line that completes a command. Returns `None` at the end of the text.
    pub fn next_line(&mut self) -> Parsed<Option<List>> {
        self.skip_newlines();
        if self.peek().is_none() {
            return Ok(None);
        }
        let mut list = Vec::new();
        loop {
            let (and_or, is_separated) = self.list_item()?;
            list.push(and_or);
            if self.take_newline() {
                return Ok(Some(list));
            }
            if self.peek().is_none() {
                self.read_documents();
                return Ok(Some(list));
            }
            if !is_separated {
                return Err(self.unexpected());
            }
        }
    }

    /// Reads the commands up to a closing word or bracket. The list may be empty.
    pub(super) fn optional_list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        loop {
            self.skip_newlines();
            if self.is_at_end_of_list() {
                return Ok(list);
            }
            let (and_or, is_separated) = self.list_item()?;
            list.push(and_or);
            if !is_separated && self.peek() != Some(b'\n') {
                return Ok(list);
            }
        }
    }

    pub(super) fn list(&mut self) -> Parsed<List> {
        let list = self.optional_list()?;
        if list.is_empty() { Err(self.unexpected()) } else { Ok(list) }
    }

    fn is_at_end_of_list(&mut self) -> bool {
        let token = self.next_token();
        CLOSERS.iter().any(|closer| token == closer.as_bytes())
            || matches!(self.peek(), None | Some(b')'))
            || self.is_at_end_of_arm()
    }

    fn is_at_end_of_arm(&mut self) -> bool {
        self.is_at(";;") || self.is_at(";&")
    }

    /// Reads pipelines joined by `&&` and `||`, and also returns whether a `;` or a `&` followed.
    fn list_item(&mut self) -> Parsed<(AndOr, bool)> {
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        while let Some(connector) = self.connector() {
            self.skip_newlines();
            rest.push((connector, self.pipeline()?));
        }
        let in_background = self.take("&");
        let is_separated = in_background || (!self.is_at_end_of_arm() && self.take(";"));
        Ok((AndOr { first, rest, in_background }, is_separated))
    }

    pub(super) fn connector(&mut self) -> Option<Connector> {
        self.skip_blanks();
        if self.take("&&") {
            return Some(Connector::And);
        }
        self.take("||").then_some(Connector::Or)
    }

    fn pipeline(&mut self) -> Parsed<Pipeline> {
        let mut pipeline = Pipeline { commands: Vec::new(), is_negated: false, timing: None };
        let mut may_be_empty = false;
        loop {
            may_be_empty |= self.expand_aliases();
            if !self.is_at_negated_glob() && self.take_keyword("!") {
                pipeline.is_negated = !pipeline.is_negated;
            } else if self.take_keyword("time") {
                pipeline.timing = Some(if self.take_keyword("-p") { Timing::Portable } else { Timing::Default });
                self.take_keyword("--");
            } else {
                break;
            }
            may_be_empty = true;
        }
        if may_be_empty && matches!(self.peek(), None | Some(b'\n' | b';')) {
            return Ok(pipeline);
        }
        loop {
            let mut command = self.command()?;
            self.skip_blanks();
            let goes_on = !self.is_at("||") && self.take("|");
            if goes_on && self.take("&") {
                command.redirects.push(Redirect::stderr_to_stdout());
            }
            pipeline.commands.push(command);
            if !goes_on {
                return Ok(pipeline);
            }
            self.skip_newlines();
            self.expand_aliases();
        }
    }

    pub(super) fn command(&mut self) -> Parsed<Command> {
        self.check_depth()?;
        if let Some(command) = self.compound_command()? {
            return Ok(command);
        }
        let line = self.line();
        let kind = if self.take_keyword("function") {
            let name = self.word()?.source;
            self.skip_blanks();
            let start = self.position;
            if !(self.take("(") && self.expect(")").is_ok()) {
                self.position = start;
            }
            self.function(name)?
        } else if self.take_keyword("coproc") {
            self.coprocess()?
        } else if self.is_at_end_of_list() || matches!(self.next_token(), b"in" | b"]]") {
            return Err(self.unexpected());
        } else {
            return self.simple_command(line);
        };
        Ok(Command { kind, redirects: Vec::new(), line })
    }

    fn function(&mut self, name: BString) -> Parsed<CommandKind> {
        self.skip_newlines();
        match self.compound_command()? {
            Some(body) => Ok(CommandKind::Function { name, body: Rc::new(body) }),
            None => Err(self.unexpected()),
        }
    }

    /// Reads what follows `coproc`. The first word is the coprocess's name only if a compound command follows it.
    fn coprocess(&mut self) -> Parsed<CommandKind> {
        let token = self.next_token();
        let name = as_name(token).filter(|name| !KEYWORDS.contains(name)).map(String::from);
        let start = self.position;
        if let Some(name) = name {
            self.position += name.len();
            if let Some(body) = self.compound_command()? {
                return Ok(CommandKind::Coprocess { name, body: Box::new(body) });
            }
            self.position = start;
        }
        Ok(CommandKind::Coprocess { name: "COPROC".into(), body: Box::new(self.command()?) })
    }

    fn simple_command(&mut self, line: u32) -> Parsed<Command> {
        let mut simple = Simple { assignments: Vec::new(), arguments: Vec::new() };
        let mut redirects = Vec::new();
        loop {
            self.skip_blanks();
            let position = self.position;
            if self.alias_chain.take_if(|end| *end <= position).is_some() || simple.arguments.is_empty() {
                self.expand_aliases();
            }
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if !self.is_at_word() {
                break;
            } else if simple.arguments.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                simple.assignments.push(assignment);
            } else {
                let argument = self.argument(simple.arguments.first())?;
                simple.arguments.push(argument);
            }
        }
        let has_only_words = simple.assignments.is_empty() && redirects.is_empty();
        let kind = match &simple.arguments[..] {
            [] if has_only_words => return Err(self.unexpected()),
            [Argument::Word(name)] if has_only_words && self.take("(") => {
                self.expect(")")?;
                self.function(name.source.clone())?
            }
            _ => CommandKind::Simple(simple),
        };
        Ok(Command { kind, redirects, line })
    }

    fn argument(&mut self, first: Option<&Argument>) -> Parsed<Argument> {
        let command = match first {
            Some(Argument::Word(word)) => word.as_literal().unwrap_or_default(),
            _ => b"",
        };
        if DECLARERS.iter().any(|declarer| command == declarer.as_bytes())
            && let Some(assignment) = self.assignment()?
        {
            return Ok(Argument::Assignment(assignment));
        }
        // The arguments of `eval` and `let` may have the form `name=(…)`.
        if matches!(command, b"eval" | b"let") {
            return self.word_with_groups_after(b"=").map(Argument::Word);
        }
        self.word().map(Argument::Word)
    }

    /// Returns whether a glob `!(…)` comes next. Without extended globs, `!(…)` is a negated subshell or test.
    pub(super) fn is_at_negated_glob(&mut self) -> bool {
        self.skip_blanks();
        self.dialect.has_extended_globs && self.is_at("!(")
    }

    pub(super) fn is_at_word(&mut self) -> bool {
        self.skip_blanks();
        self.peek().is_some_and(|byte| !ends_word(byte)) || self.is_at_process_substitution()
    }
}
