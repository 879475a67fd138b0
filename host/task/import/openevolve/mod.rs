//! An OpenEvolve example: a program, an evaluator that loads it, and a configuration.

mod config;
mod data;
mod needs;

use std::path::{Path, PathBuf};

use config::Config;
use data::Layout;
use include_dir::{Dir, include_dir};
use needs::Needs;

use super::{Draft, Source};
use crate::common::{Error, Result, text};
use crate::executor::Executor;
use crate::store::{Entry, Store};
use crate::task::{DATA_PATH, STATEMENT, Task, TaskSource, blocks, folder, params};

static RUNNER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/task/import/runner");

const RUNNER_FOLDER: &str = "forkflush-runner";
const PROGRAM_NAMES: [&str; 3] = ["initial_program.", "init_program.", "initial_prompt."];
/// For copying the example and importing the evaluator, which OpenEvolve does not time.
const LOADING_SECONDS: f64 = 30.0;
const MAX_SHOWN_EVALUATOR: usize = 2 << 10;

pub(crate) struct OpenEvolveOptions<'a> {
    /// This and the next two are names within the example's folder.
    pub program: Option<&'a str>,
    pub evaluator: &'a str,
    pub config: Option<&'a str>,
    /// Further files and folders of the host that the evaluator needs.
    pub included: &'a [PathBuf],
    pub packages: &'a [String],
    pub variables: &'a [(String, String)],
}

pub(crate) struct ImportedExample {
    pub task: TaskSource,
    /// What was taken from where, and what was left out.
    pub notes: Vec<String>,
    /// What its code uses and the sandbox lacks. It may run all the same.
    pub missing: Vec<String>,
}

pub(crate) fn openevolve(
    executor: &Executor,
    folder: &Path,
    options: OpenEvolveOptions<'_>,
) -> Result<ImportedExample> {
    let store = executor.store();
    let kind = "one example's folder, or its evaluator with --evaluator";
    let source = Source::open(store, folder, options.evaluator, kind)?;
    let program = program_of(&source, options.program)?;
    let config = Config::read(&source, options.config)?;
    let (code, evaluator_code) = (source.text(&program)?, source.text(options.evaluator)?);
    let has_blocks =
        blocks::frozen_parts(&code).map_err(|it| Error::invalid(it).about(source.label(&program)))?.len() > 1;
    let layout = Layout::new(folder, options.included)?;
    let evaluator = layout.path_of(options.evaluator);
    let file_name = program.rsplit('/').next().unwrap_or(&program);
    let run = command(&config, &evaluator, file_name, options.variables)?;

    let mut draft = Draft::new(store)?;
    draft.write(&format!("start/{file_name}"), &code)?;
    let left_out = layout.copy(&source, &config.name, &mut draft)?;
    // The program may be one that is otherwise left out, such as an earlier run's best.
    draft.add(&format!("data/{}", layout.path_of(&program)), source.file(&program)?)?;

    let mut needs = Needs::new(executor, options.packages)?;
    needs.add_requirements(&source)?;
    let missing = needs.add_imports(draft.dir("data")?, [&evaluator, &layout.path_of(&program)])?;
    draft.add(&format!("data/{RUNNER_FOLDER}"), Entry::Dir(folder::store_bundled(store, &RUNNER)?))?;

    let opening = || format!("The evaluator begins:\n\n{}", text::cut_middle(&evaluator_code, MAX_SHOWN_EVALUATOR));
    let statement = format!(
        "{}\n\nImprove `{file_name}`. Only that file is given to the evaluator, `{DATA_PATH}/{evaluator}`. \
         This command scores it:\n\n    {run}\n",
        config.statement.clone().unwrap_or_else(opening).trim()
    );
    draft.write(STATEMENT, statement)?;

    let has_cascade = evaluator_code.contains("evaluate_stage1");
    let stages = if has_cascade { 1 + config.thresholds.len().min(2) } else { 1 };
    let values = [
        ("name", source.name().into()),
        ("packages", needs.packages.into()),
        ("run", run.into()),
        ("evolve_blocks", Vec::from_iter(has_blocks.then_some(file_name)).into()),
        ("time", format!("{}s", LOADING_SECONDS + config.seconds * stages as f64).into()),
    ];
    Ok(ImportedExample {
        task: draft.finish(&folder.to_string_lossy(), include_str!("../openevolve.toml"), &values)?,
        notes: [config.notes, left_out, needs.notes].concat(),
        missing: missing.lines(),
    })
}

/// Of programs in several languages, the one in Python is taken.
fn program_of(source: &Source<'_>, given: Option<&str>) -> Result<String> {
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

/// The command line that scores the program.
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
    /// Whether an earlier importer wrote it, whose runner only imitates processes and threads.
    pub(in crate::task) fn has_stand_ins(&self, store: &Store) -> Result<bool> {
        let path = format!("data/{RUNNER_FOLDER}/stand_ins.py");
        Ok(store.entry_at(self.source.folder, &path)?.is_some())
    }
}
