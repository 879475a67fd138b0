//! Imports a problem of the algorithmic track of Frontier-CS.

use std::path::Path;

use serde::Deserialize;

use super::{SourceFolder, TaskDraft};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Context, Error, Result};
use crate::store::Store;
use crate::task::{STATEMENT, TaskSource};

const CONFIG: &str = "config.yaml";
const TESTLIB: &str = "testlib.h";
const EMPTY_SOLUTION: &str =
    "#include <bits/stdc++.h>\n\nint main() {\n    // Read from stdin, and answer on stdout.\n}\n";

/// A problem's `config.yaml`. Real files have stray and misspelt keys, which the benchmark's own judge ignores too.
#[derive(Deserialize)]
struct Config {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(flatten)]
    limits: CaseLimits,
    checker: Option<String>,
    interactor: Option<String>,
    #[serde(default)]
    input_prefix: String,
    #[serde(default)]
    output_prefix: String,
    input_suffix: Option<String>,
    output_suffix: Option<String>,
    subtasks: Vec<Subtask>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
struct CaseLimits {
    #[serde(alias = "time_limit")]
    time: Option<Fuel>,
    #[serde(alias = "memory_limit")]
    memory: Option<Bytes>,
}

/// A group of cases, which are either counted in `n_cases` or listed in `cases`.
#[derive(Deserialize)]
struct Subtask {
    n_cases: Option<u16>,
    #[serde(default)]
    cases: Vec<Listed>,
    #[serde(flatten)]
    limits: CaseLimits,
}

/// One case: the names of its two files in `testdata/`, and its limits.
#[derive(Deserialize, Clone)]
struct Listed {
    input: String,
    output: String,
    #[serde(flatten)]
    limits: CaseLimits,
}

impl CaseLimits {
    fn or(self, other: Self) -> Self {
        Self { time: self.time.or(other.time), memory: self.memory.or(other.memory) }
    }
}

impl Config {
    /// Lists all cases, each with the limits that it inherits from its subtask and the problem.
    fn cases(&self) -> Vec<Listed> {
        let mut cases = Vec::new();
        let mut numbers = 1_u32..;
        for subtask in &self.subtasks {
            let limits = subtask.limits.or(self.limits);
            let numbered = |number| Listed {
                input: format!("{}{number}{}", self.input_prefix, self.input_suffix.as_deref().unwrap_or(".in")),
                output: format!("{}{number}{}", self.output_prefix, self.output_suffix.as_deref().unwrap_or(".ans")),
                limits,
            };
            match subtask.n_cases {
                Some(count) => cases.extend(numbers.by_ref().take(count.into()).map(numbered)),
                None => {
                    for case in &subtask.cases {
                        cases.push(Listed { limits: case.limits.or(limits), ..case.clone() });
                    }
                }
            }
        }
        cases
    }

    /// Returns the file of the problem's checker or interactor, and whether the problem is interactive.
    fn judge(&self, source: &SourceFolder<'_>) -> Result<(&str, bool)> {
        let checker = self.checker.as_deref().unwrap_or("chk.cc");
        match self.kind.as_deref().unwrap_or("default") {
            "default" => Ok((checker, false)),
            "interactive" => {
                let usual = "interactor.cc";
                let default = if source.has(usual) || self.checker.is_none() { usual } else { checker };
                Ok((self.interactor.as_deref().unwrap_or(default), true))
            }
            other => {
                Err(Error::invalid(format!("its type is `{other}`; only `default` and `interactive` can be imported")))
            }
        }
    }
}

