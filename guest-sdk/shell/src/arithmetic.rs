//! Arithmetic on 64-bit integers that wrap, as in `$((…))`. An expression is worked out while it is read.

use bstr::{BString, ByteSlice};

use crate::state::{Options, Shell};
use crate::stop::{Flow, Stop, failure};
use crate::syntax::split_reference;
use crate::sys;

/// The binary operators with their precedence. An operator comes before any shorter operator that is its prefix.
const BINARY_OPERATORS: [(&str, u8); 19] = [
    ("**", 11),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("==", 6),
    ("!=", 6),
    ("&&", 2),
    ("||", 1),
    ("*", 10),
    ("/", 10),
    ("%", 10),
    ("+", 9),
    ("-", 9),
    ("<", 7),
    (">", 7),
    ("&", 5),
    ("^", 4),
    ("|", 3),
];
const ASSIGNING_OPERATORS: [&str; 11] = ["", "+", "-", "*", "/", "%", "<<", ">>", "&", "^", "|"];

struct Evaluator<'a> {
    shell: &'a mut Shell,
    whole: &'a [u8],
    rest: &'a [u8],
    /// Whether the text is parsed without being evaluated, as is the side of a `&&`, `||` or `?:` that is not taken.
    is_skipping: bool,
}

/// A variable or an array element. The subscript is already evaluated, so its side effects happen only once.
struct Place<'a> {
    name: &'a str,
    subscript: Option<BString>,
}

impl Shell {
    pub fn evaluate(&mut self, text: &[u8]) -> Flow<i64> {
        if text.len() <= 18 && text.iter().all(u8::is_ascii_digit) && !matches!(text, [b'0', _, ..]) {
            return Ok(text.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')));
        }
        let mut evaluator = Evaluator { shell: self, whole: text, rest: skip_blanks(text), is_skipping: false };
        if evaluator.rest.is_empty() {
            return Ok(0);
        }
        let value = evaluator.sequence()?;
        match evaluator.rest.first() {
            None => Ok(value),
            Some(b'=') => Err(evaluator.error("attempted assignment to non-variable")),
            Some(byte) if byte.is_ascii_alphanumeric() || b"_():".contains(byte) => {
                Err(evaluator.error("syntax error in expression"))
            }
            Some(_) => Err(evaluator.error("syntax error: invalid arithmetic operator")),
        }
    }
}

impl<'a> Evaluator<'a> {
    fn error(&self, message: &str) -> Stop {
        let (whole, token) = (self.whole.trim_ascii_start().as_bstr(), self.rest.as_bstr());
        failure(format!("{whole}: {message} (error token is \"{token}\")"))
    }

    fn advance(&mut self, length: usize) {
        self.rest = skip_blanks(&self.rest[length..]);
    }

    fn take(&mut self, token: &str) -> bool {
        let is_there = self.rest.starts_with(token.as_bytes());
        if is_there {
            self.advance(token.len());
        }
        is_there
    }

    fn skipping_if(&mut self, skips: bool, read: impl FnOnce(&mut Self) -> Flow<i64>) -> Flow<i64> {
        let was_skipping = self.is_skipping;
        self.is_skipping |= skips;
        let value = read(self);
        self.is_skipping = was_skipping;
        value
    }

    fn sequence(&mut self) -> Flow<i64> {
        let mut value = self.assignment()?;
        while self.take(",") {
            value = self.assignment()?;
        }
        Ok(value)
    }

    fn assignment(&mut self) -> Flow<i64> {
        let Some(operator) = self.assigning_operator() else { return self.conditional() };
        let place = self.place()?;
        self.advance(operator.len() + 1);
        let earlier = if operator.is_empty() { 0 } else { self.read(&place)? };
        let operand_text = self.rest;
        let operand = self.assignment()?;
        let value = if operator.is_empty() { operand } else { self.apply(operator, earlier, operand, operand_text)? };
        self.write(&place, value)
    }

    /// Returns the operator before the `=` (empty for a plain `=`), if an assignment comes next.
    fn assigning_operator(&self) -> Option<&'static str> {
        let after = skip_blanks(split_reference(self.rest)?.2);
        if after.starts_with(b"==") {
            return None;
        }
        let length = after.iter().take(3).position(|byte| *byte == b'=')?;
        ASSIGNING_OPERATORS.into_iter().find(|operator| operator.as_bytes() == &after[..length])
    }

    fn conditional(&mut self) -> Flow<i64> {
        let condition = self.binary(1)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let if_true = self.skipping_if(condition == 0, Self::sequence)?;
        if !self.take(":") {
            return Err(self.error("`:' expected for conditional expression"));
        }
        let if_false = self.skipping_if(condition != 0, Self::conditional)?;
        Ok(if condition == 0 { if_false } else { if_true })
    }

    fn binary(&mut self, lowest_precedence: u8) -> Flow<i64> {
        let mut left = self.unary()?;
        while let Some(&first) = self.rest.first() {
            let is_next = |text: &str| text.as_bytes()[0] == first && self.rest.starts_with(text.as_bytes());
            let found = BINARY_OPERATORS.into_iter().find(|(operator, _)| is_next(operator));
            let Some((operator, precedence)) = found.filter(|(_, found)| *found >= lowest_precedence) else { break };
            self.advance(operator.len());
            let right_text = self.rest;
            let is_decided = (operator == "&&" && left == 0) || (operator == "||" && left != 0);
            let next_precedence = if operator == "**" { precedence } else { precedence + 1 };
            let right = self.skipping_if(is_decided, |this| this.binary(next_precedence))?;
            left = self.apply(operator, left, right, right_text)?;
        }
        Ok(left)
    }

