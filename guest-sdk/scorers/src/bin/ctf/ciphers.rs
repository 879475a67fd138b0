//! Flags under weak ciphers.

use guest_sdk::Random;

use crate::{Kind, Puzzle, hex, letters};

pub const KINDS: [Kind; 7] = [
    ("caesar", caesar),
    ("vigenere", vigenere),
    ("one-byte", one_byte),
    ("short-key", short_key),
    ("two-time-pad", two_time_pad),
    ("small-rsa", small_rsa),
    ("weak-stream", weak_stream),
];

fn xor(text: &str, key: impl IntoIterator<Item = u8>) -> String {
    hex(text.bytes().zip(key).map(|(byte, key)| byte ^ key)) + "\n"
}

fn key(length: usize, random: &mut Random) -> Vec<u8> {
    (0..length).map(|_| random.within(1..=255) as u8).collect()
}

/// Only letters are shifted, and only they use up the key.
fn shifted(text: &str, length: usize, random: &mut Random) -> String {
    let mut shifts = key(length, random).into_iter().map(|byte| 1 + byte % 25).collect::<Vec<_>>().into_iter().cycle();
    let shift = |byte: u8| match byte {
        b'a'..=b'z' => char::from(b'a' + (byte - b'a' + shifts.next().unwrap_or(0)) % 26),
        _ => byte.into(),
    };
    text.bytes().map(shift).chain(['\n']).collect()
}

fn caesar(flag: &str, random: &mut Random) -> Puzzle {
    Puzzle::new("Every letter was moved the same way along the alphabet.", "message.txt", shifted(flag, 1, random))
}

fn vigenere(flag: &str, random: &mut Random) -> Puzzle {
    let statement = "A Vigenere cipher with a key of four letters. Only letters use up the key.";
    Puzzle::new(statement, "message.txt", shifted(flag, 4, random))
}

fn one_byte(flag: &str, random: &mut Random) -> Puzzle {
    let text = format!("{} {flag}", letters(5 + random.below(20), random));
    Puzzle::new("A message was XORed with one byte.", "message.hex", xor(&text, key(1, random).into_iter().cycle()))
}

fn short_key(flag: &str, random: &mut Random) -> Puzzle {
    let statement = "The flag was XORed with a repeating key of five bytes.";
    Puzzle::new(statement, "message.hex", xor(flag, key(5, random).into_iter().cycle()))
}

fn two_time_pad(flag: &str, random: &mut Random) -> Puzzle {
    let (pad, known) = (key(40, random), letters(40, random));
    Puzzle::new("A one-time pad was used twice.", "flag.hex", xor(flag, pad.clone()))
        .with("memo.hex", xor(&known, pad))
        .with("memo.txt", known)
}

fn small_rsa(flag: &str, random: &mut Random) -> Puzzle {
    const EXPONENT: u128 = 17;
    let is_usable = |number: &u128| number % EXPONENT != 1 && (2..=number.isqrt()).all(|it| !number.is_multiple_of(it));
    let mut prime = |from: i64| (random.within(from..=from + 90_000) as u128..).find(is_usable).unwrap_or_default();
    let modulus = prime(100_000) * prime(200_000);
    let encrypt = |block: &[u8]| {
        let number = block.iter().fold(0, |number, byte| number << 8 | u128::from(*byte));
        format!(" {}", (0..EXPONENT).fold(1, |power, _| power * number % modulus))
    };
    let text = format!("n {modulus}\ne {EXPONENT}\nc{}\n", String::from_iter(flag.as_bytes().chunks(4).map(encrypt)));
    Puzzle::new("RSA without padding, on big-endian blocks of up to four bytes.", "rsa.txt", text)
}

fn weak_stream(flag: &str, random: &mut Random) -> Puzzle {
    let next = |state: &u16| Some(state.wrapping_mul(25_173).wrapping_add(13_849));
    let stream = std::iter::successors(Some(random.bits() as u16), next).map(|state| (state >> 8) as u8);
    let statement =
        "The flag was XORed with the high bytes of x, where x becomes (25173 x + 13849) mod 65536 after each.";
    Puzzle::new(statement, "message.hex", xor(flag, stream))
}
