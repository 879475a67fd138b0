//! The files that a solution's cases run from, for a user who wants to have them.

use super::build::BuiltFiles;
use super::error::SubmissionError;
use super::{TaskRunner, TaskSource};
use crate::common::{Error, Result};
use crate::store::{Store, TreeId};

impl TaskSource {
    /// Whether the task's cases can run from other files than the submission's own.
    pub fn has_build(&self, store: &Store) -> Result<bool> {
        let manifest = self.manifest(store)?;
        Ok(match &manifest.benchmark {
            Some(benchmark) => benchmark.build.is_some() || benchmark.setup.is_some(),
            None => manifest.solution.build.is_some() || manifest.solution.product.is_some(),
        })
    }
}

impl TaskRunner<'_> {
    /// Returns a snapshot's built files. It builds as scoring does, so a build that is no longer cached gives the same
    /// files again.
    pub fn built_files(&self, snapshot: TreeId) -> Result<BuiltFiles> {
        if self.task.has_environment() {
            let name = &self.task.manifest.name;
            return Err(Error::invalid(format!("{name} is an environment, so it has no solution to build")));
        }
        let built = match &self.task.manifest.benchmark {
            Some(benchmark) => self.built_for_benchmark(benchmark, snapshot),
            None => self.build(snapshot).map(|built| BuiltFiles { files: built.product, has_more_in_tmp: false }),
        };
        built.map_err(|error| match error {
            SubmissionError::Invalid(problem) => {
                Error::failed(format!("the snapshot has no built files: {}", problem.trim_end()))
            }
            SubmissionError::Host(error) => error,
        })
    }
}
