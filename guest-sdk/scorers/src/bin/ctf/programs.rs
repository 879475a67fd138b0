//! Flags that a small program accepts.

use guest_sdk::Random;

use crate::{Kind, Puzzle};

pub const KINDS: [Kind; 3] = [("python-lock", python_lock), ("c-lock", c_lock), ("shell-lock", shell_lock)];

const STATEMENT: &str = "The flag is the one input that this program accepts.";

fn python_lock(flag: &str, random: &mut Random) -> Puzzle {
    let (mut order, step) = (Vec::from_iter(0..flag.len()), 3 + random.below(20));
    random.shuffle(&mut order);
    let pins =
        Vec::from_iter(order.iter().enumerate().map(|(at, from)| usize::from(flag.as_bytes()[*from]) + step * at));
    let source = format!(
        "ORDER = {order:?}\nPINS = {pins:?}\nSTEP = {step}\nkey = input()\n\
         fits = len(key) == len(ORDER) and [ord(key[k]) + STEP * i for i, k in enumerate(ORDER)] == PINS\n\
         print(\"open\" if fits else \"shut\")\n"
    );
    Puzzle::new(STATEMENT, "lock.py", source)
}

fn c_lock(flag: &str, random: &mut Random) -> Puzzle {
    let (first, factor) = (random.bits() as u8, random.bits() as u8 | 3);
    let pins = flag.bytes().scan(first, |last, byte| {
        *last = (*last ^ byte).wrapping_mul(factor);
        Some(last.to_string())
    });
    let source = format!(
        "#include <stdio.h>\n\nconst unsigned char pins[] = {{{}}};\n\nint main(void) {{\n  unsigned char last = {first};\n  \
         for (unsigned i = 0; i < sizeof pins; i++) {{\n    last = (last ^ getchar()) * {factor};\n    \
         if (last != pins[i]) return puts(\"shut\"), 1;\n  }}\n  return puts(\"open\"), 0;\n}}\n",
        Vec::from_iter(pins).join(", ")
    );
    Puzzle::new(STATEMENT, "lock.c", source)
}

fn shell_lock(flag: &str, random: &mut Random) -> Puzzle {
    let mut alphabet = Vec::from_iter('a'..='z');
    random.shuffle(&mut alphabet);
    let replace = |c: char| if c.is_ascii_lowercase() { alphabet[c as usize - 'a' as usize] } else { c };
    let (table, pins) = (String::from_iter(&alphabet), String::from_iter(flag.chars().rev().map(replace)));
    let source = format!(
        "read key\nturned=$(echo \"$key\" | tr a-z {table} | rev)\n[ \"$turned\" = '{pins}' ] && echo open || echo shut\n"
    );
    Puzzle::new(STATEMENT, "lock.sh", source)
}
