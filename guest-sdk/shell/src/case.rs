//! Converts text to upper or lower case.

use bstr::{BString, ByteSlice, ByteVec};

pub fn upper(text: &[u8]) -> BString {
    convert(text, char::to_uppercase)
}

pub fn lower(text: &[u8]) -> BString {
    convert(text, char::to_lowercase)
}

/// Changes the case. As in C, a letter such as ß, whose other case is two letters, stays. So does invalid UTF-8.
fn convert<I: ExactSizeIterator<Item = char>>(text: &[u8], other_case: fn(char) -> I) -> BString {
    let mut result = BString::default();
    for (start, end, character) in text.char_indices() {
        let letters = other_case(character);
        if letters.len() == 1 && character != char::REPLACEMENT_CHARACTER {
            letters.for_each(|letter| result.push_char(letter));
        } else {
            result.push_str(&text[start..end]);
        }
    }
    result
}
