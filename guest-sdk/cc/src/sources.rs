//! Finds out what it can about a source without compiling it.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Failure, Result};

const MAX_HEADERS: usize = 500;

pub fn read(path: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if path == "-" { io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { fs::read(path) };
    read.map_err(|error| Failure::error(format!("{path}: {error}")))
}

/// Returns the text after the directive `name`, if the line is that directive.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start_matches('\u{feff}').trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim())
}

/// Returns all of the user's headers that a source may include, or `None` if only a preprocessor could tell.
pub fn included_by(path: &Path, text: &str, include_dirs: &[String]) -> Option<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut pending = vec![(path.to_owned(), text.to_owned())];
    while let Some((path, text)) = pending.pop() {
        if found.len() > MAX_HEADERS {
            return None;
        }
        for operand in header_operands(&text)? {
            let name = operand.strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
            let own_dir = if operand.starts_with('"') || name.starts_with('/') { path.parent() } else { None };
            for header in own_dir.into_iter().chain(include_dirs.iter().map(Path::new)).map(|dir| dir.join(name)) {
                if header.is_file() && !found.contains(&header) {
                    pending.push((header.clone(), String::from_utf8_lossy(&fs::read(&header).ok()?).into_owned()));
                    found.push(header);
                }
            }
        }
    }
    Some(found)
}

/// Returns the rest of the line after each `#include` and `__has_include(`, or `None` if a directive may be hidden.
fn header_operands(text: &str) -> Option<Vec<&str>> {
    let mut operands = Vec::new();
    for line in
        text.lines().filter(|line| line.contains("include") || line.contains("_INCLUDE") || line.contains("embed"))
    {
        let has_comment_before = |word| line.split_once("*/").is_some_and(|(_, rest)| rest.contains(word));
        if let Some(operand) = directive(line, "include") {
            operands.push(operand);
        } else if directive(line, "embed").is_some()
            || (line.contains('#') && (has_comment_before("include") || has_comment_before("embed")))
        {
            return None;
        } else if !line.trim_start().starts_with("//") {
            // Libraries wrap `__has_include` in a macro, which they define with `(...)` for compilers that lack it.
            let probes = ["has_include", "has_include_next", "HAS_INCLUDE"]
                .into_iter()
                .flat_map(|name| line.split(name).skip(1));
            let probed = probes.filter_map(|rest| rest.trim_start().strip_prefix('(')).map(str::trim_start);
            operands.extend(probed.filter(|operand| !operand.starts_with("...")));
        }
    }
    Some(operands)
}

/// Returns whether a source or one of its headers passes `test`. If the headers are unknown, the answer is true.
pub fn any_text(text: &str, headers: Option<&[PathBuf]>, test: fn(&str) -> bool) -> bool {
    let Some(headers) = headers else { return true };
    test(text) || headers.iter().flat_map(fs::read).any(|bytes| test(&String::from_utf8_lossy(&bytes)))
}

/// Returns whether the text uses `stat`'s permission bits. They cost a call beyond WASI, so other programs lack them.
pub fn mentions_modes(text: &str) -> bool {
    text.contains("st_mode") || text.contains("permissions(")
}

/// Returns whether the text needs libc++'s experimental flag, which makes the usual headers slower to read.
pub fn mentions_experimental_headers(text: &str) -> bool {
    text.contains("<execution>") || text.contains("<syncstream>")
}

pub fn mentions_atomics(text: &str) -> bool {
    text.contains("atomic") || text.contains("_Atomic") || text.contains("__sync_")
}

/// Returns whether the text includes a library header before anything that could change how that header is read.
pub fn starts_with_library_header(mut text: &str) -> bool {
    loop {
        text = text.trim_start_matches('\u{feff}').trim_start();
        let end = match directive(text, "pragma") {
            Some(pragma) if pragma.starts_with("pack") => return false,
            Some(_) => "\n",
            None if text.starts_with("//") => "\n",
            None if text.starts_with("/*") => "*/",
            None => return directive(text, "include").is_some_and(|operand| operand.starts_with('<')),
        };
        text = text.split_once(end).map_or("", |(_, rest)| rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_pragmas_may_come_before_a_precompiled_header() {
        assert!(starts_with_library_header(
            "\u{feff}/* a\n#define B */ // c\r\n#pragma GCC target(\"avx2\")\n# include<map>"
        ));
        for text in ["#define NDEBUG\n#include <cassert>", "#include \"mine.h\"", "/* open", "int main() {}"] {
            assert!(!starts_with_library_header(text), "{text}");
        }
    }

    #[test]
    fn a_header_whose_presence_is_asked_about_counts_as_included() {
        let text =
            "#if defined(__has_include) && __has_include( \"a.h\")\n#error include it\n#elif MY_HAS_INCLUDE(<b>)";
        assert_eq!(header_operands(text), Some(vec!["\"a.h\")", "<b>)"]));
    }

    #[test]
    fn an_include_that_takes_a_preprocessor_is_not_guessed_at() {
        let included = |text| included_by(Path::new("a.cpp"), text, &[]);
        assert_eq!(included("#include <vector>\n// #include NAME\nint include;"), Some(Vec::new()));
        for text in ["#include NAME", "/**/ #include \"a.h\"", "#if __has_include(NAME)", "#embed \"a\""] {
            assert_eq!(included(text), None, "{text}");
        }
    }
}
