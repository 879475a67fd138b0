//! A problem of the algorithmic track of Frontier-CS.

use std::path::Path;

use serde::Deserialize;

use super::{Draft, Source};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Context, Error, Result};
use crate::store::Store;
use crate::task::{STATEMENT, TaskSource};

const CONFIG: &str = "config.yaml";
const TESTLIB: &str = "testlib.h";
const EMPTY_SOLUTION: &str =
    "#include <bits/stdc++.h>\n\nint main() {\n    // Read from stdin, and answer on stdout.\n}\n";

/// Real files have stray and misspelt keys, which the benchmark's own judge ignores too.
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

#[derive(Deserialize)]
struct Subtask {
    n_cases: Option<u16>,
    #[serde(default)]
    cases: Vec<Listed>,
    #[serde(flatten)]
    limits: CaseLimits,
}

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
    fn cases(&self) -> Vec<Listed> {
        let (mut cases, mut numbers) = (Vec::new(), 1_u32..);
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
                    cases.extend(subtask.cases.iter().map(|it| Listed { limits: it.limits.or(limits), ..it.clone() }))
                }
            }
        }
        cases
    }

    /// The file of its checker or interactor, and whether it is the latter.
    fn judge(&self, source: &Source<'_>) -> Result<(&str, bool)> {
        let checker = self.checker.as_deref().unwrap_or("chk.cc");
        match self.kind.as_deref().unwrap_or("default") {
            "default" => Ok((checker, false)),
            "interactive" => {
                let usual = Some("interactor.cc").filter(|name| source.has(name) || self.checker.is_none());
                Ok((self.interactor.as_deref().or(usual).unwrap_or(checker), true))
            }
            other => {
                Err(Error::invalid(format!("its type is `{other}`; only `default` and `interactive` can be imported")))
            }
        }
    }
}

/// `start` is a C++ file, and `testlib` the header if it is not where the benchmark keeps it.
pub(crate) fn frontier_cs(
    store: &Store,
    folder: &Path,
    start: Option<&Path>,
    testlib: Option<&Path>,
) -> Result<TaskSource> {
    let source = Source::open(store, folder, CONFIG, "one problem's folder, such as algorithmic/problems/0")?;
    let (config, mut draft): (Config, _) = (source.yaml(CONFIG)?, Draft::new(store)?);
    let in_config = |error: Error| error.about(source.label(CONFIG));
    let ((judge, is_interactive), cases) = (config.judge(&source).map_err(in_config)?, config.cases());
    let Some(limits) = cases.first().map(|case| case.limits) else {
        return Err(in_config(Error::invalid("it has no case: no subtask has `n_cases` or `cases`")));
    };
    if cases.iter().any(|case| case.limits != limits) {
        return Err(in_config(Error::invalid("its cases have different limits, and a task has the same for all")));
    }
    for (number, Listed { input, output, .. }) in (1..).zip(&cases) {
        let data = |name: &str| source.file(&format!("testdata/{name}"));
        let name = format!("cases/scored/{number:0width$}", width = cases.len().to_string().len());
        let answer = data(&output.replace(".out", ".ans")).or_else(|_| data(output));
        let without_data = |error: Error| {
            error.with_hint("get the problem's whole test data; large files are often left out of a copy")
        };
        draft.add(&format!("{name}.in"), data(input).map_err(without_data)?)?;
        draft.add(&format!("{name}.ans"), answer.map_err(without_data)?)?;
    }

    let read = |path: &Path| std::fs::read(path).or_invalid(|| format!("cannot read {}", path.display()));
    for (name, entry) in store.entries(source.tree)? {
        if entry.as_blob().is_some() && (name.ends_with(".h") || name.ends_with(".hpp")) {
            draft.add(&format!("scorer/{name}"), entry)?;
        }
    }
    if testlib.is_some() || !source.has(TESTLIB) && source.text(judge).is_ok_and(|code| code.contains(TESTLIB)) {
        let usual = folder.join("../../judge/include").join(TESTLIB);
        let header =
            read(testlib.unwrap_or(&usual)).map_err(|error| error.with_hint("name testlib.h with --testlib"))?;
        draft.write(&format!("scorer/{TESTLIB}"), header)?;
    }
    draft.add("scorer/judge.cpp", source.file(judge)?)?;
    if is_interactive {
        draft.write("scorer/interactor.cpp", include_str!("interactor.cpp"))?;
    }
    let scorer_inputs = if is_interactive { "interactor.cpp -Wl,--wrap=feof" } else { "judge.cpp" };
    draft.write(STATEMENT, source.text("statement.txt")?)?;
    draft.write("start/solve.cpp", start.map_or(Ok(EMPTY_SOLUTION.into()), read)?)?;
    let time = limits.time.unwrap_or(Fuel(Fuel::PER_SECOND));
    // Twice what the benchmark allows, since virtual time can run faster than real time.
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
