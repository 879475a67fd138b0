//! Refuses a new file that could be loaded in place of another, such as `pytest.py` or `assert.h`.

use std::collections::BTreeSet;

use super::frozen::{C_HEADERS, extension, file_name, is_source, stem};
use super::steps::StepError;
use crate::common::{Result, text};
use crate::executor::Request;
use crate::sandbox::Limits;
use crate::task::TaskRunner;
use crate::task::runner::failure_of;

/// A Python script that prints each of its arguments that can be imported already.
const FIND_MODULES: &str = "
import importlib.util, sys
for name in sys.argv[1:]:
    if name in sys.modules or name in sys.stdlib_module_names or importlib.util.find_spec(name):
        print(name)
";
/// The files that stand for their folder.
const FOLDER_MODULES: [&str; 2] = ["__init__", "index"];

/// Returns the name by which other code loads a file.
fn module_name(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((folder, _)) if FOLDER_MODULES.contains(&stem(path)) => file_name(folder),
        _ => stem(path),
    }
}

impl TaskRunner<'_> {
    /// Refuses a submission if one of the files that it adds has the name of a frozen file or of a library.
    pub(super) fn check_new_names(&self, added: &[&str]) -> Result<(), StepError> {
        if added.is_empty() {
            return Ok(());
        }
        let files = self.store.files(self.task.start, usize::MAX)?;
        let is_loaded = |path: &str| is_source(path) || extension(path).is_empty() || extension(path) == "json";
        let frozen = files.iter().map(|(path, _)| path).filter(|path| is_loaded(path) && self.task.is_frozen(path));
        let mut taken = BTreeSet::from_iter(frozen.map(|path| module_name(path).to_owned()));
        taken.extend(self.python_modules(added)?);
        let headers = self.system_headers(added)?;
        match added.iter().find(|path| taken.contains(module_name(path)) || headers.contains(*path)) {
            Some(path) => Err(StepError::Invalid(format!(
                "the new file {path} could shadow a frozen file or a library of that name. Give it another name"
            ))),
            None => Ok(()),
        }
    }

    /// Returns the names of new Python files that the standard library or an installed package has too.
    fn python_modules(&self, added: &[&str]) -> Result<Vec<String>, StepError> {
        let names = added.iter().filter(|path| extension(path) == "py").map(|path| module_name(path));
        let names = Vec::from_iter(names.filter(|name| !name.is_empty() && !name.contains('.')));
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let found =
            self.output_of(Request::new(self.task.empty, ["python", "-c", FIND_MODULES].into_iter().chain(names)))?;
        Ok(found.lines().map(String::from).collect())
    }

    /// Returns the new headers that the compiler has too, from whichever folder they are looked for.
    fn system_headers<'a>(&self, added: &[&'a str]) -> Result<Vec<&'a str>, StepError> {
        let is_plain = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-+./".contains(c));
        // Once preprocessed, this source holds the index of each header that the compiler has found.
        let mut source = String::new();
        for (index, path) in added.iter().enumerate().filter(|(_, path)| C_HEADERS.contains(&extension(path))) {
            let names = std::iter::successors(Some(*path), |name| Some(name.split_once('/')?.1));
            source.extend(names.filter(is_plain).map(|name| format!("#if __has_include(<{name}>)\n{index}\n#endif\n")));
        }
        if source.is_empty() {
            return Ok(Vec::new());
        }
        let request = Request::new(self.task.empty, ["sh", "-c", "cat > names.cpp && c++ -E names.cpp"]).stdin(source);
        let preprocessed = self.output_of(request)?;
        let indices = preprocessed.lines().filter_map(|line| line.trim().parse::<usize>().ok());
        Ok(indices.filter_map(|index| added.get(index).copied()).collect())
    }

    /// Returns the output of a command that sees the runtimes and the packages, and nothing of the project.
    fn output_of(&self, request: Request) -> Result<String, StepError> {
        let limits = Limits { memory: self.task.build_limits.memory, ..Limits::default() };
        let request = request.packages(&self.task.packages);
        let execution = self.executor.execute(&Request { limits, keeps_changes: false, ..request })?;
        if let Some(failure) = failure_of(&execution) {
            let stderr = text::excerpt(&execution.stderr, 1000);
            return Err(StepError::Invalid(format!(
                "the names of its new files could not be checked: {failure}\n{stderr}"
            )));
        }
        Ok(String::from_utf8_lossy(&execution.stdout).into())
    }
}
