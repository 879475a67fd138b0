//! Flags that are only written another way.

use base64::prelude::{BASE64_STANDARD, Engine};
use guest_sdk::Random;

use crate::{Kind, Puzzle, hex};

pub const KINDS: [Kind; 5] = [
    ("onion", onion),
    ("mirror", mirror),
    ("switches", switches),
    ("old-terminal", old_terminal),
    ("redirect", redirect),
];

fn onion(flag: &str, random: &mut Random) -> Puzzle {
    let text = (0..random.within(3..=8)).fold(flag.into(), |text: String, _| BASE64_STANDARD.encode(text));
    Puzzle::new("One encoding, many layers.", "onion.txt", text + "\n")
}

fn mirror(flag: &str, _: &mut Random) -> Puzzle {
    Puzzle::new("These bytes were seen in a mirror.", "bytes.txt", hex(flag.bytes().rev()) + "\n")
}

fn switches(flag: &str, _: &mut Random) -> Puzzle {
    let rows = flag.bytes().map(|byte| format!("{byte:07b}\n").replace('0', "_").replace('1', "#"));
    Puzzle::new("Each row of switches is a character.", "panel.txt", String::from_iter(rows))
}

fn old_terminal(flag: &str, _: &mut Random) -> Puzzle {
    let codes = flag.bytes().map(|byte| format!("{byte:o} "));
    Puzzle::new("This terminal has never shown an 8 or a 9.", "codes.txt", String::from_iter(codes))
}

fn redirect(flag: &str, random: &mut Random) -> Puzzle {
    let escape = |text: String| String::from_iter(text.bytes().map(|byte| format!("%{byte:02X}")));
    let text = (0..random.within(2..=3)).fold(flag.into(), |text, _| escape(text));
    Puzzle::new("Each server on the way escaped the address again.", "request.txt", format!("GET /go?to={text}\n"))
}
