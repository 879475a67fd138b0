//! Finds sources that belong to the tests or the benchmark although their names do not say so.
//!
//! The code that is to be improved is used by both. What only one of them uses is a test framework, a reference
//! solution or a generator of work, or else it is code in which no test would notice a fault.

use std::collections::BTreeSet;

use super::frozen::{C_SOURCES, extension, is_source, stem};
use super::named_files::named_by;
use crate::common::Result;
use crate::store::Store;
use crate::task::Task;
use crate::task::runner::text_at;

/// A line with one of these words may load another file.
const LOADING_WORDS: [&str; 4] = ["include", "import", "from", "require"];

/// A project's files and commands, to be searched for which files use which.
pub(super) struct ProjectSources<'a> {
    pub store: &'a Store,
    /// A task whose start is the project. It says which files are frozen so far.
    pub task: &'a Task,
    /// The paths of all the project's files.
    pub files: &'a [String],
    pub test_command: &'a str,
    pub bench_command: &'a str,
}

/// The names that some files use.
#[derive(Default)]
pub(super) struct UsedNames {
    /// The words anywhere in the files' text.
    pub mentioned: BTreeSet<String>,
    /// The words on lines that may load another file.
    loaded: BTreeSet<String>,
}

impl UsedNames {
    fn add(&mut self, text: &str, own_name: &str) {
        for line in text.lines() {
            let is_loading = words(line).any(|word| LOADING_WORDS.contains(&word));
            for word in words(line).filter(|word| *word != own_name) {
                self.mentioned.insert(word.into());
                if is_loading {
                    self.loaded.insert(word.into());
                }
            }
        }
    }

    /// Whether these files load a name that the `other` files never mention.
    fn loads_alone(&self, name: &str, other: &Self) -> bool {
        self.loaded.contains(name) && !other.mentioned.contains(name)
    }
}

impl ProjectSources<'_> {
    /// Collects the names that some of the project's files use. A file's use of its own name does not count.
    pub fn names_used_by<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> Result<UsedNames> {
        let mut names = UsedNames::default();
        for path in paths {
            names.add(&text_at(self.store, self.task.start, path)?, stem(path));
        }
        Ok(names)
    }

    /// Returns the frozen sources that the benchmark most likely starts in.
    pub fn benchmark_sources(&self) -> Result<Vec<String>> {
        let named = named_by(self.store, self.task.start, self.files, self.bench_command)?;
        let is_run = |path: &str| {
            if C_SOURCES.contains(&extension(path)) {
                // `make` counts as naming every program's source, so the program's own name must be in the command.
                self.bench_command.contains(stem(path))
            } else {
                named.contains(path)
            }
        };
        let frozen = Vec::from_iter(self.files.iter().filter(|path| is_source(path) && self.task.is_frozen(path)));
        let mut found = Vec::from_iter(frozen.iter().filter(|path| is_run(path)));
        if found.is_empty() {
            found.extend(frozen.iter().filter(|path| path.to_lowercase().contains("bench")));
        }
        Ok(found.into_iter().map(|path| (*path).clone()).collect())
    }

    /// Returns the editable sources that only the tests load, or only the benchmark.
    pub fn support_code(&self) -> Result<Vec<String>> {
        let sources = self.files.iter().filter(|path| is_source(path));
        let (frozen, editable): (Vec<_>, Vec<_>) = sources.partition(|path| self.task.is_frozen(path));
        let benchmark_sources = self.benchmark_sources()?;
        let named_by_tests = named_by(self.store, self.task.start, self.files, self.test_command)?;
        let is_test = |path: &&String| !benchmark_sources.contains(path) || named_by_tests.contains(*path);
        let test_sources = Vec::from_iter(frozen.iter().copied().filter(is_test));
        if benchmark_sources.is_empty() || test_sources.is_empty() {
            return Ok(Vec::new());
        }

        // The benchmark consists of its own sources, and of the frozen sources that those mention.
        let mentioned = self.names_used_by(&benchmark_sources)?.mentioned;
        let is_in_benchmark = |path: &&String| benchmark_sources.contains(path) || mentioned.contains(stem(path));
        let mut by_benchmark = self.names_used_by(frozen.iter().copied().filter(is_in_benchmark))?;
        by_benchmark.add(self.bench_command, "");
        let mut by_tests = self.names_used_by(test_sources)?;
        by_tests.add(self.test_command, "");
        let by_editable = self.names_used_by(editable.iter().copied())?;

        let mut support = Vec::new();
        for &path in &editable {
            let name = stem(path);
            let has_one_user = by_tests.loads_alone(name, &by_benchmark) || by_benchmark.loads_alone(name, &by_tests);
            if !has_one_user || by_editable.mentioned.contains(name) {
                continue;
            }
            // A C source is linked without being loaded, and its header has the same name.
            let shares_its_name = editable.iter().any(|&other| other != path && stem(other) == name);
            if !C_SOURCES.contains(&extension(path)) && !shares_its_name {
                support.push(path.clone());
            }
        }
        Ok(support)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}
