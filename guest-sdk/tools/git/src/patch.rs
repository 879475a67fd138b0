//! Reads unified diffs, with or without git's headers, and applies their hunks.

use std::mem::swap;

use crate::diff::lines;
use crate::error::{Error, Result};
use crate::paths;

#[derive(Default)]
pub struct FilePatch {
    /// The path before the patch, or `None` for a file that is created.
    pub old_path: Option<String>,
    /// The path after the patch, or `None` for a file that is deleted.
    pub new_path: Option<String>,
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    pub is_rename: bool,
    pub is_copy: bool,
    /// Whether the patch has a `diff --git` header. If so, paths start at the root, not the working directory.
    pub has_git_header: bool,
    pub hunks: Vec<Hunk>,
}

pub struct Hunk {
    pub old_start: usize,
    new_start: usize,
    /// Each line with its sign: a space, `-` or `+`.
    lines: Vec<(u8, Vec<u8>)>,
}

pub struct Parser<'a> {
    lines: Vec<&'a [u8]>,
    next: usize,
    /// How many leading folders to drop from each path.
    strip: usize,
    /// Whether to distrust the counts in the headers of hunks.
    recount: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], strip: usize, recount: bool) -> Parser<'a> {
        Parser { lines: lines::split(text), next: 0, strip, recount }
    }

    pub fn parse(mut self) -> Result<Vec<FilePatch>> {
        let mut patches = Vec::new();
        while self.next < self.lines.len() {
            let mut patch = if self.is_at(0, "diff --git ") {
                self.git_header()?
            } else if self.is_at_plain_header() {
                self.plain_header()?
            } else if self.is_at(0, "@@ -") {
                return Err(Error::BadPatch(format!(
                    "patch fragment without header at line {}: {}",
                    self.next + 1,
                    self.text()
                )));
            } else {
                self.next += 1;
                continue;
            };
            while self.is_at(0, "@@ -") {
                patch.hunks.push(self.hunk()?);
            }
            let changes_only_content = patch.old_path == patch.new_path && patch.old_mode == patch.new_mode;
            if patch.hunks.is_empty() && changes_only_content {
                return Err(Error::BadPatch(format!("patch with only garbage at line {}", self.next + 1)));
            }
            patches.push(patch);
        }
        Ok(patches)
    }

    fn is_at(&self, ahead: usize, start: &str) -> bool {
        self.lines.get(self.next + ahead).is_some_and(|line| line.starts_with(start.as_bytes()))
    }

    fn is_at_plain_header(&self) -> bool {
        self.is_at(0, "--- ") && self.is_at(1, "+++ ") && self.is_at(2, "@@ -")
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(self.lines.get(self.next).unwrap_or(&&[][..])).trim_end_matches(['\r', '\n']).into()
    }

    fn corrupt(&self) -> Error {
        Error::BadPatch(format!("corrupt patch at line {}", self.next + 1))
    }

    /// The path in a header, or `None` for /dev/null.
    fn path(&self, field: &str, strip: usize) -> Result<Option<String>> {
        let name = paths::unquote(field.split('\t').next().unwrap_or(field)).ok_or_else(|| self.corrupt())?;
        if name == "/dev/null" {
            return Ok(None);
        }
        Ok(name.splitn(strip + 1, '/').last().map(String::from))
    }

    fn plain_header(&mut self) -> Result<FilePatch> {
        let mut paths = [None, None];
        for path in &mut paths {
            let text = self.text();
            // `diff -N` dates a missing file at the start of 1970.
            let is_missing = text.contains("\t1970-01-01 00:00:00");
            let named = self.path(&text[4..], self.strip)?;
            *path = if is_missing { None } else { named };
            self.next += 1;
        }
        // Two different names, such as `f.orig` and `f`, stand for one file.
        if let [Some(old), Some(new)] = &mut paths {
            if new.starts_with(old.as_str()) { new.clone_from(old) } else { old.clone_from(new) }
        }
        let [old_path, new_path] = paths;
        Ok(FilePatch { old_path, new_path, ..FilePatch::default() })
    }

    fn git_header(&mut self) -> Result<FilePatch> {
        let mut patch = FilePatch { has_git_header: true, ..FilePatch::default() };
        // The line holds the same name twice, unless later lines name both files.
        let names = self.text().split_off("diff --git ".len());
        for (at, _) in names.match_indices(' ') {
            if let (Ok(old), Ok(new)) = (self.path(&names[..at], self.strip), self.path(&names[at + 1..], self.strip))
                && old == new
            {
                (patch.old_path, patch.new_path) = (old, new);
            }
        }
        loop {
            self.next += 1;
            let text = self.text();
            let mode = |digits: &str| u32::from_str_radix(digits.trim(), 8).map(Some).map_err(|_| self.corrupt());
            let bare_path = |field: &str| self.path(field, self.strip.saturating_sub(1));
            let (first, rest) = text.split_once(' ').unwrap_or((&text, ""));
            match (first, rest.split_once(' ').unwrap_or((rest, ""))) {
                ("---", _) => patch.old_path = self.path(rest, self.strip)?,
                ("+++", _) => patch.new_path = self.path(rest, self.strip)?,
                ("old", ("mode", digits)) => patch.old_mode = mode(digits)?,
                ("new", ("mode", digits)) => patch.new_mode = mode(digits)?,
                ("new", ("file", rest)) => {
                    (patch.old_path, patch.new_mode) = (None, mode(rest.trim_start_matches("mode"))?)
                }
                ("deleted", ("file", rest)) => {
                    (patch.new_path, patch.old_mode) = (None, mode(rest.trim_start_matches("mode"))?)
                }
                ("rename" | "copy", ("from", path)) => patch.old_path = bare_path(path)?,
                ("rename", ("to", path)) => (patch.new_path, patch.is_rename) = (bare_path(path)?, true),
                ("copy", ("to", path)) => (patch.new_path, patch.is_copy) = (bare_path(path)?, true),
                ("index" | "similarity" | "dissimilarity", _) => {}
                ("Binary", ("files", _)) | ("GIT", ("binary", _)) => unsupported!("a binary patch"),
                _ if patch.old_path.is_none() && patch.new_path.is_none() => return Err(self.corrupt()),
                _ => return Ok(patch),
            }
        }
    }

    fn hunk(&mut self) -> Result<Hunk> {
        let [(old_start, mut old_left), (new_start, mut new_left)] =
            parse_ranges(&self.text()).ok_or_else(|| self.corrupt())?;
        let mut hunk = Hunk { old_start, new_start, lines: Vec::new() };
        self.next += 1;
        loop {
            let is_in_hunk = [" ", "-", "+", "\n"].iter().any(|sign| self.is_at(0, sign)) && !self.is_at_plain_header();
            let is_complete = if self.recount { !is_in_hunk } else { old_left == 0 && new_left == 0 };
            if is_complete {
                return Ok(hunk);
            }
            let (sign, mut text) = match self.lines.get(self.next) {
                // Editors drop the space from an empty line of context.
                Some([b'\n']) => (b' ', b"\n".to_vec()),
                Some([sign @ (b' ' | b'-' | b'+'), text @ ..]) if text.ends_with(b"\n") => (*sign, text.to_vec()),
                _ => return Err(self.corrupt()),
            };
            if !self.recount {
                old_left = old_left.checked_sub(usize::from(sign != b'+')).ok_or_else(|| self.corrupt())?;
                new_left = new_left.checked_sub(usize::from(sign != b'-')).ok_or_else(|| self.corrupt())?;
            }
            self.next += 1;
            if self.is_at(0, "\\ ") {
                text.pop();
                self.next += 1;
            }
            hunk.lines.push((sign, text));
        }
    }
}

