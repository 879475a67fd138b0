//! The encodings that `iconv` knows.

/// The characters of the bytes from 0x80 to 0x9f. A space marks a byte that has no character.
const WINDOWS_1252: &str = "€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ";
/// Where Latin-9 differs from Latin-1.
const LATIN_9: [(u8, char); 8] =
    [(0xa4, '€'), (0xa6, 'Š'), (0xa8, 'š'), (0xb4, 'Ž'), (0xb8, 'ž'), (0xbc, 'Œ'), (0xbd, 'œ'), (0xbe, 'Ÿ')];

pub const NAMES: &str = "ASCII CP1252 ISO-8859-1 ISO-8859-15 LATIN1 LATIN9 US-ASCII UTF-16 UTF-16BE UTF-16LE \
                         UTF-32 UTF-32BE UTF-32LE UTF-8 WINDOWS-1252";

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Utf8,
    Ascii,
    Latin1,
    Latin9,
    Windows1252,
    /// UTF-16 or UTF-32, with the number of bytes in a unit.
    Wide(usize, Order),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// A byte order mark at the start gives the order. Without a mark, the order is little-endian.
    Marked,
    Little,
    Big,
}

pub enum Decoded {
    /// A character, and the number of bytes that encoded it.
    Character(char, usize),
    Invalid(usize),
    Incomplete,
}

impl Encoding {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_uppercase().replace(['-', '_'], "").as_str() {
            "" | "UTF8" => Self::Utf8,
            "ASCII" | "USASCII" => Self::Ascii,
            "ISO88591" | "LATIN1" | "L1" => Self::Latin1,
            "ISO885915" | "LATIN9" => Self::Latin9,
            "CP1252" | "WINDOWS1252" => Self::Windows1252,
            "UTF16" => Self::Wide(2, Order::Marked),
            "UTF16LE" => Self::Wide(2, Order::Little),
            "UTF16BE" => Self::Wide(2, Order::Big),
            "UTF32" => Self::Wide(4, Order::Marked),
            "UTF32LE" | "UCS4LE" => Self::Wide(4, Order::Little),
            "UTF32BE" | "UCS4BE" | "UCS4" => Self::Wide(4, Order::Big),
            _ => return None,
        })
    }

    /// Decodes the first character of `bytes`.
    pub fn decode(self, bytes: &[u8]) -> Decoded {
        let Some(&first) = bytes.first() else { return Decoded::Incomplete };
        match self {
            Self::Utf8 => decode_utf8(&bytes[..bytes.len().min(4)]),
            Self::Wide(size, order) => decode_wide(bytes, size, order).unwrap_or(Decoded::Incomplete),
            _ => self.character_of(first).map_or(Decoded::Invalid(1), |character| Decoded::Character(character, 1)),
        }
    }

    /// Appends a character, and returns whether the encoding has it.
    pub fn encode(self, character: char, output: &mut Vec<u8>) -> bool {
        match self {
            Self::Utf8 => output.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Self::Wide(2, order) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    output.extend(if order == Order::Big { unit.to_be_bytes() } else { unit.to_le_bytes() });
                }
            }
            Self::Wide(_, Order::Big) => output.extend(u32::from(character).to_be_bytes()),
            Self::Wide(..) => output.extend(u32::from(character).to_le_bytes()),
            _ => {
                let mut candidates = u8::try_from(character).into_iter().chain(0x80..=0xbf);
                let Some(byte) = candidates.find(|&byte| self.character_of(byte) == Some(character)) else {
                    return false;
                };
                output.push(byte);
            }
        }
        true
    }

    fn character_of(self, byte: u8) -> Option<char> {
        match (self, byte) {
            (Self::Ascii, 0x80..) => None,
            (Self::Windows1252, 0x80..0xa0) => {
                WINDOWS_1252.chars().nth(usize::from(byte - 0x80)).filter(|&found| found != ' ')
            }
            (Self::Latin9, _) => {
                Some(LATIN_9.iter().find(|(code, _)| *code == byte).map_or(byte.into(), |&(_, found)| found))
            }
            _ => Some(byte.into()),
        }
    }
}

fn decode_utf8(bytes: &[u8]) -> Decoded {
    match (bytes.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()), str::from_utf8(bytes)) {
        (Some(character), _) => Decoded::Character(character, character.len_utf8()),
        (None, result) => {
            result.err().and_then(|error| error.error_len()).map_or(Decoded::Incomplete, Decoded::Invalid)
        }
    }
}

fn decode_wide(bytes: &[u8], size: usize, order: Order) -> Option<Decoded> {
    let unit = |index: usize| {
        let bytes = bytes.get(index * size..(index + 1) * size)?.iter();
        let append = |value: u32, &byte: &u8| value << 8 | u32::from(byte);
        Some(if order == Order::Big { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    };
    let first = unit(0)?;
    let (character, length) = match first {
        0xd800..0xdc00 if size == 2 => (char::decode_utf16([first as u16, unit(1)? as u16]).next()?.ok(), 4),
        _ => (char::from_u32(first), size),
    };
    Some(character.map_or(Decoded::Invalid(size), |character| Decoded::Character(character, length)))
}
