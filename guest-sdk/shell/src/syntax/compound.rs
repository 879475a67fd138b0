//! Parses compound commands, which contain other commands.

use super::parser::{Parsed, Parser};
use super::*;

impl Parser {
    /// Reads a compound command with its redirections. If no such command comes next, nothing is read.
    pub(super) fn compound_command(&mut self) -> Parsed<Option<Command>> {
        self.skip_blanks();
        let line = self.line();
        let Some(kind) = self.compound_kind()? else { return Ok(None) };
        let mut redirects = Vec::new();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        Ok(Some(Command { kind, redirects, line }))
    }

    fn compound_kind(&mut self) -> Parsed<Option<CommandKind>> {
        let kind = if let Some(expression) = self.double_parentheses()? {
            CommandKind::Arithmetic(expression)
        } else if self.take("(") {
            let body = self.list()?;
            self.expect(")")?;
            CommandKind::Subshell(body)
        } else if self.take_keyword("{") {
            CommandKind::Group(self.list_until("}")?)
        } else if self.take_keyword("if") {
            self.if_command()?
        } else if self.take_keyword("while") {
            CommandKind::While { condition: self.list_until("do")?, body: self.list_until("done")?, is_until: false }
        } else if self.take_keyword("until") {
            CommandKind::While { condition: self.list_until("do")?, body: self.list_until("done")?, is_until: true }
        } else if self.take_keyword("for") {
            self.skip_blanks();
            if self.take("((") { self.arithmetic_for()? } else { CommandKind::For(self.for_each()?) }
        } else if self.take_keyword("select") {
            CommandKind::Select(self.for_each()?)
        } else if self.take_keyword("case") {
            self.case_command()?
        } else if self.take_keyword("[[") {
            CommandKind::Conditional(self.conditional()?)
        } else {
            return Ok(None);
        };
        Ok(Some(kind))
    }

    fn list_until(&mut self, closer: &str) -> Parsed<List> {
        let list = self.list()?;
        self.expect_keyword(closer)?;
        Ok(list)
    }

    fn if_command(&mut self) -> Parsed<CommandKind> {
        let mut branches = vec![(self.list_until("then")?, self.list()?)];
        while self.take_keyword("elif") {
            branches.push((self.list_until("then")?, self.list()?));
        }
        let otherwise = if self.take_keyword("else") { Some(self.list()?) } else { None };
        self.expect_keyword("fi")?;
        Ok(CommandKind::If { branches, otherwise })
    }

    fn for_each(&mut self) -> Parsed<ForEach> {
        let name = self.word()?.source;
        self.skip_newlines();
        let mut words = None;
        if self.take_keyword("in") {
            let words = words.insert(Vec::new());
            while self.is_at_word() {
                words.push(self.word()?);
            }
        }
        Ok(ForEach { name, words, body: self.loop_body()? })
    }

    fn arithmetic_for(&mut self) -> Parsed<CommandKind> {
        let start = self.expression(b';')?;
        self.expect(";")?;
        let condition = self.expression(b';')?;
        self.expect(";")?;
        let step = self.expression(b')')?;
        self.expect("))")?;
        Ok(CommandKind::ArithmeticFor { start, condition, step, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Parsed<List> {
        self.skip_blanks();
        self.take(";");
        self.skip_newlines();
        if self.take_keyword("{") {
            return self.list_until("}");
        }
        self.expect_keyword("do")?;
        self.list_until("done")
    }

    fn case_command(&mut self) -> Parsed<CommandKind> {
        let subject = self.word()?;
        self.skip_newlines();
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_newlines();
            if self.take_keyword("esac") {
                return Ok(CommandKind::Case { subject, arms });
            }
            arms.push(self.case_arm()?);
        }
    }

    fn case_arm(&mut self) -> Parsed<CaseArm> {
        self.take("(");
        let mut patterns = vec![self.word()?];
        self.skip_blanks();
        while self.take("|") {
            patterns.push(self.word()?);
            self.skip_blanks();
        }
        self.expect(")")?;
        let body = self.optional_list()?;
        let end = if self.take(";;&") {
            CaseEnd::TryNext
        } else if self.take(";&") {
            CaseEnd::RunNext
        } else if self.take(";;") || self.next_token() == b"esac" {
            CaseEnd::Stop
        } else {
            return Err(self.unexpected());
        };
        Ok(CaseArm { patterns, body, end })
    }
}
