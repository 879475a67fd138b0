//! Wildcard patterns, as in `case`, `${name#pattern}` and file names.
//!
//! Matching tracks the set of all positions that the pattern so far can reach, so no pattern takes exponential time.

use bstr::{BString, ByteSlice};

use crate::case::lower;

#[derive(Clone, Copy, Default)]
pub struct PatternOptions {
    /// Whether `?(…)`, `*(…)`, `+(…)`, `@(…)` and `!(…)` are groups.
    pub is_extended: bool,
    pub ignores_case: bool,
}

pub struct Pattern {
    tokens: Vec<Token>,
    ignores_case: bool,
}

enum Token {
    Literal(BString),
    AnyCharacter,
    AnyText,
    Set {
        members: Vec<Member>,
        is_negated: bool,
    },
    /// An extended group: the sign before the parenthesis, and the alternatives.
    Group(u8, Vec<Vec<Token>>),
}

enum Member {
    Range(u32, u32),
    Class(BString),
}

/// Returns the first character's code and length. A byte that is not UTF-8 gets a code beyond Unicode's range.
fn first_character(text: &[u8]) -> Option<(u32, usize)> {
    match bstr::decode_utf8(text) {
        (Some(character), length) => Some((character.into(), length)),
        (None, _) => Some((u32::from(char::MAX) + u32::from(*text.first()?), 1)),
    }
}

/// Returns the offsets, from `start` on, at which a character starts or the text ends.
pub fn boundaries(text: &[u8], start: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(start), |place| Some(place + first_character(&text[*place..])?.1))
}

impl Pattern {
    /// Parses a pattern. A backslash makes the next character stand for itself.
    pub fn new(text: &[u8], options: PatternOptions) -> Self {
        Self { tokens: parse(text, options.is_extended), ignores_case: options.ignores_case }
    }

