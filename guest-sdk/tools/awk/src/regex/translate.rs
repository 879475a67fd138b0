//! Rewrites a pattern of awk in the syntax of `regex-automata`.

use std::fmt::Write;

use crate::escape::escaped_byte;

/// The last character that is tested for membership of a class. Later planes of Unicode have no letters.
const LAST_CLASSIFIED: char = '\u{3ffff}';

struct Translator<'a> {
    rest: &'a [u8],
    is_utf8: bool,
    output: String,
}

pub fn translate(source: &[u8], is_utf8: bool) -> Result<String, &'static str> {
    let mut translator = Translator { rest: source, is_utf8, output: String::new() };
    translator.pattern()?;
    Ok(translator.output)
}

/// Returns the length of the bracket expression that `text` begins with, or `None` if it is never closed.
pub fn bracket_length(text: &[u8]) -> Option<usize> {
    let mut end = 1 + usize::from(text.get(1) == Some(&b'^'));
    end += usize::from(text.get(end) == Some(&b']'));
    loop {
        end += match text.get(end..)? {
            [b']', ..] => return Some(end + 1),
            [b'\\', ..] => 2,
            rest => class_name(rest).map_or(1, |name| name.len() + 4),
        };
    }
}

/// Returns the name of the class that `text` begins with: `alpha` for `[:alpha:]`.
fn class_name(text: &[u8]) -> Option<&str> {
    let rest = text.strip_prefix(b"[:")?;
    let (name, after) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
    if after.starts_with(b":]") { str::from_utf8(name).ok() } else { None }
}

/// Returns the bounds of the interval that `text` begins with: `2,3` for `{2,3}`.
fn interval(text: &[u8]) -> Option<&str> {
    let rest = text.strip_prefix(b"{")?;
    let (bounds, after) = rest.split_at(rest.iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b',').count());
    if after.starts_with(b"}") && !bounds.is_empty() { str::from_utf8(bounds).ok() } else { None }
}

