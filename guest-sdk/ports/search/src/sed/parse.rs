//! Parses a script.

use super::escapes::{Context, decode};
use super::scanner::{Scanner, Source};
use super::script::{Action, Address, Command, Condition, Pattern, Script};
use super::substitute::{Replacement, Substitution};
use super::{FATAL, Options};
use crate::error::{Error, Result, bail};
use crate::regex::{self, Regex, Syntax};
use crate::text::{is_utf8_locale, lossy, units};

pub fn parse(source: &Source, options: &Options) -> Result<Script> {
    let mut parser = Parser {
        scanner: Scanner::new(source),
        options,
        script: Script::default(),
        open_blocks: Vec::new(),
        labels: Vec::new(),
        branches: Vec::new(),
    };
    parser.commands().map_err(|error| source.locate(error, parser.scanner.position))?;
    if !parser.open_blocks.is_empty() {
        return Err(source.locate(Error::new("unmatched `{'"), 0));
    }
    let mut script = parser.script;
    for (index, name) in parser.branches {
        let destination = match parser.labels.iter().rfind(|(label, _)| *label == name) {
            Some((_, destination)) => *destination,
            None if name.is_empty() => script.commands.len(),
            None => {
                let message = format!("can't find label for jump to `{}'", lossy(name));
                return Err(Error::new(message).with_exit_code(FATAL));
            }
        };
        if let Action::Branch { target, .. } = &mut script.commands[index].action {
            *target = destination;
        }
    }
    Ok(script)
}

