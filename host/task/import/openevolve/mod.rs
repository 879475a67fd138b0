//! Imports an OpenEvolve example: a program, an evaluator that loads the program, and a configuration.

mod config;
mod data;
mod dependencies;

use std::path::{Path, PathBuf};

use config::Config;
use data::Layout;
use dependencies::Dependencies;
use include_dir::{Dir, include_dir};

use super::{SourceFolder, TaskDraft};
use crate::common::{Error, Result, text};
use crate::executor::Executor;
use crate::store::{Entry, Store};
use crate::task::{DATA_PATH, STATEMENT, Task, TaskSource, blocks, folder, params};

static RUNNER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/task/import/runner");

const RUNNER_FOLDER: &str = "forkflush-runner";
const PROGRAM_NAMES: [&str; 3] = ["initial_program.", "init_program.", "initial_prompt."];
/// The time allowed for copying the example and importing the evaluator, which OpenEvolve does not time.
const LOADING_SECONDS: f64 = 30.0;
const MAX_SHOWN_EVALUATOR: usize = 2 << 10;

pub(crate) struct OpenEvolveOptions<'a> {
    /// The program's name within the example's folder. `evaluator` and `config` are such names too.
    pub program: Option<&'a str>,
    pub evaluator: &'a str,
    pub config: Option<&'a str>,
    /// Further files and folders of the host that the evaluator needs.
    pub included: &'a [PathBuf],
    pub packages: &'a [String],
    /// The environment variables that the evaluator gets.
    pub variables: &'a [(String, String)],
}

pub(crate) struct ImportedExample {
    pub task: TaskSource,
    /// What was taken from where, and what was left out.
    pub notes: Vec<String>,
    /// What the example's code uses and the sandbox lacks. The example may run all the same.
    pub missing: Vec<String>,
}

/// Makes a task of one example's folder. The task scores itself, by running the example's evaluator on the program.
pub(crate) fn openevolve(
    executor: &Executor,
    folder: &Path,
    options: OpenEvolveOptions<'_>,
) -> Result<ImportedExample> {
    let store = executor.store();
    let kind = "one example's folder, or its evaluator with --evaluator";
    let source = SourceFolder::open(store, folder, options.evaluator, kind)?;
    let program = program_of(&source, options.program)?;
    let config = Config::read(&source, options.config)?;
    let code = source.text(&program)?;
    let evaluator_code = source.text(options.evaluator)?;
    let has_blocks = match blocks::frozen_parts(&code) {
        Ok(parts) => parts.len() > 1,
        Err(problem) => return Err(Error::invalid(problem).about(source.label(&program))),
    };
    let layout = Layout::new(folder, options.included)?;
    let evaluator = layout.path_of(options.evaluator);
    let file_name = program.rsplit('/').next().unwrap_or(&program);
    let run = command(&config, &evaluator, file_name, options.variables)?;

    let mut draft = TaskDraft::new(store)?;
    draft.write(&format!("start/{file_name}"), &code)?;
    let left_out = layout.copy(&source, &config.name, &mut draft)?;
    // The program may be one that is otherwise left out, such as an earlier run's best.
    draft.add(&format!("data/{}", layout.path_of(&program)), source.file(&program)?)?;

    let mut dependencies = Dependencies::new(executor, options.packages)?;
    dependencies.add_requirements(&source)?;
    let missing = dependencies.add_imports(draft.dir("data")?, [&evaluator, &layout.path_of(&program)])?;
    draft.add(&format!("data/{RUNNER_FOLDER}"), Entry::Dir(folder::store_bundled(store, &RUNNER)?))?;

    let description = match &config.statement {
        Some(statement) => statement.clone(),
        None => format!("The evaluator begins:\n\n{}", text::cut_middle(&evaluator_code, MAX_SHOWN_EVALUATOR)),
    };
    let statement = format!(
        "{}\n\nImprove `{file_name}`. Only that file is given to the evaluator, `{DATA_PATH}/{evaluator}`. \
         This command scores it:\n\n    {run}\n",
        description.trim()
    );
    draft.write(STATEMENT, statement)?;

    let has_cascade = evaluator_code.contains("evaluate_stage1");
    let stages = if has_cascade { 1 + config.thresholds.len().min(2) } else { 1 };
    let values = [
        ("name", source.name().into()),
        ("packages", dependencies.packages.into()),
        ("run", run.into()),
        ("evolve_blocks", Vec::from_iter(has_blocks.then_some(file_name)).into()),
        ("time", format!("{}s", LOADING_SECONDS + config.seconds * stages as f64).into()),
    ];
    Ok(ImportedExample {
        task: draft.finish(&folder.to_string_lossy(), include_str!("../openevolve.toml"), &values)?,
        notes: [config.notes, left_out, dependencies.notes].concat(),
        missing: missing.lines(),
    })
}

/// Returns the name of the example's program. Of programs in several languages, the Python program is taken.
fn program_of(source: &SourceFolder<'_>, given: Option<&str>) -> Result<String> {
    if let Some(name) = given {
        return Ok(name.trim_start_matches("./").into());
    }
    let names = source.store.entries(source.tree)?.into_iter().map(|(name, _)| name.to_string());
    let usual = names.filter(|name| PROGRAM_NAMES.iter().any(|start| name.starts_with(start)));
    usual.min_by_key(|name| !name.ends_with(".py")).ok_or_else(|| {
        Error::invalid(format!("{} is missing", source.label("initial_program.py")))
            .with_hint("name the program with --program; it must be one file, in any language")
    })
}

/// Returns the command line that scores the program.
fn command(config: &Config, evaluator: &str, program: &str, variables: &[(String, String)]) -> Result<String> {
    let mut words = Vec::new();
    for (name, value) in variables {
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(Error::invalid(format!("`{name}` is not a variable's name"))
                .with_hint("use letters, digits and _, as in --env DATA_ROOT=data"));
        }
        words.push(format!("{name}={}", params::quote(value)));
    }
    words.push(format!("python {DATA_PATH}/{RUNNER_FOLDER}/evaluate.py"));
    words.extend([evaluator, program].map(params::quote));
    words.push(format!("--timeout={}", config.seconds));
    words.extend(config.thresholds.iter().map(|threshold| format!("--threshold={threshold}")));
    words.extend(config.features.iter().map(|feature| format!("--feature={}", params::quote(feature))));
    Ok(words.join(" "))
}

impl Task {
    /// Whether the task was written by an earlier importer, whose runner only imitates processes and threads.
    pub(in crate::task) fn has_stand_ins(&self, store: &Store) -> Result<bool> {
        let path = format!("data/{RUNNER_FOLDER}/stand_ins.py");
        Ok(store.entry_at(self.source.folder, &path)?.is_some())
    }
}
