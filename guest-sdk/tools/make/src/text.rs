//! Words, file names and escapes.

/// A byte that is not UTF-8 is held as this private-use code point plus the byte's value, so it is output unchanged.
const RAW_BYTES: u32 = 0x10_FE00;

pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(RAW_BYTES + u32::from(byte))));
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match raw_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn raw_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(RAW_BYTES)?).ok()
}

pub fn is_blank(character: char) -> bool {
    character == ' ' || character == '\t'
}

pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let mut joined = String::new();
    for (index, word) in words.into_iter().enumerate() {
        if index > 0 {
            joined.push(' ');
        }
        joined.push_str(word.as_ref());
    }
    joined
}

/// The first word, and what follows the spaces after it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let end = text.find(|character: char| character.is_ascii_whitespace()).unwrap_or(text.len());
    (&text[..end], text[end..].trim_ascii_start())
}

/// Splits a path after its last slash: `src/a.c` gives `src/` and `a.c`.
pub fn split_directory(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// Removes any leading `./`, since `./a.c` and `a.c` are one target.
pub fn strip_current_directory(mut name: &str) -> &str {
    while let Some(rest) = name.strip_prefix("./") {
        let rest = rest.trim_start_matches('/');
        if rest.is_empty() {
            break;
        }
        name = rest;
    }
    name
}

/// Splits at spaces that no backslash escapes.
pub fn split_escaped(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    for character in text.chars() {
        if matches!(character, ' ' | ':') && ends_in_escape(&word) {
            word.pop();
            word.push(character);
        } else if !character.is_ascii_whitespace() {
            word.push(character);
        } else if !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
    }
    if !word.is_empty() {
        words.push(word);
    }
    words
}

pub fn trailing_backslashes(text: &str) -> usize {
    text.len() - text.trim_end_matches('\\').len()
}

/// Whether the character after this text would be escaped.
pub fn ends_in_escape(text: &str) -> bool {
    trailing_backslashes(text) % 2 == 1
}

/// The position of the first `wanted` that no backslash escapes.
pub fn find_unescaped(text: &str, wanted: char) -> Option<usize> {
    text.match_indices(wanted).map(|(index, _)| index).find(|&index| !ends_in_escape(&text[..index]))
}

/// Returns the position of the bracket that closes the opening bracket at the start of `text`.
pub fn closing_bracket(text: &str) -> Option<usize> {
    let opener = *text.as_bytes().first()?;
    let closer = if opener == b'(' { b')' } else { b'}' };
    let mut depth = 0;
    for (index, byte) in text.bytes().enumerate() {
        if byte == opener {
            depth += 1;
        } else if byte == closer {
            depth -= 1;
            if depth == 0 {
                return Some(index);
            }
        }
    }
    None
}

/// The length of the reference, such as `$@` or `$(A)`, with which `text` starts.
pub fn reference_length(text: &str) -> usize {
    match text[1..].chars().next() {
        Some('(' | '{') => closing_bracket(&text[1..]).map_or(text.len(), |end| end + 2),
        Some(name) => 1 + name.len_utf8(),
        None => 1,
    }
}

/// The position of the first of these ASCII characters that is not inside a reference.
pub fn find_outside_references(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut index = 0;
    while let Some(byte) = text.as_bytes().get(index) {
        if wanted.contains(byte) {
            return Some(index);
        }
        index += if *byte == b'$' { reference_length(&text[index..]) } else { 1 };
    }
    None
}
