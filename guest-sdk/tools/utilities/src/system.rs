//! `getconf` and `locale`: facts about the sandbox.

use std::io::Write;

use crate::{Outcome, Output, input};
use errors::Error;

const CATEGORIES: &str =
    "CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION";

pub fn getconf(out: &mut Output) -> Outcome {
    let name = input::text_arguments()?.into_iter().next().ok_or_else(|| Error::message("missing variable name"))?;
    let value = match name.as_str() {
        "_NPROCESSORS_ONLN" | "_NPROCESSORS_CONF" | "NPROCESSORS_ONLN" | "NPROCESSORS_CONF" => "1",
        "PAGESIZE" | "PAGE_SIZE" => "65536",
        "LONG_BIT" | "WORD_BIT" => "32",
        "CHAR_BIT" => "8",
        "INT_MAX" => "2147483647",
        "INT_MIN" => "-2147483648",
        "UINT_MAX" | "ULONG_MAX" => "4294967295",
        "ARG_MAX" => "2097152",
        "NAME_MAX" => "255",
        "OPEN_MAX" | "PATH_MAX" | "PIPE_BUF" => "4096",
        "PATH" | "CS_PATH" => "/bin:/usr/bin",
        _ => return Err(Error::Message(format!("Unrecognized variable `{name}'"))),
    };
    writeln!(out, "{value}")?;
    Ok(0)
}

pub fn locale(out: &mut Output) -> Outcome {
    let variable = |name: &str| std::env::var(name).unwrap_or_default();
    match input::text_arguments()?.first().map(String::as_str) {
        Some("-a" | "--all-locales") => writeln!(out, "C\nC.utf8\nPOSIX")?,
        Some("charmap") => {
            let chosen = ["LC_ALL", "LC_CTYPE", "LANG"].map(variable).into_iter().find(|value| !value.is_empty());
            let is_ascii = chosen.is_none_or(|name| name == "C" || name == "POSIX");
            writeln!(out, "{}", if is_ascii { "ANSI_X3.4-1968" } else { "UTF-8" })?;
        }
        Some(other) => return Err(Error::UnsupportedOption(other.to_owned())),
        None => {
            let (all, language) = (variable("LC_ALL"), variable("LANG"));
            writeln!(out, "LANG={language}\nLANGUAGE={}", variable("LANGUAGE"))?;
            let implied = [all.as_str(), &language].into_iter().find(|value| !value.is_empty()).unwrap_or("POSIX");
            for category in CATEGORIES.split(' ') {
                match variable(&format!("LC_{category}")) {
                    own if all.is_empty() && !own.is_empty() => writeln!(out, "LC_{category}={own}")?,
                    _ => writeln!(out, "LC_{category}=\"{implied}\"")?,
                }
            }
            writeln!(out, "LC_ALL={all}")?;
        }
    }
    Ok(0)
}
