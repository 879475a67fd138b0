//! Finds the files that a wildcard pattern names.

use bstr::{BString, ByteSlice};

use crate::pattern::{Pattern, PatternOptions};
use crate::state::{Options, Shell};
use crate::sys::{self, FileKind};

impl Shell {
    /// Returns the paths that match a pattern, sorted by their bytes, or `None` if the text has no wildcard.
    pub fn matching_paths(&self, text: &[u8]) -> Option<Vec<BString>> {
        if text.len() < 2 && !matches!(text, b"*" | b"?") {
            return None;
        }
        let options = PatternOptions {
            is_extended: self.options.contains(Options::EXTGLOB),
            ignores_case: self.options.contains(Options::NOCASEGLOB),
        };
        let steps = Vec::from_iter(text.split_str("/").map(|step| (step, Pattern::new(step, options))));
        if steps.iter().all(|(_, pattern)| pattern.as_literal().is_some()) {
            return None;
        }
        // Until the last step, each path is empty or ends with a slash.
        let mut paths = vec![BString::default()];
        for (number, (step, pattern)) in steps.iter().enumerate() {
            let is_last = number + 1 == steps.len();
            let mut next = Vec::new();
            for directory in paths {
                if *step == b"**" && self.options.contains(Options::GLOBSTAR) {
                    next.push(directory.clone());
                    self.add_tree(&directory, is_last, &mut next);
                    continue;
                }
                let names = match pattern.as_literal() {
                    Some(name) => vec![name.into()],
                    None => self.matching_names(&directory, pattern),
                };
                let slash: &[u8] = if is_last { b"" } else { b"/" };
                next.extend(names.iter().map(|name| [&directory, &name[..], slash].concat().into()));
            }
            paths = next;
        }
        let ends_with_wildcard = steps.last().is_some_and(|(step, it)| it.as_literal().is_none() && *step != b"**");
        paths.retain(|path| ends_with_wildcard || sys::link_status(path).is_some());
        self.remove_ignored(&mut paths, options);
        paths.sort();
        paths.dedup();
        Some(paths)
    }

    fn ignored_patterns(&self) -> Option<&BString> {
        self.variables.text("GLOBIGNORE").filter(|patterns| !patterns.is_empty())
    }

    fn shows_hidden_files(&self) -> bool {
        self.options.contains(Options::DOTGLOB) || self.ignored_patterns().is_some()
    }

    fn matching_names(&self, directory: &[u8], pattern: &Pattern) -> Vec<BString> {
        let mut names = list(directory);
        if pattern.starts_with_dot()
            && !self.options.contains(Options::GLOBSKIPDOTS)
            && self.ignored_patterns().is_none()
        {
            names.extend([".".into(), "..".into()]);
        }
        let allows_hidden = pattern.starts_with_dot() || self.shows_hidden_files();
        names.retain(|name| (allows_hidden || !name.starts_with(b".")) && pattern.matches(name));
        names
    }

    /// Adds all paths below a directory if `is_last`, and otherwise only the directories. No link is followed.
    fn add_tree(&self, directory: &[u8], is_last: bool, paths: &mut Vec<BString>) {
        for name in list(directory).into_iter().filter(|name| !name.starts_with(b".") || self.shows_hidden_files()) {
            let path = BString::from([directory, &name].concat());
            let with_slash = BString::from([&path[..], b"/"].concat());
            if sys::link_status(&path).is_some_and(|status| status.kind == FileKind::Directory) {
                self.add_tree(&with_slash, is_last, paths);
                paths.push(if is_last { path } else { with_slash });
            } else if is_last {
                paths.push(path);
            }
        }
    }

    fn remove_ignored(&self, paths: &mut Vec<BString>, options: PatternOptions) {
        let depth = |path: &[u8]| path.find_iter("/").count();
        for text in self.ignored_patterns().into_iter().flat_map(|patterns| split_patterns(patterns)) {
            let pattern = Pattern::new(text, options);
            paths.retain(|path| depth(path) != depth(text) || !pattern.matches(path));
        }
    }
}

fn list(directory: &[u8]) -> Vec<BString> {
    sys::list(if directory.is_empty() { b"." } else { directory })
}

/// Splits the value of `GLOBIGNORE` at each colon that is outside brackets.
fn split_patterns(patterns: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut depth = 0;
    patterns.split(move |byte| {
        depth += i32::from(*byte == b'[') - i32::from(*byte == b']');
        *byte == b':' && depth <= 0
    })
}
