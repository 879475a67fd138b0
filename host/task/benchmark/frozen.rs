//! Which of a project's files an agent may change: source code that is no part of the tests or the benchmark.

use std::collections::BTreeMap;

use globset::GlobSet;

use crate::common::{Result, text};
use crate::task::globs::exact_globs;

/// The file in which the agent keeps its lessons. The agent may write the file, but no submission has it.
pub(super) const NOTES: &str = "NOTES.md";

pub(super) const C_SOURCES: [&str; 4] = ["c", "cc", "cpp", "cxx"];
pub(super) const C_HEADERS: [&str; 8] = ["h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tpp"];
const SCRIPTS: [&str; 14] =
    ["py", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rb", "sh", "bash", "awk", "sql"];

/// The names of files and folders that are frozen at any depth.
const USUAL_NAMES: [&str; 8] = [
    "{[Tt]est,[Tt]ests,[Tt]est[-_.]*,[Tt]ests[-_.]*,test*.py,*unittest*,spec,__tests__,__mocks__,testdata,fixtures}",
    "{*[-_.]test,*[-_.]tests,*[-_.]spec,*Test,*Tests}.*",
    "{[Bb]ench,[Bb]ench[-_.]*,benches,[Bb]enchmark*,*[-_.]bench.*,*[-_.]benchmark.*}",
    // Test frameworks that projects keep a copy of.
    "{catch.hpp,catch_amalgamated.*,[Cc]atch2,doctest.h,gtest,gmock,googletest,unity.[ch],acutest.h,greatest.h,utest.h}",
    // What Python and Node load unasked.
    "{conftest.py,sitecustomize*,usercustomize*,__pycache__,*.pyc,*.pth,*.dist-info,*.egg-info,node_modules}",
    // Settings, which stay frozen in a folder that is freed.
    "{setup.py,noxfile.py,*.config.*,pytest.ini,pytest.toml,tox.ini,setup.cfg,pyproject.toml,package.json}",
    "{[Mm]akefile,GNUmakefile,*.mk}",
    ".*",
];

/// Decides which of a project's files are frozen, from the patterns of its benchmark.
pub(in crate::task) struct Frozen {
    frozen: GlobSet,
    unfrozen: GlobSet,
}

pub(super) fn usual_patterns() -> impl Iterator<Item = String> {
    USUAL_NAMES.iter().map(|names| format!("**/{names}"))
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns a file's name up to its last dot.
pub(super) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub(super) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub(super) fn is_source(path: &str) -> bool {
    [&C_SOURCES[..], &C_HEADERS, &SCRIPTS].iter().any(|kinds| kinds.contains(&extension(path)))
}

/// Returns a path, and then each folder above it.
pub(super) fn path_and_parents(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}

impl Frozen {
    pub fn new(frozen: &[String], unfrozen: &[String]) -> Result<Self> {
        Ok(Self { frozen: exact_globs(frozen)?, unfrozen: exact_globs(unfrozen)? })
    }

    /// Whether a file is frozen. The pattern that names the file, or else the nearest folder above it, decides. So
    /// freeing `src` leaves `src/tests` frozen. If no pattern applies, only source code is free.
    pub fn contains(&self, path: &str) -> bool {
        for candidate in path_and_parents(path) {
            if self.unfrozen.is_match(candidate) {
                return false;
            }
            if self.frozen.is_match(candidate) {
                return true;
            }
        }
        !is_source(path)
    }
}

/// Lists the `chosen` among `all` files in at most `max_names` names. A folder stands for its files if all are chosen.
pub(super) fn outline(chosen: &[String], all: &[String], max_names: usize) -> String {
    let chosen_counts = count_files_below(chosen);
    let all_counts = count_files_below(all);
    let stands_for_its_files =
        |folder: &&str| chosen_counts[*folder] > 1 && chosen_counts.get(*folder) == all_counts.get(*folder);
    let mut labels = BTreeMap::new();
    for path in chosen {
        let (listed_path, label) = match path_and_parents(path).skip(1).filter(stands_for_its_files).last() {
            Some(folder) => (folder, format!("{folder}/ ({} files)", chosen_counts[folder])),
            None => (path.as_str(), path.clone()),
        };
        labels.insert(listed_path, text::one_line(&label, 120));
    }
    text::first_few(&Vec::from_iter(labels.into_values()), max_names)
}

/// Counts the files at or below each path that leads to one of `files`.
fn count_files_below(files: &[String]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for path in files.iter().flat_map(|file| path_and_parents(file)) {
        *counts.entry(path).or_default() += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_source_code_outside_the_tests_is_free_and_the_nearest_pattern_decides() {
        let patterns = Vec::from_iter(usual_patterns().chain(["src".into()]));
        let frozen = Frozen::new(&patterns, &["src".into(), "tests/table.py".into()]).unwrap();
        for path in ["latest.py", "lib/contest.cpp", "src/weights.bin", "tests/table.py", "inspect_it.js"] {
            assert!(!frozen.contains(path), "{path}");
        }
        for path in
            ["input.txt", "a/test_b.py", "a/BTest.cpp", "b.spec.ts", "src/tests/a.py", "src/pytest.ini", ".ci/a.sh"]
        {
            assert!(frozen.contains(path), "{path}");
        }
    }
}