    /// Applies a binary operator. An error for division by 0 quotes `right_text`, the source of the right operand.
    fn apply(&mut self, operator: &str, left: i64, right: i64, right_text: &'a [u8]) -> Flow<i64> {
        Ok(match operator {
            "/" | "%" | "**" if self.is_skipping => 0,
            "/" | "%" if right == 0 => {
                self.rest = right_text;
                return Err(self.error("division by 0"));
            }
            "**" if right < 0 => return Err(self.error("exponent less than 0")),
            "**" => power(left, right),
            "*" => left.wrapping_mul(right),
            "/" => left.wrapping_div(right),
            "%" => left.wrapping_rem(right),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "<" => (left < right).into(),
            ">" => (left > right).into(),
            "<=" => (left <= right).into(),
            ">=" => (left >= right).into(),
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "&" => left & right,
            "^" => left ^ right,
            "|" => left | right,
            "&&" => (left != 0 && right != 0).into(),
            _ => (left != 0 || right != 0).into(),
        })
    }

    fn unary(&mut self) -> Flow<i64> {
        if sys::is_stack_nearly_full() {
            return Err(self.error("expression recursion level exceeded"));
        }
        if let [b'+', b'+', after @ ..] | [b'-', b'-', after @ ..] = self.rest
            && split_reference(skip_blanks(after)).is_some()
        {
            let step = self.step().unwrap_or_default();
            let place = self.place()?;
            let value = self.read(&place)?.wrapping_add(step);
            return self.write(&place, value);
        }
        match self.rest.first() {
            Some(&sign @ (b'!' | b'~' | b'-' | b'+')) => {
                self.advance(1);
                let value = self.unary()?;
                Ok(match sign {
                    b'!' => (value == 0).into(),
                    b'~' => !value,
                    b'-' => value.wrapping_neg(),
                    _ => value,
                })
            }
            Some(b'(') => {
                self.advance(1);
                let value = self.sequence()?;
                if self.take(")") { Ok(value) } else { Err(self.error("missing `)'")) }
            }
            Some(b'0'..=b'9') => self.number(),
            _ => {
                let place = self.place()?;
                let value = self.read(&place)?;
                if let Some(step) = self.step() {
                    self.write(&place, value.wrapping_add(step))?;
                }
                Ok(value)
            }
        }
    }

    /// Reads a `++` or a `--`, and returns 1 or -1.
    fn step(&mut self) -> Option<i64> {
        if self.take("++") { Some(1) } else { self.take("--").then_some(-1) }
    }

    fn number(&mut self) -> Flow<i64> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"#@_".contains(byte)).count();
        let text = &self.rest[..length];
        let (base, digits) = match (text, text.split_once_str("#")) {
            ([b'1'..=b'9', ..], Some((base, digits))) => (base.to_str_lossy().parse().unwrap_or(0), digits),
            ([b'0', b'x' | b'X', digits @ ..], _) => (16, digits),
            ([b'0', ..], _) => (8, text),
            _ => (10, text),
        };
        if !(2..=64).contains(&base) {
            return Err(self.error("invalid arithmetic base"));
        }
        if text.ends_with(b"#") {
            return Err(self.error("invalid integer constant"));
        }
        let mut number: i64 = 0;
        for digit in digits {
            let value = digit_value(*digit, base).ok_or_else(|| self.error("value too great for base"))?;
            number = number.wrapping_mul(base.into()).wrapping_add(value.into());
        }
        self.advance(length);
        Ok(number)
    }

    fn place(&mut self) -> Flow<Place<'a>> {
        let Some((name, subscript, rest)) = split_reference(self.rest) else {
            return Err(self.error("syntax error: operand expected"));
        };
        self.rest = skip_blanks(rest);
        let subscript = match subscript {
            Some(subscript) if !self.is_skipping => subscript,
            _ => return Ok(Place { name, subscript: None }),
        };
        let mut subscript = self.shell.expand_subscript(subscript)?;
        let (array, _) = self.shell.follow(name)?;
        if !self.shell.variables.get(&array).is_some_and(|variable| variable.is_associative()) {
            subscript = self.shell.evaluate(&subscript)?.to_string().into();
        }
        Ok(Place { name, subscript: Some(subscript) })
    }

    /// Returns a variable's value, which is itself evaluated as an expression.
    fn read(&mut self, place: &Place<'_>) -> Flow<i64> {
        if self.is_skipping {
            return Ok(0);
        }
        match self.shell.value(place.name, place.subscript.as_ref().map(|text| text.as_slice()))? {
            Some(text) => self.shell.evaluate(&text),
            None if self.shell.options.contains(Options::NOUNSET)
                && !self.shell.variables.get(place.name).is_some_and(|variable| variable.is_set) =>
            {
                Err(self.shell.fatal(format!("{}: unbound variable", place.name)))
            }
            None => Ok(0),
        }
    }

    fn write(&mut self, place: &Place<'_>, value: i64) -> Flow<i64> {
        if !self.is_skipping {
            let subscript = place.subscript.as_ref().map(|text| text.as_slice());
            self.shell.assign(place.name, subscript, value.to_string().into(), false)?;
        }
        Ok(value)
    }
}

/// Skips blanks, but not a carriage return. So a number from a file with CRLF line ends is an error, as in bash.
fn skip_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n')).count()..]
}

fn digit_value(digit: u8, base: u8) -> Option<u8> {
    let value = match digit {
        b'0'..=b'9' => digit - b'0',
        b'a'..=b'z' => digit - b'a' + 10,
        b'A'..=b'Z' => digit - b'A' + if base > 36 { 36 } else { 10 },
        b'@' => 62,
        b'_' => 63,
        _ => return None,
    };
    (value < base).then_some(value)
}

fn power(mut base: i64, mut exponent: i64) -> i64 {
    let mut result: i64 = 1;
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = result.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent /= 2;
    }
    result
}
