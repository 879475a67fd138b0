//! The command `s`.

use super::script::Pattern;
use crate::error::Result;
use crate::regex::{Groups, Regex};
use crate::text::{Unit, after_unit, units};

#[derive(Default)]
pub struct Substitution {
    pub pattern: Pattern,
    pub replacement: Replacement,
    /// The first match to replace, counted from 1.
    pub occurrence: Option<u64>,
    pub is_global: bool,
    pub executes: bool,
    /// Whether the flag `p` comes before `e`, so that the command is printed before it runs.
    pub prints_command: bool,
    pub prints: bool,
    pub file: Option<usize>,
}

impl Substitution {
    /// Returns the new text, or `None` if no match was replaced.
    pub fn apply(&self, regex: &Regex, text: &[u8]) -> Result<Option<Vec<u8>>> {
        let searcher = regex.searcher(text)?;
        let first_wanted = self.occurrence.unwrap_or(1);
        let mut result = Vec::new();
        let (mut position, mut copied, mut count) = (0, 0, 0);
        let mut previous_end = None;
        while self.is_global || count < first_wanted {
            let groups = match self.replacement.last_group {
                0 => searcher.find(position)?.map(|range| vec![Some(range)]),
                _ => searcher.groups(position)?,
            };
            let Some(groups) = groups else { break };
            let range = groups[0].clone().expect("the whole match is a group");
            position = if range.is_empty() { after_unit(text, range.end) } else { range.end };
            // An empty match right after another match does not count.
            if previous_end.replace(range.end) == Some(range.end) {
                continue;
            }
            count += 1;
            if count >= first_wanted {
                result.extend(&text[copied..range.start]);
                self.replacement.append_to(&mut result, text, &groups);
                copied = range.end;
            }
        }
        if count < first_wanted {
            return Ok(None);
        }
        result.extend(&text[copied..]);
        Ok(Some(result))
    }
}

type Conversion = fn(Unit) -> Unit;

enum Piece {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L` or `\E`
    CaseOfRest(Option<Conversion>),
    /// `\u` or `\l`
    CaseOfNext(Conversion),
}

#[derive(Default)]
pub struct Replacement {
    pieces: Vec<Piece>,
    /// The highest group number that the replacement uses.
    pub last_group: usize,
}

impl Replacement {
    pub fn parse(text: &[u8]) -> Self {
        let mut replacement = Self::default();
        let mut bytes = text.iter().copied();
        while let Some(byte) = bytes.next() {
            let escaped = if byte == b'\\' { bytes.next() } else { None };
            let piece = match (byte, escaped) {
                (b'&', _) => Piece::Group(0),
                (_, Some(digit @ b'0'..=b'9')) => Piece::Group(usize::from(digit - b'0')),
                (_, Some(b'U')) => Piece::CaseOfRest(Some(Unit::to_upper)),
                (_, Some(b'L')) => Piece::CaseOfRest(Some(Unit::to_lower)),
                (_, Some(b'E')) => Piece::CaseOfRest(None),
                (_, Some(b'u')) => Piece::CaseOfNext(Unit::to_upper),
                (_, Some(b'l')) => Piece::CaseOfNext(Unit::to_lower),
                _ => Piece::Text(vec![escaped.unwrap_or(byte)]),
            };
            if let Piece::Group(group) = piece {
                replacement.last_group = replacement.last_group.max(group);
            }
            match (replacement.pieces.last_mut(), piece) {
                (Some(Piece::Text(text)), Piece::Text(more)) => text.extend(more),
                (_, piece) => replacement.pieces.push(piece),
            }
        }
        replacement
    }

    fn append_to(&self, result: &mut Vec<u8>, text: &[u8], groups: &Groups) {
        let (mut of_rest, mut of_next) = (None, None);
        for piece in &self.pieces {
            let part = match piece {
                Piece::Text(literal) => literal,
                Piece::Group(group) => &text[groups.get(*group).cloned().flatten().unwrap_or_default()],
                Piece::CaseOfRest(conversion) => {
                    (of_rest, of_next) = (*conversion, None);
                    continue;
                }
                Piece::CaseOfNext(conversion) => {
                    of_next = Some(*conversion);
                    continue;
                }
            };
            if of_rest.is_none() && of_next.is_none() {
                result.extend(part);
                continue;
            }
            for unit in units(part) {
                of_next.take().or(of_rest).map_or(unit, |convert| convert(unit)).append_to(result);
            }
        }
    }
}
