//! Paths inside a repository: how they are chosen by pathspecs, and how they are printed.

use std::sync::atomic::{AtomicBool, Ordering};

use gix_glob::wildmatch;

use crate::error::Result;
use crate::object::Files;
use crate::repository::Repository;

/// The setting `core.quotePath`: whether bytes outside ASCII are escaped in printed paths.
pub static QUOTE_NON_ASCII: AtomicBool = AtomicBool::new(true);

const ESCAPES: [(u8, u8); 9] =
    [(7, b'a'), (8, b'b'), (9, b't'), (10, b'n'), (11, b'v'), (12, b'f'), (13, b'r'), (b'"', b'"'), (b'\\', b'\\')];

#[derive(Default, Clone)]
pub struct Pathspec {
    pub included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

#[derive(Clone)]
pub struct Pattern {
    pub typed: String,
    /// The pattern, relative to the root of the work tree.
    pub path: String,
}

impl Pattern {
    pub fn matches(&self, path: &str) -> bool {
        if self.typed.ends_with('/') && path == self.path {
            return false;
        }
        is_within(path, &self.path) || glob_matches(&self.path, path)
    }
}

impl Pathspec {
    pub fn new(repo: &Repository, words: &[String]) -> Result<Pathspec> {
        let mut pathspec = Pathspec::default();
        for word in words {
            let excluded = [":!", ":^", ":(exclude)"].iter().find_map(|magic| word.strip_prefix(magic));
            let from_root = [":/", ":(top)"].iter().find_map(|magic| word.strip_prefix(magic));
            let path = match (excluded, from_root) {
                (Some(path), _) => repo.path_from_root(path)?,
                (_, Some(path)) => repo.path_from_root(repo.root.join(path))?,
                _ if word.starts_with(':') => unsupported!("the pathspec magic in '{word}'"),
                _ if word.is_empty() => fatal!("empty string is not a valid pathspec"),
                _ => repo.path_from_root(word)?,
            };
            let list = if excluded.is_some() { &mut pathspec.excluded } else { &mut pathspec.included };
            list.push(Pattern { typed: word.clone(), path });
        }
        Ok(pathspec)
    }

    /// Like `new`, but an empty list of words means the working directory and not the whole work tree.
    pub fn or_current(repo: &Repository, words: &[String]) -> Result<Pathspec> {
        if words.is_empty() { Pathspec::new(repo, &[".".into()]) } else { Pathspec::new(repo, words) }
    }

    /// Returns a pathspec that matches the given paths, which are relative to the root.
    pub fn of_paths(paths: impl IntoIterator<Item = String>) -> Pathspec {
        let included = paths.into_iter().map(|path| Pattern { typed: path.clone(), path }).collect();
        Pathspec { included, excluded: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.included.is_empty() && self.excluded.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        let is_included = self.included.is_empty() || self.included.iter().any(|pattern| pattern.matches(path));
        is_included && !self.excluded.iter().any(|pattern| pattern.matches(path))
    }

    pub fn select(&self, files: &Files) -> Files {
        files.iter().filter(|(path, _)| self.matches(path)).map(|(path, entry)| (path.clone(), *entry)).collect()
    }

    /// Fails unless every pattern matches one of the paths.
    pub fn require_matches<'a>(&self, paths: impl Iterator<Item = &'a String> + Clone) -> Result {
        for pattern in &self.included {
            if !paths.clone().any(|path| pattern.matches(path)) {
                refuse!("pathspec '{}' did not match any file(s) known to git", pattern.typed);
            }
        }
        Ok(())
    }
}

pub fn glob_matches(pattern: &str, text: &str) -> bool {
    wildmatch(pattern.into(), text.into(), wildmatch::Mode::empty())
}

/// Whether `path` is `folder` or lies inside it. The root is the empty path.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The folders above a path, outermost first: `a` and `a/b` for `a/b/c`.
pub fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a path may be tracked: it stays inside the work tree and outside `.git`.
pub fn is_valid(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}

/// Returns `path` relative to the folder `prefix`, which is empty or ends in a slash.
pub fn relative(path: &str, prefix: &str) -> String {
    let pairs = path.split_inclusive('/').zip(prefix.split_inclusive('/'));
    let shared: usize = pairs.take_while(|(a, b)| a == b).map(|(part, _)| part.len()).sum();
    let result = "../".repeat(prefix[shared..].matches('/').count()) + &path[shared..];
    if result.is_empty() { "./".into() } else { result }
}

/// The path as a C string if it holds unusual characters, and otherwise as it is.
pub fn quote(path: &str) -> String {
    let mut text = Vec::new();
    for byte in path.bytes() {
        if let Some((_, letter)) = ESCAPES.iter().find(|(escaped, _)| *escaped == byte) {
            text.extend([b'\\', *letter]);
        } else if byte.is_ascii_control() || (!byte.is_ascii() && QUOTE_NON_ASCII.load(Ordering::Relaxed)) {
            text.extend(format!("\\{byte:03o}").bytes());
        } else {
            text.push(byte);
        }
    }
    if text.len() == path.len() { path.into() } else { format!("\"{}\"", String::from_utf8_lossy(&text)) }
}

pub fn unquote(text: &str) -> Option<String> {
    let Some(quoted) = text.strip_prefix('"') else { return Some(text.into()) };
    let mut bytes = quoted.bytes();
    let mut path = Vec::new();
    loop {
        match bytes.next()? {
            b'"' => return String::from_utf8(path).ok(),
            b'\\' => {
                let first = bytes.next()?;
                path.push(match ESCAPES.iter().find(|(_, letter)| *letter == first) {
                    Some((byte, _)) => *byte,
                    None => u8::from_str_radix(str::from_utf8(&[first, bytes.next()?, bytes.next()?]).ok()?, 8).ok()?,
                });
            }
            byte => path.push(byte),
        }
    }
}

/// Prints a path on a line of its own, or unquoted and ended by a NUL, as for `-z`.
pub fn print(path: &str, nul_terminated: bool) {
    if nul_terminated { out!("{path}\0") } else { outln!("{}", quote(path)) }
}
