//! Finds the packages that an example needs: those of its `requirements.txt`, and those that its code imports.

use std::path::Path;

use serde::Deserialize;

use super::SourceFolder;
use crate::common::{Context, Error, ErrorKind, Result, text};
use crate::executor::{Execute, Executor, Request};
use crate::packages::{Packages, Requirements};
use crate::store::TreeId;
use crate::task::runner::failure_of;

const REQUIREMENTS: &str = "requirements.txt";
/// Common modules whose package has another name.
const PACKAGE_OF_MODULE: [(&str, &str); 8] = [
    ("Bio", "biopython"),
    ("constraint", "python-constraint"),
    ("cv2", "opencv-python"),
    ("dotenv", "python-dotenv"),
    ("git", "GitPython"),
    ("pysat", "python-sat"),
    ("pywt", "PyWavelets"),
    ("skimage", "scikit-image"),
];

/// What the code uses and the sandbox lacks, as `find_missing.py` reports it.
#[derive(Deserialize)]
pub(super) struct Missing {
    modules: Vec<String>,
    /// Modules that are imported only in an `if`, or where a failure is caught.
    optional_modules: Vec<String>,
    commands: Vec<String>,
}

/// Gathers the packages that can be had. A package that cannot be had is only noted, since examples list more than they
/// use.
pub(super) struct Dependencies<'a> {
    executor: &'a Executor,
    /// The packages so far, as the lines of a requirements file. They are known to resolve together.
    pub packages: Vec<String>,
    /// The names of the packages that could not be had.
    refused: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Dependencies<'a> {
    /// Starts from the packages that the user has named, and fails if any of those cannot be had.
    pub fn new(executor: &'a Executor, named: &[String]) -> Result<Self> {
        let dependencies = Self { executor, packages: named.into(), refused: Vec::new(), notes: Vec::new() };
        dependencies.fetch_with(&[])?;
        Ok(dependencies)
    }

    /// Adds the packages of the example's `requirements.txt`: all at once if they resolve together, or else one by one.
    pub fn add_requirements(&mut self, source: &SourceFolder<'_>) -> Result<()> {
        if !source.has(REQUIREMENTS) {
            return Ok(());
        }
        let mut list = Requirements::default();
        let read = list.add_file(Path::new(REQUIREMENTS), &mut |path| source.bytes(&path.to_string_lossy()));
        if let Err(error) = read {
            self.notes.push(format!("took only what comes before this fault: {error}"));
        }
        // The task has what evaluators use of `openevolve`.
        let wanted = Vec::from_iter(list.lines().filter(|line| package_name_in(line) != "openevolve"));
        if self.fetch_with(&wanted).is_ok() {
            self.packages.extend(wanted);
            return Ok(());
        }
        for line in wanted {
            self.add_if_available(line)?;
        }
        Ok(())
    }

    /// Adds a package for each module that the code cannot do without, and returns what is still missing. `files` are
    /// the evaluator and the program.
    pub fn add_imports(&mut self, data: TreeId, files: [&str; 2]) -> Result<Missing> {
        let mut missing = self.find_missing(data, files)?;
        for module in missing.modules.clone() {
            let known = PACKAGE_OF_MODULE.iter().find(|(name, _)| *name == module);
            let package = known.map_or(module.as_str(), |(_, package)| package);
            // A package that was added for an earlier module may have brought this module too.
            if !missing.modules.contains(&module) || self.refused.contains(&package_name_in(package)) {
                continue;
            }
            let count_before = self.packages.len();
            self.add_if_available(package.into())?;
            if self.packages.len() == count_before {
                continue;
            }
            let still_missing = self.find_missing(data, files)?;
            if still_missing.modules.contains(&module) {
                self.packages.truncate(count_before);
            } else {
                self.notes.push(format!("took the package {package} for `import {module}`"));
                missing = still_missing;
            }
        }
        Ok(missing)
    }

    fn add_if_available(&mut self, line: String) -> Result<()> {
        match self.fetch_with(std::slice::from_ref(&line)) {
            Ok(_) => self.packages.push(line),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                self.notes.push(format!("left out the package {line}: {}", text::one_line(&error.to_string(), 300)));
                self.refused.push(package_name_in(&line));
            }
        }
        Ok(())
    }

    /// Fetches the packages so far together with `more`. Returns `None` if there are no packages at all.
    fn fetch_with(&self, more: &[String]) -> Result<Option<Packages>> {
        let lines = [&self.packages, more].concat();
        if lines.is_empty() {
            return Ok(None);
        }
        Ok(Some(Packages::fetch(self.executor, lines)?))
    }

    fn find_missing(&self, data: TreeId, [evaluator, program]: [&str; 2]) -> Result<Missing> {
        // With -P, no file of the example can take the place of a module that the script imports.
        let command = ["python", "-P", "-c", include_str!("find_missing.py"), evaluator, program];
        let request = Request::new(data, command).packages(&self.fetch_with(&[])?);
        let found = self.executor.execute(&Request { keeps_changes: false, ..request })?;
        let doing = "cannot list the example's imports";
        if let Some(failure) = failure_of(&found) {
            return Err(Error::failed(format!("{doing}: {failure}\n{}", text::excerpt(&found.stderr, 1000))));
        }
        serde_json::from_slice(&found.stdout).or_failed(|| doing)
    }
}

impl Missing {
    /// Returns a line for each kind of thing that is missing.
    pub fn lines(&self) -> Vec<String> {
        let kinds = [
            ("modules that it imports", &self.modules),
            ("modules that it tries to import", &self.optional_modules),
            ("commands that it starts", &self.commands),
        ];
        let present = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        present.map(|(kind, names)| format!("the sandbox lacks {kind}: {}", names.join(", "))).collect()
    }
}

/// Returns the package's name in a requirement, in its normalised spelling.
fn package_name_in(line: &str) -> String {
    let name = line.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next().unwrap_or(line);
    name.to_lowercase().replace(['_', '.'], "-")
}
