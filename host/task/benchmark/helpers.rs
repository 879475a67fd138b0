//! Finds sources that belong to the tests or the benchmark although their names do not say so.
//!
//! The code that is to be improved is used by both. What only one of them uses is a test framework, a reference
//! solution or a generator of work, or else it is code in which no test would notice a fault.

use std::collections::BTreeSet;

use super::frozen::{C_SOURCES, extension, is_source, stem};
use super::{Project, named};
use crate::common::Result;
use crate::store::Store;
use crate::task::Task;
use crate::task::scoring::text_at;

/// A line with one of these may load another file.
const LOADING_WORDS: [&str; 4] = ["include", "import", "from", "require"];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The names that some files use.
#[derive(Default)]
pub(super) struct Uses {
    /// Anywhere in their text.
    pub mentioned: BTreeSet<String>,
    loaded: BTreeSet<String>,
}

impl Uses {
    /// A file's own name does not count.
    pub fn of<'a>(store: &Store, project: &Project, paths: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let mut uses = Self::default();
        for path in paths {
            uses.add(&text_at(store, project.files, path)?, stem(path));
        }
        Ok(uses)
    }

    fn add(&mut self, text: &str, own_name: &str) {
        for line in text.lines() {
            let is_loading = words(line).any(|word| LOADING_WORDS.contains(&word));
            for word in words(line).filter(|word| *word != own_name) {
                self.mentioned.insert(word.into());
                self.loaded.extend(is_loading.then(|| word.into()));
            }
        }
    }
}

impl Project {
    /// The frozen sources that the benchmark most likely starts in.
    pub(super) fn benchmark_sources(&self, store: &Store, task: &Task, files: &[String]) -> Result<Vec<String>> {
        let named = named::named_by(store, self.files, files, &self.bench)?;
        // `make` counts as naming every program's source, so for those the program's name must fit.
        let is_run = |path: &str| match C_SOURCES.contains(&extension(path)) {
            true => self.bench.contains(stem(path)),
            false => named.contains(path),
        };
        let frozen = Vec::from_iter(files.iter().filter(|path| is_source(path) && task.is_frozen(path)));
        let mut found = Vec::from_iter(frozen.iter().filter(|path| is_run(path)));
        if found.is_empty() {
            found.extend(frozen.iter().filter(|path| path.to_lowercase().contains("bench")));
        }
        Ok(found.into_iter().map(|path| (*path).clone()).collect())
    }

    /// The editable sources that only the tests load, or only the benchmark.
    pub(super) fn helpers(&self, store: &Store, task: &Task, files: &[String]) -> Result<Vec<String>> {
        let (frozen, free): (Vec<_>, Vec<_>) =
            files.iter().filter(|it| is_source(it)).partition(|it| task.is_frozen(it));
        let of_benchmark = self.benchmark_sources(store, task, files)?;
        let named_by_tests = named::named_by(store, self.files, files, &self.test)?;
        let is_test = |path: &&String| !of_benchmark.contains(path) || named_by_tests.contains(*path);
        let of_tests = Vec::from_iter(frozen.iter().copied().filter(is_test));
        if of_benchmark.is_empty() || of_tests.is_empty() {
            return Ok(Vec::new());
        }
        let first_names = Uses::of(store, self, &of_benchmark)?.mentioned;
        let is_reached = |path: &&String| of_benchmark.contains(path) || first_names.contains(stem(path));
        let mut by_benchmark = Uses::of(store, self, frozen.iter().copied().filter(is_reached))?;
        by_benchmark.add(&self.bench, "");
        let mut by_tests = Uses::of(store, self, of_tests)?;
        by_tests.add(&self.test, "");
        let by_code = Uses::of(store, self, free.iter().copied())?;

        let is_helper = |path: &&String| {
            let name = stem(path);
            let is_only_for = |side: &Uses, other: &Uses| side.loaded.contains(name) && !other.mentioned.contains(name);
            // A header and its source share a name, and a source is linked without being loaded.
            let stands_alone = || free.iter().all(|other| other == path || stem(other) != name);
            (is_only_for(&by_tests, &by_benchmark) || is_only_for(&by_benchmark, &by_tests))
                && !by_code.mentioned.contains(name)
                && !C_SOURCES.contains(&extension(path))
                && stands_alone()
        };
        Ok(free.iter().copied().filter(is_helper).cloned().collect())
    }
}
