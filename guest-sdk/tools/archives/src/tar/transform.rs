//! `--transform`. Its expressions are in `sed`'s syntax, so `sed` is run to apply them.

use guest_sdk::process::Command;

use errors::Error;

/// The kinds of names that an expression can apply to, in the order of their flags: `r`, `s` and `h`.
#[derive(Clone, Copy)]
pub enum NameKind {
    Member,
    SymlinkTarget,
    HardLinkTarget,
}

pub struct Transform {
    script: String,
    is_extended: bool,
    applies_to: [bool; 3],
}

impl Transform {
    /// Parses expressions such as `s,^,prefix/,S`, with semicolons between them.
    pub fn parse(mut text: &str) -> Result<Vec<Self>, Error> {
        let invalid = || Error::message("Invalid transform expression");
        let mut transforms = Vec::new();
        let mut default_kinds = [true; 3];
        while !text.is_empty() {
            let sets_default = text.starts_with("flags=");
            let length = if sets_default { "flags=".len() } else { substitution_length(text).ok_or_else(invalid)? };
            let (flags, rest) = text[length..].split_once(';').unwrap_or((&text[length..], ""));
            let applies_to = if sets_default { [false; 3] } else { default_kinds };
            let mut transform = Self { script: text[..length].to_owned(), is_extended: false, applies_to };
            for flag in flags.chars() {
                match flag {
                    'g' | '0'..='9' => transform.script.push(flag),
                    'i' => transform.script.push('I'),
                    'x' => transform.is_extended = true,
                    _ => transform.applies_to["rshRSH".find(flag).ok_or_else(invalid)? % 3] = flag.is_lowercase(),
                }
            }
            if sets_default {
                default_kinds = transform.applies_to;
            } else {
                transform.apply(b"")?;
                transforms.push(transform);
            }
            text = rest;
        }
        Ok(transforms)
    }

    fn apply(&self, name: &[u8]) -> Result<Vec<u8>, Error> {
        let input = [name, b"\0"].concat();
        let sed = Command::new("sed").env("LANG", "C.UTF-8").arg(if self.is_extended { "-zE" } else { "-z" });
        let mut output = sed.arg("-e").arg(&self.script).stdin(&input).output()?;
        if output.exit_code != 0 {
            let reason = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Message(format!("Invalid transform expression: {}", reason.trim_end())));
        }
        output.stdout.pop();
        Ok(output.stdout)
    }
}

/// Returns the length of the `s/old/new/` with which `text` starts. Any character may be the delimiter.
fn substitution_length(text: &str) -> Option<usize> {
    let delimiter = text.strip_prefix('s')?.chars().next()?;
    let mut characters = text.char_indices().skip(1);
    let mut count = 0;
    while let Some((index, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == delimiter {
            count += 1;
            if count == 3 {
                return Some(index + delimiter.len_utf8());
            }
        }
    }
    None
}

pub fn apply_all(transforms: &[Transform], name: &[u8], kind: NameKind) -> Result<Vec<u8>, Error> {
    let mut name = name.to_vec();
    for transform in transforms.iter().filter(|transform| transform.applies_to[kind as usize]) {
        name = transform.apply(&name)?;
    }
    Ok(name)
}
