//! `iconv`, for Unicode and the encodings of Western Europe.

mod encoding;
mod transliterate;

use std::io::{BufRead, Write};

use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use encoding::{Decoded, Encoding, Order};
use errors::Error;

pub const USAGE: &str = "[-cls] [-f FROM] [-t TO[//TRANSLIT][//IGNORE]] [-o FILE] [FILE]...";
const BYTE_ORDER_MARK: char = '\u{feff}';

struct Converter {
    from: Encoding,
    to: Encoding,
    transliterates: bool,
    omits_invalid: bool,
    /// The offset in the input of the first character that was omitted.
    omitted: Option<u64>,
    has_started: bool,
}

pub fn run(out: &mut Output) -> Outcome {
    let (mut from, mut to, mut file, mut names) = (String::new(), String::new(), None, Vec::new());
    let mut omits_silently = false;
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('f') | Long("from-code") => from = input::text_value(&mut parser)?,
            Short('t') | Long("to-code") => to = input::text_value(&mut parser)?.to_uppercase(),
            Short('o') | Long("output") => file = Some(input::text_value(&mut parser)?).filter(|name| name != "-"),
            Short('c') => omits_silently = true,
            Short('s') | Long("silent") => {}
            Short('l') | Long("list") => {
                encoding::NAMES.split(' ').try_for_each(|name| writeln!(out, "{name}//"))?;
                return Ok(0);
            }
            Value(name) => names.push(name.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let named = |text: &str, direction: &str| {
        let encoding = Encoding::named(text.split('/').next().unwrap_or(text));
        encoding.ok_or_else(|| Error::Message(format!("conversion {direction} `{text}' is not supported")))
    };
    let mut converter = Converter {
        from: named(&from, "from")?,
        to: named(&to, "to")?,
        transliterates: to.contains("TRANSLIT"),
        omits_invalid: omits_silently || to.contains("IGNORE"),
        omitted: None,
        has_started: false,
    };
    // An output file is written last, since it may also be the input.
    let mut converted = Vec::new();
    let output: &mut dyn Write = if file.is_some() { &mut converted } else { out };
    let subject = |name: &str| format!("iconv: cannot open input file `{name}'");
    let exit_code = input::each_file(&names, subject, |_, input| converter.convert(input, output))?;
    if exit_code == 0
        && let Some(name) = file
    {
        std::fs::write(name, converted).map_err(Error::at("cannot open output file"))?;
    }
    match converter.omitted {
        Some(position) if !omits_silently => Err(illegal_at(position)),
        _ => Ok(exit_code),
    }
}

fn illegal_at(position: u64) -> Error {
    Error::Message(format!("illegal input sequence at position {position}"))
}

impl Converter {
    fn convert(&mut self, input: &mut dyn BufRead, output: &mut dyn Write) -> Result<(), Error> {
        let (mut from, mut pending, mut position) = (self.from, Vec::new(), 0);
        loop {
            let count = input.fill_buf().inspect(|bytes| pending.extend(*bytes))?.len();
            input.consume(count);
            if count == 0 {
                let incomplete = || Error::message("incomplete character or shift sequence at end of buffer");
                return if pending.is_empty() { Ok(()) } else { Err(incomplete()) };
            }
            let mut used = read_mark(&mut from, &pending);
            let mut converted = Vec::new();
            loop {
                let (is_converted, length) = match from.decode(&pending[used..]) {
                    Decoded::Character(character, length) => (self.encode(character, &mut converted), length),
                    Decoded::Invalid(length) => (false, length),
                    Decoded::Incomplete => break,
                };
                if !is_converted && !self.omits_invalid {
                    output.write_all(&converted)?;
                    return Err(illegal_at(position + used as u64));
                } else if !is_converted {
                    self.omitted.get_or_insert(position + used as u64);
                }
                used += length;
            }
            output.write_all(&converted)?;
            pending.drain(..used);
            position += used as u64;
        }
    }

    fn encode(&mut self, character: char, output: &mut Vec<u8>) -> bool {
        if !std::mem::replace(&mut self.has_started, true) && matches!(self.to, Encoding::Wide(_, Order::Marked)) {
            self.to.encode(BYTE_ORDER_MARK, output);
        }
        if self.to.encode(character, output) {
            return true;
        }
        if self.transliterates {
            output.extend(transliterate::replacement(character).bytes());
        }
        self.transliterates
    }
}

/// Sets the byte order from a byte order mark, if the order is not yet known. Returns the mark's length, or 0.
fn read_mark(encoding: &mut Encoding, start: &[u8]) -> usize {
    let Encoding::Wide(size, Order::Marked) = *encoding else { return 0 };
    if start.len() < size {
        return 0;
    }
    for order in [Order::Big, Order::Little] {
        *encoding = Encoding::Wide(size, order);
        if matches!(encoding.decode(start), Decoded::Character(BYTE_ORDER_MARK, _)) {
            return size;
        }
    }
    0
}
