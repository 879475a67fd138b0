//! Translates the right side of `=~` into a regular expression that means to musl what it means to bash and glibc.

use bstr::{BString, ByteVec};

use super::{Context, Piece};
use crate::state::Shell;
use crate::stop::{Flow, usage_error};
use crate::syntax::Part;

/// A byte of the expression, and whether it was quoted.
type Token = (u8, bool);

const SPECIAL: &[u8] = b"\\.[]()*+?{}|^$";
/// Letters that glibc takes literally after a backslash. To musl, `\d` would be a digit and `\t` a tab.
const PLAIN_LETTERS: &[u8] = b"adDefnrtxQE";

impl Shell {
    pub fn expand_regex(&mut self, parts: &[Part]) -> Flow<BString> {
        let mut tokens = Vec::new();
        for piece in self.expand_whole(parts, Context::Word)?.pieces {
            match piece {
                Piece::Quoted(text) => tokens.extend(text.iter().map(|byte| (*byte, true))),
                Piece::Literal(text) | Piece::Unquoted(text) => tokens.extend(text.iter().map(|byte| (*byte, false))),
                Piece::FieldBreak => tokens.push((b' ', true)),
            }
        }
        translate(&tokens)
    }
}

fn translate(mut rest: &[Token]) -> Flow<BString> {
    let mut regex = BString::default();
    while let [(byte, is_quoted), after @ ..] = rest {
        let length = match (*byte, after) {
            (_, _) if *is_quoted && SPECIAL.contains(byte) => {
                regex.push(b'\\');
                1
            }
            (b'\\', [(b'1'..=b'9', _), ..]) => return Err(usage_error("=~: back-references are not supported")),
            (b'\\', [(letter, _), ..]) if PLAIN_LETTERS.contains(letter) => {
                rest = after;
                continue;
            }
            (b'\\', [_, ..]) => 2,
            (b'{', [(b',', _), ..]) => {
                regex.push_str("{0");
                rest = after;
                continue;
            }
            (b'[', _) => set_length(rest),
            _ => 1,
        };
        regex.extend(rest[..length].iter().map(|(byte, _)| *byte));
        rest = &rest[length..];
    }
    Ok(regex)
}

/// Returns the length of the leading `[…]`. Nothing in a set is escaped, since the backslash would become a member.
fn set_length(tokens: &[Token]) -> usize {
    let first_member = if tokens.get(1) == Some(&(b'^', false)) { 2 } else { 1 };
    let mut is_in_class = false;
    for place in first_member..tokens.len() {
        match tokens[place..] {
            [(b'[', _), (b':', _), ..] => is_in_class = true,
            [(b']', _), ..] if is_in_class => is_in_class = false,
            [(b']', false), ..] if place > first_member => return place + 1,
            _ => {}
        }
    }
    1
}