impl Translator<'_> {
    fn pattern(&mut self) -> Result<(), &'static str> {
        let mut open_groups = Vec::new();
        // The offset in the output of the atom that a `*` would repeat. With no such atom, `*` is a literal.
        let mut atom_start = None;
        let mut follows_repetition = false;
        while let Some(&byte) = self.rest.first() {
            if let Some(start) = atom_start
                && let Some(repetition) = self.repetition()
            {
                // Without a group, the `?` of `a+?` would ask for the shortest match.
                if follows_repetition {
                    self.output.insert_str(start, "(?:");
                    self.output.push(')');
                }
                self.output += &repetition;
                follows_repetition = true;
                continue;
            }
            follows_repetition = false;
            atom_start = Some(self.output.len());
            match byte {
                b'(' => open_groups.extend(atom_start.take()),
                b')' if !open_groups.is_empty() => atom_start = open_groups.pop(),
                b'|' | b'^' => atom_start = None,
                b'.' | b'$' => {}
                _ => {
                    self.atom()?;
                    continue;
                }
            }
            self.output.push(byte as char);
            self.rest = &self.rest[1..];
        }
        if open_groups.is_empty() { Ok(()) } else { Err("unbalanced (") }
    }

    fn repetition(&mut self) -> Option<String> {
        let (repetition, length) = match self.rest[0] {
            byte @ (b'*' | b'+' | b'?') => ((byte as char).to_string(), 1),
            _ => {
                let bounds = interval(self.rest)?;
                let least = if bounds.starts_with(',') { "0" } else { "" };
                (format!("{{{least}{bounds}}}"), bounds.len() + 2)
            }
        };
        self.rest = &self.rest[length..];
        Some(repetition)
    }

    fn atom(&mut self) -> Result<(), &'static str> {
        match *self.rest {
            [b'[', ..] => return self.bracket(),
            [b'\\', b'y', ..] => self.output += r"\b",
            [b'\\', b'B', ..] => self.output += r"\B",
            [b'\\', b'<', ..] => self.output += r"\<",
            [b'\\', b'>', ..] => self.output += r"\>",
            [b'\\', b'`', ..] => self.output += "^",
            [b'\\', b'\'', ..] => self.output += "$",
            [b'\\', letter @ (b's' | b'S' | b'w' | b'W'), ..] => {
                self.output += if letter.is_ascii_uppercase() { "[^" } else { "[" };
                self.class(if letter.eq_ignore_ascii_case(&b's') { "space" } else { "word" })?;
                self.output += "]";
            }
            [b'\\', b'\n', ..] => {}
            _ => return self.literal(),
        }
        self.rest = &self.rest[2..];
        Ok(())
    }

    fn literal(&mut self) -> Result<(), &'static str> {
        let character = self.character()?;
        if character.len() == 1 || self.is_utf8 {
            self.write_character(&character);
        } else {
            self.output += "(?:";
            self.write_character(&character);
            self.output += ")";
        }
        Ok(())
    }

    /// The bytes of the next character, which may be written with escapes.
    fn character(&mut self) -> Result<Vec<u8>, &'static str> {
        let mut bytes = vec![self.byte()];
        let length = bytes[0].leading_ones() as usize;
        while bytes.len() < length && !self.rest.is_empty() {
            let before = self.rest;
            let byte = self.byte();
            if byte.leading_ones() != 1 {
                self.rest = before;
                break;
            }
            bytes.push(byte);
        }
        if self.is_utf8 && str::from_utf8(&bytes).is_err() { Err("invalid UTF-8") } else { Ok(bytes) }
    }

    fn byte(&mut self) -> u8 {
        let (byte, length) = match self.rest {
            [b'\\', escape @ ..] if !escape.is_empty() => {
                let (byte, length) = escaped_byte(escape).unwrap_or((escape[0], 1));
                (byte, length + 1)
            }
            rest => (rest[0], 1),
        };
        self.rest = &self.rest[length..];
        byte
    }

    fn write_character(&mut self, bytes: &[u8]) {
        if self.is_utf8 && bytes.len() > 1 {
            self.output += &String::from_utf8_lossy(bytes);
            return;
        }
        for byte in bytes {
            let _ = write!(self.output, r"\x{byte:02x}");
        }
    }

    fn bracket(&mut self) -> Result<(), &'static str> {
        let (bracket, after) = self.rest.split_at(bracket_length(self.rest).ok_or("unbalanced [")?);
        let opening = if bracket[1] == b'^' { "[^" } else { "[" };
        self.output += opening;
        self.rest = &bracket[opening.len()..bracket.len() - 1];
        while !self.rest.is_empty() {
            if let Some(name) = class_name(self.rest) {
                self.class(name)?;
                self.rest = &self.rest[name.len() + 4..];
                continue;
            }
            if matches!(self.rest, [b'[', b'.', _, .., b'.'] | [b'[', b'=', _, .., b'=']) {
                return Err("collating symbols and equivalence classes are not supported");
            }
            let first = self.character()?;
            self.write_character(&first);
            if let [b'-', _, ..] = self.rest {
                self.rest = &self.rest[1..];
                let last = self.character()?;
                if last < first {
                    return Err("invalid range end");
                }
                // When matching byte by byte, a range between multibyte characters cannot be expressed.
                if self.is_utf8 || first.len() == 1 {
                    self.output += "-";
                }
                self.write_character(&last);
            }
        }
        self.output += "]";
        self.rest = after;
        Ok(())
    }

    /// Writes the members of a named class, without brackets around them.
    fn class(&mut self, name: &str) -> Result<(), &'static str> {
        let has_beyond_ascii: Option<fn(char) -> bool> = match name {
            "alpha" | "alnum" | "word" => Some(char::is_alphabetic),
            "upper" => Some(char::is_uppercase),
            "lower" => Some(char::is_lowercase),
            "space" | "blank" => Some(is_breaking_space),
            "cntrl" => Some(char::is_control),
            "print" => Some(|letter| !letter.is_control()),
            "graph" => Some(|letter| !letter.is_control() && !is_breaking_space(letter)),
            "punct" => Some(|letter| !letter.is_control() && !is_breaking_space(letter) && !letter.is_alphabetic()),
            "digit" | "xdigit" => None,
            _ => return Err("invalid character class"),
        };
        let _ = write!(self.output, "[:{name}:]");
        if self.is_utf8
            && let Some(is_member) = has_beyond_ascii
        {
            // Listing the ranges from Rust's own Unicode tables keeps the regex library's tables out of the module.
            let mut letters = '\u{80}'..=LAST_CLASSIFIED;
            while let Some(first) = letters.find(|&letter| is_member(letter)) {
                let last = letters.by_ref().take_while(|&letter| is_member(letter)).last().unwrap_or(first);
                self.output.extend([first, '-', last]);
            }
        }
        Ok(())
    }
}

fn is_breaking_space(letter: char) -> bool {
    letter.is_whitespace() && !matches!(letter, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}
