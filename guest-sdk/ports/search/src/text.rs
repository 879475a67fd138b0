//! Text as bytes, which may or may not be UTF-8.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::OnceLock;

/// Returns whether the locale uses UTF-8. In any other locale, such as `C`, each byte is a character.
pub fn is_utf8_locale() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let mut settings = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|name| std::env::var(name).ok());
        let locale = settings.find(|value| !value.is_empty()).unwrap_or_default().to_ascii_lowercase();
        locale.contains("utf-8") || locale.contains("utf8")
    })
}

/// A character, or a byte that is not part of a character.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Char(char),
    Byte(u8),
}

impl Unit {
    pub fn first_of(text: &[u8]) -> Option<Self> {
        let &byte = text.first()?;
        if byte.is_ascii() {
            return Some(Self::Char(byte.into()));
        }
        let start = &text[..text.len().min(4)];
        match start.utf8_chunks().next()?.valid().chars().next() {
            Some(character) if is_utf8_locale() => Some(Self::Char(character)),
            _ => Some(Self::Byte(byte)),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Char(character) => character.len_utf8(),
            Self::Byte(_) => 1,
        }
    }

    pub fn append_to(self, text: &mut Vec<u8>) {
        match self {
            Self::Char(character) => text.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
            Self::Byte(byte) => text.push(byte),
        }
    }

    pub fn to_upper(self) -> Self {
        self.map_case(char::to_uppercase)
    }

    pub fn to_lower(self) -> Self {
        self.map_case(char::to_lowercase)
    }

    /// Changes the case. As in C, a character such as `ß`, which would become several, stays as it is.
    fn map_case<I: ExactSizeIterator<Item = char>>(self, map: fn(char) -> I) -> Self {
        match self {
            Self::Char(character) if map(character).len() == 1 => map(character).next().map_or(self, Self::Char),
            _ => self,
        }
    }
}

/// Removes the first unit from `text`, and returns it.
pub fn take_unit(text: &mut &[u8]) -> Option<Unit> {
    let unit = Unit::first_of(text)?;
    *text = &text[unit.len()..];
    Some(unit)
}

/// Removes `prefix` from `text`, and returns whether it was there.
pub fn take_prefix(text: &mut &[u8], prefix: &str) -> bool {
    let Some(rest) = text.strip_prefix(prefix.as_bytes()) else { return false };
    *text = rest;
    true
}

pub fn units(mut text: &[u8]) -> impl Iterator<Item = Unit> {
    std::iter::from_fn(move || take_unit(&mut text))
}

/// Returns the position after the unit at `position`. At the end of the text, the result lies beyond the text.
pub fn after_unit(text: &[u8], position: usize) -> usize {
    position + Unit::first_of(&text[position..]).map_or(1, Unit::len)
}

/// Converts bytes to text, for messages and for file names, which are always UTF-8 in the sandbox.
pub fn lossy(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(text)
}

pub fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Returns the part of the path after the last slash.
pub fn base_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// Quotes a name as GNU's messages do.
pub fn quote(name: &str) -> String {
    if is_utf8_locale() { format!("‘{name}’") } else { format!("'{name}'") }
}

/// Returns the character that a backslash and this letter stand for in C.
pub fn control_character(letter: u8) -> Option<u8> {
    b"abtnvfr".iter().position(|&known| known == letter).map(|index| 7 + index as u8)
}

/// Removes up to `max_digits` digits from `text`, and returns their value as a byte.
pub fn take_byte_value(text: &mut &[u8], radix: u32, max_digits: usize) -> Option<u8> {
    let count = text.iter().take(max_digits).take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let value = u32::from_str_radix(&lossy(&text[..count]), radix).ok()?;
    *text = &text[count..];
    Some(value as u8)
}

pub fn replace_all(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    let mut copied = 0;
    for start in memchr::memmem::find_iter(text, old) {
        result.extend(&text[copied..start]);
        result.extend(new);
        copied = start + old.len();
    }
    result.extend(&text[copied..]);
    result
}
