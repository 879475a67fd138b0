//! Parses POSIX's regular expressions, with GNU's extensions and messages.

use super::bracket::{Bracket, Dialect};
use super::tree::{Anchor, Node};
use super::{Options, Syntax};
use crate::error::{Error, Result, bail};
use crate::text::{Unit, number, take_prefix, take_unit, units};

const MAX_REPETITIONS: u64 = 32767;
const MAX_DEPTH: usize = 200;

/// Parses one pattern. `groups` counts the groups of all patterns so far, since they end up in one expression.
pub fn parse(pattern: &[u8], options: &Options, groups: &mut usize) -> Result<Node> {
    if options.syntax == Syntax::Fixed {
        return Ok(Node::Sequence(units(pattern).map(Node::Literal).collect()));
    }
    let mut parser = Parser { rest: pattern, options, earlier_groups: *groups, groups: 0, open_groups: Vec::new() };
    let node = parser.alternatives()?;
    *groups += parser.groups;
    Ok(node)
}

struct Parser<'a> {
    rest: &'a [u8],
    options: &'a Options,
    earlier_groups: usize,
    groups: usize,
    open_groups: Vec<usize>,
}

impl Parser<'_> {
    fn is_extended(&self) -> bool {
        self.options.syntax == Syntax::Extended
    }

    /// Returns the length of `operator` if it comes next. The syntax decides which operators need a backslash.
    fn operator_length(&self, operator: u8) -> Option<usize> {
        let needs_backslash = match self.options.syntax {
            Syntax::Extended => false,
            Syntax::Emacs if operator == b'{' => return None,
            Syntax::Emacs => !b"*+?".contains(&operator),
            _ => operator != b'*',
        };
        let spelling: &[u8] = if needs_backslash { &[b'\\', operator] } else { &[operator] };
        self.rest.starts_with(spelling).then_some(spelling.len())
    }

    fn take_operator(&mut self, operator: u8) -> bool {
        let Some(length) = self.operator_length(operator) else { return false };
        self.rest = &self.rest[length..];
        true
    }

    fn is_at_end_of_sequence(&self) -> bool {
        let closes_group = !self.open_groups.is_empty() && self.operator_length(b')').is_some();
        self.rest.is_empty() || closes_group || self.operator_length(b'|').is_some()
    }

    fn alternatives(&mut self) -> Result<Node> {
        let mut alternatives = vec![self.sequence()?];
        while self.take_operator(b'|') {
            alternatives.push(self.sequence()?);
        }
        Ok(Node::any_of(alternatives))
    }

    fn sequence(&mut self) -> Result<Node> {
        let mut nodes = Vec::new();
        while !self.is_at_end_of_sequence() {
            let has_operand = !matches!(nodes.last(), None | Some(Node::Anchor(_)));
            if !has_operand && self.options.is_strict && self.is_misplaced_repetition() {
                bail!("Invalid preceding regular expression");
            }
            // In basic syntax, a repetition of nothing is literal text.
            if (has_operand || self.is_extended())
                && let Some((min, max)) = self.repetition()?
            {
                let operand = nodes.pop();
                nodes.extend(operand.map(|node| Node::Repeat { node: Box::new(node), min, max }));
            } else {
                nodes.push(self.atom(nodes.is_empty())?);
            }
        }
        Ok(Node::Sequence(nodes))
    }

    fn is_misplaced_repetition(&self) -> bool {
        let operators: &[u8] = if self.is_extended() { b"*+?{" } else { b"{" };
        operators.iter().any(|&operator| self.operator_length(operator).is_some())
    }

    fn repetition(&mut self) -> Result<Option<(u64, Option<u64>)>> {
        for (operator, bounds) in [(b'*', (0, None)), (b'+', (1, None)), (b'?', (0, Some(1)))] {
            if self.take_operator(operator) {
                return Ok(Some(bounds));
            }
        }
        let before = self.rest;
        if !self.take_operator(b'{') {
            return Ok(None);
        }
        let min = self.count();
        let has_comma = take_prefix(&mut self.rest, ",");
        let max = if has_comma { self.count() } else { min };
        let is_closed = self.take_operator(b'}');
        if !is_closed && self.is_extended() && !self.options.is_strict {
            self.rest = before;
            return Ok(None);
        }
        if !is_closed && !self.rest.contains(&b'}') {
            bail!("Unmatched \\{{");
        }
        if !is_closed || (min.is_none() && !has_comma) || (max.is_some() && min > max) {
            bail!("Invalid content of \\{{\\}}");
        }
        if min.max(max) > Some(MAX_REPETITIONS) {
            bail!("Regular expression too big");
        }
        Ok(Some((min.unwrap_or(0), max)))
    }

    fn count(&mut self) -> Option<u64> {
        let (digits, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        self.rest = rest;
        if digits.is_empty() { None } else { Some(number(digits).unwrap_or(u64::MAX)) }
    }

    fn atom(&mut self, is_first: bool) -> Result<Node> {
        if self.take_operator(b'(') {
            return self.group();
        }
        if self.operator_length(b')').is_some() && (self.options.is_strict || !self.is_extended()) {
            bail!("Unmatched ) or \\)");
        }
        Ok(match take_unit(&mut self.rest).expect("the sequence has not ended") {
            Unit::Char('.') => Node::Any,
            Unit::Char('^') if is_first || self.is_extended() => Node::Anchor(Anchor::LineStart),
            Unit::Char('$') if self.is_at_end_of_sequence() || self.is_extended() => Node::Anchor(Anchor::LineEnd),
            Unit::Char('[') => {
                if matches!(self.rest, b"" | b"^") {
                    bail!("Invalid regular expression");
                }
                let dialect = if self.options.syntax == Syntax::Emacs { Dialect::Emacs } else { Dialect::Posix };
                let (bracket, rest) = Bracket::parse(self.rest, dialect)?;
                self.rest = rest;
                Node::Bracket(bracket)
            }
            Unit::Char('\\') => self.escape()?,
            unit => Node::Literal(unit),
        })
    }

    fn group(&mut self) -> Result<Node> {
        if self.open_groups.len() == MAX_DEPTH {
            bail!("Regular expression too big");
        }
        self.groups += 1;
        self.open_groups.push(self.groups);
        let inner = self.alternatives()?;
        self.open_groups.pop();
        if !self.take_operator(b')') {
            bail!("Unmatched ( or \\(");
        }
        Ok(Node::Group(Box::new(inner)))
    }

    fn escape(&mut self) -> Result<Node> {
        Ok(match take_unit(&mut self.rest).ok_or_else(|| Error::new("Trailing backslash"))? {
            Unit::Char(digit @ '1'..='9') => {
                let group = digit as usize - '0' as usize;
                if group > self.groups || self.open_groups.contains(&group) {
                    bail!("Invalid back reference");
                }
                Node::BackReference(self.earlier_groups + group)
            }
            Unit::Char(letter @ ('w' | 'W' | 's' | 'S')) => Node::Bracket(Bracket::shorthand(letter)),
            Unit::Char('b') => Node::Anchor(Anchor::WordBoundary),
            Unit::Char('B') => Node::Anchor(Anchor::NoWordBoundary),
            Unit::Char('<') => Node::Anchor(Anchor::WordStart),
            Unit::Char('>') => Node::Anchor(Anchor::WordEnd),
            Unit::Char('`') => Node::Anchor(Anchor::TextStart),
            Unit::Char('\'') => Node::Anchor(Anchor::TextEnd),
            unit => Node::Literal(unit),
        })
    }
}