/// A script's parser. It records blocks, labels and branches by the index of a command.
struct Parser<'a> {
    scanner: Scanner<'a>,
    options: &'a Options,
    script: Script,
    open_blocks: Vec<usize>,
    labels: Vec<(&'a [u8], usize)>,
    branches: Vec<(usize, &'a [u8])>,
}

impl Parser<'_> {
    fn commands(&mut self) -> Result<()> {
        loop {
            self.scanner.take_while(|byte| byte.is_ascii_whitespace() || byte == b';');
            if self.scanner.peek().is_none() {
                return Ok(());
            }
            self.command()?;
        }
    }

    fn command(&mut self) -> Result<()> {
        let mut first = self.address()?;
        let mut last = None;
        if matches!(first, Some(Address::Following(_) | Address::NextMultiple(_))) {
            bail!("invalid usage of +N or ~N as first address");
        }
        if first.is_some() && self.scanner.skip_blanks().take(b',') {
            self.scanner.skip_blanks();
            last = self.address()?;
            if last.is_none() {
                self.scanner.next_in_line();
                bail!("unexpected `,'");
            }
        }
        let is_negated = self.scanner.skip_blanks().take(b'!');
        let letter = self.scanner.skip_blanks().next_in_line();
        let is_at_zero = matches!(first, Some(Address::Line(0)));
        let inserts_file = is_at_zero && last.is_none() && letter == Some(b'r');
        if is_at_zero && !inserts_file && !matches!(last, Some(Address::Matching(_))) {
            bail!("invalid usage of line address 0");
        }
        let action = match letter.ok_or_else(|| Error::new("missing command"))? {
            b'#' if first.is_some() => bail!("comments don't accept any addresses"),
            b':' if first.is_some() => bail!(": doesn't want any addresses"),
            b'}' if self.open_blocks.is_empty() => bail!("unexpected `}}'"),
            b'}' if first.is_some() => bail!("`}}' doesn't want any addresses"),
            b'q' | b'Q' if last.is_some() => bail!("command only uses one address"),
            b'!' => bail!("multiple `!'s"),
            letter @ (b'#' | b':' | b'}' | b'v') => return self.directive(letter),
            b'r' if inserts_file => {
                first = Some(Address::Line(1));
                Action::InsertFile(self.file_name()?)
            }
            letter => self.action(letter)?,
        };
        self.script.commands.push(Command { first, last, is_negated, action });
        Ok(())
    }

    /// Parses a command that leaves nothing to run: a comment, a label, `v` or `}`.
    fn directive(&mut self, letter: u8) -> Result<()> {
        let here = self.script.commands.len();
        match letter {
            b'#' => drop(self.scanner.rest_of_line()),
            b':' => match self.scanner.label() {
                b"" => bail!("\":\" lacks a label"),
                label => self.labels.push((label, here)),
            },
            b'v' if self.scanner.label() > &b"4.9"[..] => bail!("expected newer version of sed"),
            b'v' => {}
            _ => {
                let start = self.open_blocks.pop().expect("a block is open");
                self.script.commands[start].action = Action::Block { end: here };
                self.scanner.end_command()?;
            }
        }
        Ok(())
    }

    fn action(&mut self, letter: u8) -> Result<Action> {
        let here = self.script.commands.len();
        Ok(match letter {
            b'{' => {
                self.open_blocks.push(here);
                Action::Block { end: here }
            }
            b'b' | b't' | b'T' => {
                self.branches.push((here, self.scanner.label()));
                let condition = match letter {
                    b'b' => Condition::Always,
                    b't' => Condition::Replaced,
                    _ => Condition::NotReplaced,
                };
                Action::Branch { condition, target: here }
            }
            b'a' => Action::Append(self.text()?),
            b'i' => Action::Insert(self.text()?),
            b'c' => Action::Change(self.text()?),
            b'e' => {
                self.check_sandbox()?;
                let is_bare = matches!(self.scanner.skip_blanks().peek(), None | Some(b'\n'));
                Action::Execute(if is_bare { Vec::new() } else { self.text()? })
            }
            b'r' => Action::AppendFile(self.file_name()?),
            b'R' => {
                let name = self.file_name()?;
                Action::AppendLineOf { file: index_of(name, &mut self.script.input_files) }
            }
            b'w' => Action::Write { file: self.output_file()? },
            b'W' => Action::WriteFirstLine { file: self.output_file()? },
            b'l' | b'q' | b'Q' => {
                let number = self.scanner.skip_blanks().number();
                self.scanner.end_command()?;
                match letter {
                    b'l' => Action::List { width: number.map(|width| width as usize) },
                    _ => Action::Quit { code: number.unwrap_or(0) as u8, prints: letter == b'q' },
                }
            }
            b's' => Action::Substitute(self.substitution()?),
            b'y' => {
                let (from, to) = self.two_parts(false)?.ok_or_else(|| Error::new("unterminated `y' command"))?;
                let (from, to) = (decode(&from, Context::Text)?, decode(&to, Context::Text)?);
                if units(&from).count() != units(&to).count() {
                    bail!("strings for `y' command are different lengths");
                }
                self.scanner.end_command()?;
                Action::Transliterate(units(&from).zip(units(&to)).collect())
            }
            _ if b"=dDFgGhHnNpPxz".contains(&letter) => {
                self.scanner.end_command()?;
                Action::Simple(letter)
            }
            _ => bail!("unknown command: `{}'", lossy(&[letter])),
        })
    }

    fn address(&mut self) -> Result<Option<Address>> {
        if let Some(first) = self.scanner.number() {
            let has_step = self.scanner.skip_blanks().take(b'~');
            let step = if has_step { self.scanner.skip_blanks().number().unwrap_or(0) } else { 0 };
            return Ok(Some(if step == 0 { Address::Line(first) } else { Address::Every { first, step } }));
        }
        let Some(kind @ (b'$' | b'+' | b'~' | b'/' | b'\\')) = self.scanner.peek() else { return Ok(None) };
        self.scanner.next();
        Ok(Some(match kind {
            b'$' => Address::LastLine,
            b'+' => Address::Following(self.scanner.skip_blanks().number().unwrap_or(0)),
            b'~' => Address::NextMultiple(self.scanner.skip_blanks().number().unwrap_or(0)),
            _ => {
                let delimiter = if kind == b'/' { Some(kind) } else { self.delimiter()? };
                let text = delimiter.and_then(|delimiter| self.scanner.delimited(delimiter, true));
                let text = text.ok_or_else(|| Error::new("unterminated address regex"))?;
                let flags = self.scanner.take_while(|byte| b"IM \t".contains(&byte));
                Address::Matching(self.pattern(&text, flags.contains(&b'I'), flags.contains(&b'M'))?)
            }
        }))
    }

    fn delimiter(&mut self) -> Result<Option<u8>> {
        match self.scanner.next_in_line() {
            Some(0x80..) if is_utf8_locale() => bail!("delimiter character is not a single-byte character"),
            delimiter => Ok(delimiter),
        }
    }

    /// Reads the two operands of `s` or `y`. Returns `None` if a delimiter is missing.
    fn two_parts(&mut self, starts_with_regex: bool) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let Some(delimiter) = self.delimiter()? else { return Ok(None) };
        let Some(first) = self.scanner.delimited(delimiter, starts_with_regex) else { return Ok(None) };
        Ok(self.scanner.delimited(delimiter, false).map(|second| (first, second)))
    }

    fn pattern(&self, text: &[u8], ignore_case: bool, is_multiline: bool) -> Result<Pattern> {
        if text.is_empty() {
            if ignore_case || is_multiline {
                bail!("cannot specify modifiers on empty regexp");
            }
            return Ok(None);
        }
        let options = regex::Options {
            syntax: if self.options.extended { Syntax::Extended } else { Syntax::Basic },
            ignore_case,
            line_separator: is_multiline.then_some(self.options.terminator),
            is_strict: true,
            ..regex::Options::default()
        };
        Ok(Some(Box::new(Regex::new(&[&decode(text, Context::Regex)?], options)?)))
    }

    fn substitution(&mut self) -> Result<Substitution> {
        let (pattern, replacement) = self.two_parts(true)?.ok_or_else(|| Error::new("unterminated `s' command"))?;
        let replacement = Replacement::parse(&decode(&replacement, Context::Replacement)?);
        let mut command = Substitution { replacement, ..Substitution::default() };
        let (mut ignore_case, mut is_multiline) = (false, false);
        while !self.scanner.is_at_end_of_command() {
            if let Some(number) = self.scanner.number() {
                if command.occurrence.replace(number).is_some() {
                    bail!("multiple number options to `s' command");
                } else if number == 0 {
                    bail!("number option to `s' command may not be zero");
                }
                continue;
            }
            match self.scanner.next() {
                Some(b'i' | b'I') => ignore_case = true,
                Some(b'm' | b'M') => is_multiline = true,
                Some(b'g') if command.is_global => bail!("multiple `g' options to `s' command"),
                Some(b'g') => command.is_global = true,
                Some(b'p') if command.prints => bail!("multiple `p' options to `s' command"),
                Some(b'p') => command.prints = true,
                Some(b'e') => {
                    self.check_sandbox()?;
                    command.executes = true;
                    command.prints_command |= std::mem::take(&mut command.prints);
                }
                Some(b'w') => command.file = Some(self.output_file()?),
                Some(b'\r') if matches!(self.scanner.peek(), Some(b'\n')) => {}
                _ => bail!("unknown option to `s'"),
            }
        }
        command.pattern = self.pattern(&pattern, ignore_case, is_multiline)?;
        let group = command.replacement.last_group;
        if command.pattern.as_ref().is_some_and(|regex| group > regex.group_count()) {
            bail!("invalid reference \\{group} on `s' command's RHS");
        }
        Ok(command)
    }

    fn text(&mut self) -> Result<Vec<u8>> {
        if self.scanner.skip_blanks().peek().is_none() {
            bail!("expected \\ after `a', `c' or `i'");
        }
        decode(&self.scanner.text(), Context::Text)
    }

    fn check_sandbox(&self) -> Result<()> {
        if self.options.sandbox {
            bail!("e/r/w commands disabled in sandbox mode");
        }
        Ok(())
    }

    fn file_name(&mut self) -> Result<String> {
        self.check_sandbox()?;
        match self.scanner.skip_blanks().rest_of_line() {
            b"" => bail!("missing filename in r/R/w/W commands"),
            name => Ok(lossy(name).into()),
        }
    }

    fn output_file(&mut self) -> Result<usize> {
        Ok(index_of(self.file_name()?, &mut self.script.output_files))
    }
}

/// Returns the index of `name` in `names`, after adding the name if it is new.
fn index_of(name: String, names: &mut Vec<String>) -> usize {
    names.iter().position(|known| *known == name).unwrap_or_else(|| {
        names.push(name);
        names.len() - 1
    })
}
