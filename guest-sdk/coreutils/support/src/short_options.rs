//! Rewrites groups of short options that uutils would misread.
//!
//! clap drops the `=` of `paste -sd=`. `uniq -cw3` and `split -dl9` take their digits for an obsolete option, and
//! `pr -3t` does not find its number of columns.

use std::ffi::OsString;

/// The letters that take a value, for the commands that are affected.
fn letters_with_values(command: &str) -> Option<&'static str> {
    Some(match command {
        "basename" | "tac" => "s",
        "csplit" => "bfn",
        "cut" => "bcdf",
        "join" => "aejotv12",
        "nl" => "bdfhilnsvw",
        "numfmt" | "paste" => "d",
        "pr" => "DehilNnoSsWw",
        "sort" => "koSTt",
        "split" => "abClnt",
        "uniq" => "fsw",
        _ => return None,
    })
}

/// Gives each option that takes a value an argument of its own: `-sd=` becomes `-s -d==`.
pub fn separate(command: &str, arguments: Vec<OsString>) -> Vec<OsString> {
    let Some(letters) = letters_with_values(command) else {
        return arguments;
    };
    let mut result = Vec::new();
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        let group = argument.to_str().and_then(|text| text.strip_prefix('-'));
        let Some(group) = group.filter(|group| !group.is_empty() && !group.starts_with('-')) else {
            let ends_options = argument == "--";
            result.push(argument);
            if ends_options {
                break;
            }
            continue;
        };
        let (flags, option) = group.split_at(group.find(|letter| letters.contains(letter)).unwrap_or(group.len()));
        if command == "pr" {
            let (digits, others): (String, String) = flags.chars().partition(char::is_ascii_digit);
            result.extend([digits, others].iter().filter(|part| !part.is_empty()).map(|part| dashed(part)));
        } else if !flags.is_empty() {
            result.push(dashed(flags));
        }
        match option.split_at_checked(1) {
            None => {}
            // These have an optional value, which is never the next argument.
            Some(("s", "")) if command == "pr" => result.push(dashed("s\t")),
            Some(("n", "")) if command == "pr" => result.push(dashed("n5")),
            Some(("e" | "i" | "S", "")) if command == "pr" => result.push(dashed(option)),
            Some((_, "")) => match arguments.next() {
                // clap would take a value such as `---` for an option.
                Some(value) if value.as_encoded_bytes().starts_with(b"-") => {
                    result.push(OsString::from_iter([dashed(option), value]));
                }
                value => result.extend(std::iter::once(dashed(option)).chain(value)),
            },
            // `sort` keeps the `=` by itself.
            Some((letter, value)) if value.starts_with('=') && command != "sort" => {
                result.push(dashed(&format!("{letter}={value}")));
            }
            Some(_) => result.push(dashed(option)),
        }
    }
    result.extend(arguments);
    result
}

fn dashed(letters: &str) -> OsString {
    format!("-{letters}").into()
}
