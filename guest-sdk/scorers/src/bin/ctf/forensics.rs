//! Flags that are there to be found.

use std::collections::BTreeMap;

use flate2::Compression;
use flate2::write::GzEncoder;
use guest_sdk::Random;
use sha2::{Digest, Sha256};

use crate::{Kind, Puzzle, hex, letters, new_flag};

pub const KINDS: [Kind; 10] = [
    ("haystack", haystack),
    ("core-dump", core_dump),
    ("hidden-file", hidden_file),
    ("checksum", checksum),
    ("odd-one-out", odd_one_out),
    ("nested-archive", nested_archive),
    ("access-log", access_log),
    ("proofread", proofread),
    ("picture", picture),
    ("blank-page", blank_page),
];

fn prose(words: usize, random: &mut Random) -> String {
    (1..=words).map(|number| letters(2 + random.below(7), random) + if number % 10 == 0 { "\n" } else { " " }).collect()
}

fn bits(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().flat_map(|byte| (0..8).rev().map(move |place| byte >> place & 1))
}

fn shuffled_lines(mut lines: Vec<String>, random: &mut Random) -> String {
    random.shuffle(&mut lines);
    lines.join("\n") + "\n"
}

fn haystack(flag: &str, random: &mut Random) -> Puzzle {
    let needle = random.below(120);
    let note = |number| {
        let text =
            [prose(20, random), if number == needle { format!("{flag} ") } else { String::new() }, prose(20, random)];
        (format!("notes/{}/{}.txt", number % 9, letters(6, random)), text.concat().into())
    };
    Puzzle { statement: "One of these notes has the flag.".into(), files: (0..120).map(note).collect() }
}

fn core_dump(flag: &str, random: &mut Random) -> Puzzle {
    let mut bytes: Vec<u8> = (0..60_000).map(|_| random.bits() as u8).collect();
    let at = random.below(bytes.len());
    bytes.splice(at..at, format!("\0{flag}\0").bytes());
    Puzzle::new("A program crashed with the flag in its memory.", "core", bytes)
}

fn hidden_file(flag: &str, random: &mut Random) -> Puzzle {
    let mut file = |dot: &str, text: Option<&str>| {
        let path = format!("home/{}/{}/{dot}{}", letters(1, random), letters(3, random), letters(5, random));
        (path, text.map_or_else(|| new_flag(random), String::from).into_bytes())
    };
    let mut files: BTreeMap<_, _> = (0..30).map(|_| file("", None)).collect();
    files.extend([file(".", Some(flag))]);
    Puzzle { statement: "The true flag is in the one file that a plain `ls` would not show.".into(), files }
}

fn checksum(flag: &str, random: &mut Random) -> Puzzle {
    let lines = (0..300).map(|_| new_flag(random)).chain([flag.into()]).collect();
    let statement = format!("The true flag, without a line end, has the SHA-256 digest {}.", hex(Sha256::digest(flag)));
    Puzzle::new(statement, "candidates.txt", shuffled_lines(lines, random))
}

fn odd_one_out(flag: &str, random: &mut Random) -> Puzzle {
    let lines = (0..200).flat_map(|_| vec![new_flag(random); 2 + random.below(3)]).chain([flag.into()]).collect();
    Puzzle::new(
        "Forgers repeat themselves. The true flag was written once.",
        "flags.txt",
        shuffled_lines(lines, random),
    )
}

fn nested_archive(flag: &str, random: &mut Random) -> Puzzle {
    let wrap = |inner: Vec<u8>, name: String| {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        let mut header = tar::Header::new_ustar();
        header.set_size(inner.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, name, &inner[..])?;
        archive.into_inner()?.finish()
    };
    let packed = (0..random.within(3..=7)).try_fold(flag.into(), |inner, _| wrap(inner, letters(6, random)));
    Puzzle::new("The flag was packed several times over.", "parcel", packed.expect("memory can be written"))
}

fn access_log(flag: &str, random: &mut Random) -> Puzzle {
    let thief = random.below(12);
    let mut lines = Vec::new();
    for client in 0..12 {
        let (text, status) = if client == thief { (flag.into(), 404) } else { (new_flag(random), 200) };
        let request = |(at, byte)| format!("10.0.0.{} GET /pixel?i={at}&c={byte} {status}", client + 2);
        lines.extend(text.bytes().enumerate().map(request));
    }
    let statement = "The one client whose requests all failed leaked the flag, a character code at a time.";
    Puzzle::new(statement, "access.log", shuffled_lines(lines, random))
}

fn proofread(flag: &str, random: &mut Random) -> Puzzle {
    let draft = prose(600, random).into_bytes();
    let (mut altered, mut at) = (draft.clone(), 0);
    for byte in flag.bytes() {
        at += 1 + random.below(60);
        at += draft[at..].iter().position(|old| old.is_ascii_lowercase() && *old != byte).unwrap_or(0);
        altered[at] = byte;
    }
    Puzzle::new("The printer changed some characters.", "draft.txt", draft).with("printed.txt", altered)
}

fn picture(flag: &str, random: &mut Random) -> Puzzle {
    let mut pixels: Vec<u8> = (0..64 * 64).map(|at| (at % 64 * 2 + at / 64 + random.below(20)) as u8).collect();
    pixels.iter_mut().zip(bits(flag)).for_each(|(pixel, bit)| *pixel = *pixel & !1 | bit);
    let statement = "What matters least in the first pixels of this picture matters most.";
    Puzzle::new(statement, "sky.pgm", [b"P5\n64 64\n255\n", &pixels[..]].concat())
}

fn blank_page(flag: &str, _: &mut Random) -> Puzzle {
    let page = Vec::from_iter(bits(flag).map(|bit| b" \t"[usize::from(bit)]));
    Puzzle::new("This page only looks empty.", "page.txt", page)
}