/// The two starts and lengths in a line such as `@@ -3,2 +3 @@`.
fn parse_ranges(header: &str) -> Option<[(usize, usize); 2]> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let parse = |range: &str| {
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse().ok()?, length.parse().ok()?))
    };
    Some([parse(old)?, parse(new)?])
}

impl FilePatch {
    pub fn reverse(&mut self) {
        swap(&mut self.old_path, &mut self.new_path);
        swap(&mut self.old_mode, &mut self.new_mode);
        for hunk in &mut self.hunks {
            swap(&mut hunk.old_start, &mut hunk.new_start);
            for (sign, _) in hunk.lines.iter_mut().filter(|(sign, _)| *sign != b' ') {
                *sign = if *sign == b'+' { b'-' } else { b'+' };
            }
        }
    }

    pub fn count(&self, wanted: u8) -> usize {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|(sign, _)| *sign == wanted).count()
    }

    /// The patched text, or the first hunk that fits nowhere. A hunk may have moved, but its context must match.
    pub fn apply(&self, text: &[u8], allows_no_context: bool) -> std::result::Result<Vec<u8>, &Hunk> {
        // Lines that a hunk has produced are marked, so that no later hunk matches them.
        let mut lines: Vec<(&[u8], bool)> = lines::split(text).into_iter().map(|line| (line, false)).collect();
        for hunk in &self.hunks {
            let side = |other: u8| hunk.lines.iter().filter(move |(sign, _)| *sign != other).map(|(_, line)| &line[..]);
            let old: Vec<(&[u8], bool)> = side(b'+').map(|line| (line, false)).collect();
            let last = lines.len().checked_sub(old.len()).ok_or(hunk)?;
            let is_at_start = hunk.old_start == 0 || (hunk.old_start == 1 && !allows_no_context);
            let is_at_end = !allows_no_context && hunk.lines.last().is_some_and(|(sign, _)| *sign != b' ');
            let fits = |at: &usize| {
                (!is_at_start || *at == 0) && (!is_at_end || *at == last) && lines[*at..].starts_with(&old)
            };
            let expected = hunk.new_start.saturating_sub(1);
            let at = (0..=last).rev().filter(fits).min_by_key(|at| at.abs_diff(expected)).ok_or(hunk)?;
            lines.splice(at..at + old.len(), side(b'-').map(|line| (line, true)));
        }
        Ok(lines.into_iter().flat_map(|(line, _)| line).copied().collect())
    }
}