    /// Returns the only text that the pattern matches, if the pattern has no wildcard.
    pub fn as_literal(&self) -> Option<&[u8]> {
        match &self.tokens[..] {
            [] => Some(b""),
            [Token::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// Returns whether the pattern starts with a literal dot. By default, only such a pattern matches a hidden file.
    pub fn starts_with_dot(&self) -> bool {
        starts_with_dot(&self.tokens)
    }

    /// Returns true if a single pass shows that the pattern matches nowhere in `text`. A search at each position could
    /// take quadratic time to find that out.
    pub fn is_absent_from(&self, text: &[u8]) -> bool {
        let has_star = self.tokens.iter().any(|token| matches!(token, Token::AnyText));
        has_star && self.advance(&self.tokens, text, boundaries(text, 0).collect()).is_empty()
    }

    /// Returns whether the pattern matches any suffix of `text`. This takes one pass.
    pub fn matches_a_suffix(&self, text: &[u8]) -> bool {
        self.advance(&self.tokens, text, boundaries(text, 0).collect()).last() == Some(&text.len())
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        self.ends(text, 0).last() == Some(&text.len())
    }

    /// Returns the end offsets of the matches that begin at `start`, in rising order.
    pub fn ends(&self, text: &[u8], start: usize) -> Vec<usize> {
        match self.tokens.first() {
            Some(Token::Literal(first)) if !self.ignores_case && !text[start..].starts_with(first) => Vec::new(),
            _ => self.advance(&self.tokens, text, vec![start]),
        }
    }

    fn advance(&self, tokens: &[Token], text: &[u8], mut places: Vec<usize>) -> Vec<usize> {
        for token in tokens {
            let Some(&first) = places.first() else { break };
            match token {
                Token::AnyText => places = boundaries(text, first).collect(),
                Token::Group(sign, alternatives) => places = self.advance_group(*sign, alternatives, text, places),
                _ => places.retain_mut(|place| self.length_of(token, &text[*place..]).map(|n| *place += n).is_some()),
            }
        }
        places
    }

    /// Returns how many bytes of `text` a token matches. The token must be of a kind that can match in only one way.
    fn length_of(&self, token: &Token, text: &[u8]) -> Option<usize> {
        match token {
            Token::Literal(literal) => {
                let start = text.get(..literal.len())?;
                let is_equal = start == **literal || (self.ignores_case && lower(start) == lower(literal));
                is_equal.then_some(literal.len())
            }
            Token::Set { members, is_negated } => {
                let (code, length) = first_character(text)?;
                let contains = |code| members.iter().any(|member| member.contains(code));
                let other_case =
                    if self.ignores_case && (code as u8).is_ascii_alphabetic() { code ^ 0x20 } else { code };
                ((contains(code) || contains(other_case)) != *is_negated).then_some(length)
            }
            _ => Some(first_character(text)?.1),
        }
    }

    fn advance_group(&self, sign: u8, alternatives: &[Vec<Token>], text: &[u8], starts: Vec<usize>) -> Vec<usize> {
        let once = |starts: &[usize]| {
            sorted(alternatives.iter().flat_map(|tokens| self.advance(tokens, text, starts.to_vec())).collect())
        };
        if sign == b'!' {
            let others = starts.iter().flat_map(|&start| {
                let ends = once(&[start]);
                boundaries(text, start).filter(move |end| ends.binary_search(end).is_err())
            });
            return sorted(others.collect());
        }
        let mut reached = once(&starts);
        let mut newest = if b"*+".contains(&sign) { reached.clone() } else { Vec::new() };
        while !newest.is_empty() {
            newest = once(&newest);
            newest.retain(|place| reached.binary_search(place).is_err());
            reached = sorted([&reached[..], &newest].concat());
        }
        if b"?*".contains(&sign) { sorted([reached, starts].concat()) } else { reached }
    }
}

fn sorted(mut places: Vec<usize>) -> Vec<usize> {
    places.sort_unstable();
    places.dedup();
    places
}

fn starts_with_dot(tokens: &[Token]) -> bool {
    match tokens.first() {
        Some(Token::Literal(text)) => text.starts_with(b"."),
        Some(Token::Group(sign, alternatives)) => *sign != b'!' && alternatives.iter().any(|it| starts_with_dot(it)),
        _ => false,
    }
}

impl Member {
    fn contains(&self, code: u32) -> bool {
        let class = match self {
            Self::Range(first, last) => return (*first..=*last).contains(&code),
            Self::Class(class) => class.as_slice(),
        };
        let Some(character) = char::from_u32(code) else { return false };
        match class {
            b"alpha" => character.is_alphabetic(),
            b"alnum" => character.is_alphanumeric(),
            b"word" => character.is_alphanumeric() || character == '_',
            b"digit" => character.is_ascii_digit(),
            b"xdigit" => character.is_ascii_hexdigit(),
            b"upper" => character.is_uppercase(),
            b"lower" => character.is_lowercase(),
            b"space" => character.is_whitespace(),
            b"blank" => matches!(character, ' ' | '\t'),
            b"cntrl" => character.is_control(),
            b"print" => !character.is_control(),
            b"graph" => !character.is_control() && !character.is_whitespace(),
            b"punct" => !character.is_control() && !character.is_whitespace() && !character.is_alphanumeric(),
            b"ascii" => character.is_ascii(),
            _ => false,
        }
    }
}

fn parse(mut text: &[u8], is_extended: bool) -> Vec<Token> {
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let special = match *text {
            [sign @ (b'?' | b'*' | b'+' | b'@' | b'!'), b'(', ..] if is_extended => parse_group(sign, &text[2..]),
            [b'*', ..] => Some((Token::AnyText, &text[1..])),
            [b'?', ..] => Some((Token::AnyCharacter, &text[1..])),
            [b'[', ..] => parse_set(&text[1..]),
            _ => None,
        };
        if let Some((token, rest)) = special {
            tokens.push(token);
            text = rest;
            continue;
        }
        let place = usize::from(matches!(text, [b'\\', _, ..]));
        match tokens.last_mut() {
            Some(Token::Literal(literal)) => literal.push(text[place]),
            _ => tokens.push(Token::Literal(vec![text[place]].into())),
        }
        text = &text[place + 1..];
    }
    tokens
}

/// Parses a group from after its `(`, and also returns the text after its `)`.
fn parse_group(sign: u8, text: &[u8]) -> Option<(Token, &[u8])> {
    let (mut alternatives, mut start, mut place, mut depth) = (Vec::new(), 0, 0, 0);
    loop {
        match *text.get(place)? {
            b'\\' => place += 1,
            b'[' => place = parse_set(&text[place + 1..]).map_or(place, |(_, rest)| text.len() - rest.len() - 1),
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            end @ (b'|' | b')') if depth == 0 => {
                alternatives.push(parse(&text[start..place], true));
                start = place + 1;
                if end == b')' {
                    return Some((Token::Group(sign, alternatives), &text[start..]));
                }
            }
            _ => {}
        }
        place += 1;
    }
}

/// Parses a set from after its `[`, and also returns the text after its `]`.
fn parse_set(mut text: &[u8]) -> Option<(Token, &[u8])> {
    let is_negated = matches!(text.first(), Some(b'!' | b'^'));
    text = &text[usize::from(is_negated)..];
    let mut members = Vec::new();
    while members.is_empty() || !text.starts_with(b"]") {
        if let Some((class, rest)) = text.strip_prefix(b"[:").and_then(|rest| rest.split_once_str(":]")) {
            members.push(Member::Class(class.into()));
            text = rest;
            continue;
        }
        let first = take_member(&mut text)?;
        let mut last = first;
        if text.starts_with(b"-") && !text.starts_with(b"-]") {
            text = &text[1..];
            last = take_member(&mut text)?;
        }
        members.push(Member::Range(first, last));
    }
    Some((Token::Set { members, is_negated }, &text[1..]))
}

fn take_member(text: &mut &[u8]) -> Option<u32> {
    let unescaped = text.strip_prefix(b"\\").unwrap_or(text);
    let (code, length) = first_character(unescaped)?;
    *text = &unescaped[length..];
    Some(code)
}
