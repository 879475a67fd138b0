//! An OpenEvolve example: a program, an evaluator that loads it, and a configuration.

use std::path::Path;

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use super::{Draft, Source};
use crate::common::{Error, Result, text};
use crate::store::{Entry, Store};
use crate::task::{DATA_PATH, STATEMENT, TaskSource, blocks, folder, params};

static RUNNER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/task/import/runner");

/// The packages of the runtime `python-sci` that solutions are known to want.
const SCIENTIFIC: [&str; 11] =
    ["numpy", "scipy", "pandas", "sklearn", "sympy", "networkx", "matplotlib", "mpmath", "yaml", "bs4", "tqdm"];
const DEFAULT_SECONDS: f64 = 300.0;
const MAX_SHOWN_EVALUATOR: usize = 2 << 10;

/// Names within the example's folder, in place of the usual ones.
pub(crate) struct OpenEvolveFiles<'a> {
    pub program: Option<&'a str>,
    pub evaluator: &'a str,
    pub config: Option<&'a str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    prompt: Option<Prompt>,
    evaluator: Option<Evaluator>,
    database: Option<Database>,
}

#[derive(Deserialize)]
struct Prompt {
    system_message: Option<String>,
}

#[derive(Deserialize)]
struct Evaluator {
    timeout: Option<f64>,
}

#[derive(Deserialize)]
struct Database {
    #[serde(default)]
    feature_dimensions: Vec<String>,
}

/// What the agent must not see, or has no use for: configurations may hold keys, and earlier results are answers.
fn is_left_out(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_output = |part: &str| ["openevolve_output", "evolved_program", "__pycache__", "configs"].contains(&part);
    path.split('/').any(|part| part.starts_with('.') || is_output(part))
        || name.starts_with("best_program")
        || name.starts_with("readme")
        || name.contains("config") && (name.ends_with(".yaml") || name.ends_with(".yml"))
}

fn imports(code: &str, package: &str) -> bool {
    let statements =
        code.lines().filter_map(|line| line.trim().strip_prefix("import ").or(line.trim().strip_prefix("from ")));
    statements.flat_map(|rest| rest.split([' ', ',', '.'])).any(|word| word == package)
}

fn program_of(source: &Source<'_>, given: Option<&str>) -> Result<String> {
    let names = source.store.entries(source.tree)?.into_iter().map(|(name, _)| name.to_string());
    let usual = names.filter(|name| name.starts_with("initial_program.") || name.starts_with("init_program."));
    let name =
        given.map(String::from).or_else(|| usual.min_by_key(|name| !name.ends_with(".py"))).ok_or_else(|| {
            Error::invalid(format!("{} is missing", source.label("initial_program.py")))
                .with_hint("name the program with --program")
        })?;
    if name.ends_with(".py") || name.ends_with(".txt") {
        return Ok(name);
    }
    Err(Error::invalid(format!(
        "{} is not Python, and an evaluator cannot start another language here",
        source.label(&name)
    )))
}

/// Returns the configuration's name too. Of several, the one with the shortest name is taken.
fn config_of(source: &Source<'_>, given: Option<&str>) -> Result<Option<(String, Config)>> {
    let names = source.store.entries(source.tree)?.into_iter().map(|(name, _)| name.to_string());
    let usual = names
        .filter(|name| name.starts_with("config") && (name.ends_with(".yaml") || name.ends_with(".yml")))
        .min_by_key(String::len);
    let name = given.map(String::from).or(usual);
    name.map(|name| Ok((name.clone(), source.yaml::<Option<Config>>(&name)?.unwrap_or_default()))).transpose()
}

/// Also says where the statement and the time limit are from.
pub(crate) fn openevolve(store: &Store, folder: &Path, files: OpenEvolveFiles<'_>) -> Result<(TaskSource, String)> {
    let source =
        Source::open(store, folder, files.evaluator, "one example's folder, or its evaluator with --evaluator")?;
    let (program, mut draft) = (program_of(&source, files.program)?, Draft::new(store)?);
    let (config_name, config) = config_of(&source, files.config)?.unzip();
    let Config { prompt, evaluator, database } = config.unwrap_or_default();
    let (code, evaluator_code) = (source.text(&program)?, source.text(files.evaluator)?);
    let has_blocks =
        blocks::frozen_parts(&code).map_err(|it| Error::invalid(it).about(source.label(&program)))?.len() > 1;

    let mut all_code = format!("{code}\n{evaluator_code}");
    for (path, entry) in store.files(source.tree, usize::MAX)? {
        if entry.as_blob().is_some() && path != program && Some(&path) != config_name.as_ref() && !is_left_out(&path) {
            let is_imported = path.strip_suffix(".py").is_some_and(|module| imports(&evaluator_code, module));
            all_code.extend(is_imported.then(|| source.text(&path).map(|code| format!("\n{code}"))).transpose()?);
            draft.add(&format!("data/{path}"), entry)?;
        }
    }
    draft.add("data/forkflush-runner", Entry::Dir(folder::store_bundled(store, &RUNNER)?))?;
    let file_name = program.rsplit('/').next().unwrap_or(&program);
    draft.write(&format!("start/{file_name}"), &code)?;

    let is_scientific = SCIENTIFIC.iter().any(|package| imports(&all_code, package));
    let python = if is_scientific { "python-sci" } else { "python" };
    let evaluator_path = format!("{DATA_PATH}/{}", files.evaluator.trim_start_matches("./"));
    let features = database.into_iter().flat_map(|database| database.feature_dimensions);
    let words =
        [python.into(), format!("{DATA_PATH}/forkflush-runner/evaluate.py"), evaluator_path.clone(), file_name.into()];
    let run = Vec::from_iter(words.into_iter().chain(features).map(|word| params::quote(&word))).join(" ");

    // A lone identifier names one of OpenEvolve's templates.
    let is_prose = |message: &String| message.trim().contains(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let message = prompt.and_then(|prompt| prompt.system_message).filter(is_prose);
    let (config_name, timeout) = (config_name.unwrap_or("config.yaml".into()), evaluator.and_then(|it| it.timeout));
    if timeout.is_some_and(|seconds| seconds <= 0.0) {
        return Err(Error::invalid("`evaluator.timeout` must be above 0").about(source.label(&config_name)));
    }
    let origins = [
        match message {
            Some(_) => format!("the statement is from {config_name}"),
            None => format!("found no `prompt.system_message` in {config_name}, so write the statement in TASK.md"),
        },
        match timeout {
            Some(seconds) => format!("the time limit, {seconds}s, is from {config_name}"),
            None => format!("found no `evaluator.timeout` in {config_name}, so the time limit is {DEFAULT_SECONDS}s"),
        },
    ];
    let opening = || format!("The evaluator begins:\n\n{}", text::cut_middle(&evaluator_code, MAX_SHOWN_EVALUATOR));
    let statement = format!(
        "{}\n\nImprove `{file_name}`, which runs under `{python}`. The function `evaluate` of `{evaluator_path}` scores it.\n",
        message.unwrap_or_else(opening).trim()
    );
    draft.write(STATEMENT, statement)?;
    let values = [
        ("name", source.name().into()),
        ("runtimes", Vec::from_iter(is_scientific.then_some(python)).into()),
        ("run", run.into()),
        ("evolve_blocks", Vec::from_iter(has_blocks.then_some(file_name)).into()),
        ("time", format!("{}s", timeout.unwrap_or(DEFAULT_SECONDS)).into()),
    ];
    Ok((draft.finish(&folder.to_string_lossy(), include_str!("openevolve.toml"), &values)?, origins.join("\n")))
}