/// Makes a task of one problem's folder. `start` is a C++ file to start from. `testlib` is the path of `testlib.h`, if
/// the header is not where the benchmark keeps it.
pub(crate) fn frontier_cs(
    store: &Store,
    folder: &Path,
    start: Option<&Path>,
    testlib: Option<&Path>,
) -> Result<TaskSource> {
    let source = SourceFolder::open(store, folder, CONFIG, "one problem's folder, such as algorithmic/problems/0")?;
    let config: Config = source.yaml(CONFIG)?;
    let mut draft = TaskDraft::new(store)?;
    let in_config = |error: Error| error.about(source.label(CONFIG));
    let (judge, is_interactive) = config.judge(&source).map_err(in_config)?;
    let cases = config.cases();
    let limits = common_limits(&cases).map_err(in_config)?;

    add_cases(&source, &cases, &mut draft)?;
    add_headers(&source, judge, testlib, &mut draft)?;
    draft.add("scorer/judge.cpp", source.file(judge)?)?;
    if is_interactive {
        draft.write("scorer/interactor.cpp", include_str!("interactor.cpp"))?;
    }
    draft.write(STATEMENT, source.text("statement.txt")?)?;
    let solution = match start {
        Some(path) => read_file(path)?,
        None => EMPTY_SOLUTION.into(),
    };
    draft.write("start/solve.cpp", solution)?;

    let scorer_inputs = if is_interactive { "interactor.cpp -Wl,--wrap=feof" } else { "judge.cpp" };
    let time = limits.time.unwrap_or(Fuel(Fuel::PER_SECOND));
    // The scorer gets twice what the benchmark allows, since virtual time can run faster than real time.
    let scorer_time =
        Fuel(if is_interactive { time.0.saturating_mul(8) } else { 20 * Fuel::PER_SECOND }).min(Fuel::MAX);
    let values = [
        ("name", format!("frontier-cs-{}", source.name()).into()),
        ("time", time.to_string().into()),
        ("scorer_build", format!("c++ -O2 -std=gnu++17 -I. -o judge {scorer_inputs}").into()),
        ("scorer_time", scorer_time.to_string().into()),
        ("memory", limits.memory.unwrap_or(Bytes(256 << 20)).to_string().into()),
        ("interactive", is_interactive.into()),
    ];
    draft.finish(&folder.to_string_lossy(), include_str!("frontier-cs.toml"), &values)
}

/// Returns the limits that all cases share.
fn common_limits(cases: &[Listed]) -> Result<CaseLimits> {
    let Some(first) = cases.first() else {
        return Err(Error::invalid("it has no case: no subtask has `n_cases` or `cases`"));
    };
    if cases.iter().any(|case| case.limits != first.limits) {
        return Err(Error::invalid("its cases have different limits, and a task has the same for all"));
    }
    Ok(first.limits)
}

/// Copies the cases to `cases/scored`, under numbers of equal width so that they keep their order.
fn add_cases(source: &SourceFolder<'_>, cases: &[Listed], draft: &mut TaskDraft<'_>) -> Result<()> {
    let data = |name: &str| source.file(&format!("testdata/{name}"));
    let without_data =
        |error: Error| error.with_hint("get the problem's whole test data; large files are often left out of a copy");
    let width = cases.len().to_string().len();
    for (number, Listed { input, output, .. }) in (1..).zip(cases) {
        let name = format!("cases/scored/{number:0width$}");
        let answer = data(&output.replace(".out", ".ans")).or_else(|_| data(output));
        draft.add(&format!("{name}.in"), data(input).map_err(without_data)?)?;
        draft.add(&format!("{name}.ans"), answer.map_err(without_data)?)?;
    }
    Ok(())
}

/// Copies the problem's own headers to `scorer/`, and `testlib.h` if the user names it or the judge lacks it.
fn add_headers(
    source: &SourceFolder<'_>,
    judge: &str,
    testlib: Option<&Path>,
    draft: &mut TaskDraft<'_>,
) -> Result<()> {
    for (name, entry) in source.store.entries(source.tree)? {
        if entry.as_blob().is_some() && (name.ends_with(".h") || name.ends_with(".hpp")) {
            draft.add(&format!("scorer/{name}"), entry)?;
        }
    }
    if testlib.is_some() || (!source.has(TESTLIB) && source.text(judge).is_ok_and(|code| code.contains(TESTLIB))) {
        let usual = source.path.join("../../judge/include").join(TESTLIB);
        let header =
            read_file(testlib.unwrap_or(&usual)).map_err(|error| error.with_hint("name testlib.h with --testlib"))?;
        draft.write(&format!("scorer/{TESTLIB}"), header)?;
    }
    Ok(())
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).or_invalid(|| format!("cannot read {}", path.display()))
}
