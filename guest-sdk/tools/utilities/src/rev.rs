//! `rev`: reverses the characters of each line. A byte that is not UTF-8 counts as a character.

use std::io::Write;

use lexopt::prelude::*;

use crate::{Outcome, Output, input};

pub fn run(out: &mut Output) -> Outcome {
    let (mut separator, mut names) = (b'\n', Vec::new());
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('0') | Long("zero") => separator = 0,
            Value(name) => names.push(name.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    input::each_file(
        &names,
        |name| format!("rev: cannot open {name}"),
        |_, input| {
            let mut line = Vec::new();
            while input.read_until(separator, &mut line)? > 0 {
                let ending = line.pop_if(|last| *last == separator);
                out.write_all(&reversed(&line))?;
                out.write_all(ending.as_slice())?;
                line.clear();
            }
            Ok(())
        },
    )
}

fn reversed(line: &[u8]) -> Vec<u8> {
    // The bytes of each character are reversed twice, and so keep their order.
    let mut bytes = Vec::with_capacity(line.len());
    for chunk in line.utf8_chunks() {
        for character in chunk.valid().chars() {
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes().rev());
        }
        bytes.extend(chunk.invalid());
    }
    bytes.reverse();
    bytes
}
