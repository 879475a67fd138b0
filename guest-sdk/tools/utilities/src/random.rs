//! `uuidgen` and `openssl rand`. Their bytes come from the sandbox's seed, so they are no secrets.

use std::fs::{self, File};
use std::io::{Read, Write};

use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use errors::Error;

fn random_bytes(count: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open("/dev/urandom")?.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn uuidgen(out: &mut Output) -> Outcome {
    let (mut version, mut namespace, mut name) = (4, None, None);
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('m') | Long("md5") => version = 3,
            Short('r') | Long("random") => version = 4,
            Short('s') | Long("sha1") => version = 5,
            Short('n') | Long("namespace") => namespace = Some(parse_namespace(&input::text_value(&mut parser)?)?),
            Short('N') | Long("name") => name = Some(parser.value()?.into_encoded_bytes()),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let mut bytes = match (version, namespace, name) {
        (4, None, None) => random_bytes(16)?,
        (3, Some(namespace), Some(name)) => md5::compute([namespace, name].concat()).to_vec(),
        (5, Some(namespace), Some(name)) => sha1_smol::Sha1::from([namespace, name].concat()).digest().bytes().to_vec(),
        _ => return Err(Error::message("--namespace, --name and one of --md5 and --sha1 go together")),
    };
    // RFC 9562 reserves these bits for the version and the variant.
    bytes[6] = bytes[6] & 0x0f | version << 4;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    writeln!(out, "{}", [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex(&bytes[range])).join("-"))?;
    Ok(0)
}

fn parse_namespace(text: &str) -> Result<Vec<u8>, Error> {
    let digits = match text {
        "@dns" => "6ba7b810-9dad-11d1-80b4-00c04fd430c8",
        "@url" => "6ba7b811-9dad-11d1-80b4-00c04fd430c8",
        "@oid" => "6ba7b812-9dad-11d1-80b4-00c04fd430c8",
        "@x500" => "6ba7b814-9dad-11d1-80b4-00c04fd430c8",
        other => other,
    };
    match u128::from_str_radix(&digits.replace('-', ""), 16) {
        Ok(number) if digits.len() == 36 => Ok(number.to_be_bytes().to_vec()),
        _ => Err(Error::Message(format!("invalid uuid for namespace: '{text}'"))),
    }
}

pub fn openssl(out: &mut Output) -> Outcome {
    let mut arguments = input::text_arguments()?.into_iter();
    if arguments.next().as_deref() != Some("rand") {
        return Err(Error::message("only the command 'rand' is supported"));
    }
    let (mut encoding, mut file, mut count) = (String::new(), None, None);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "-hex" | "-base64" => encoding = argument,
            "-out" => file = arguments.next(),
            option if option.starts_with('-') => return Err(Error::UnsupportedOption(argument)),
            number => count = Some(input::c_number(number)?),
        }
    }
    let bytes = random_bytes(count.ok_or_else(|| Error::message("rand needs a number of bytes"))?)?;
    let text = match encoding.as_str() {
        "-hex" => (hex(&bytes) + "\n").into_bytes(),
        "-base64" => guest_sdk::process::Command::new("base64").arg("-w64").stdin(&bytes).output()?.stdout,
        _ => bytes,
    };
    match file {
        Some(name) => fs::write(&name, text).map_err(Error::at(name))?,
        None => out.write_all(&text)?,
    }
    Ok(0)
}
