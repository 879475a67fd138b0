//! The parts of a prompt that describe the sandbox and the task's scoring. Models, outside programs and MCP clients all
//! get these texts.

use super::active_files::fenced;
use super::tool_runner::ToolRunner;
use super::tuner::Tuner;
use super::view::file_list;
use crate::common::{Result, text};
use crate::executor::Workspace;
use crate::packages::Packages;
use crate::store::TreeId;
use crate::task::{Audit, Benchmark, CASES_PATH, CaseSet, DATA_PATH, SHOWN_PATH, Task, TaskRunner};

const MAX_SHOWN_SAMPLES: usize = 3;
const MAX_SAMPLE_BYTES: u64 = 2000;
const MAX_BYTES_OF_ALL_SAMPLES: u64 = 3000;
/// How much is shown of an input that is too large to show whole.
const SHOWN_START_BYTES: u64 = 300;
const SHOWN_START_LINES: usize = 3;

/// Replaces each `{name}` in a prompt's template by its value.
pub(super) fn fill(template: &str, values: &[(&str, String)]) -> String {
    text::fill(template.trim_end(), |key| values.iter().find(|(name, _)| *name == key).map(|(_, value)| value.clone()))
}

/// The section on the sandbox: its commands, its limits and its folders.
pub(super) fn about_sandbox(task_runner: TaskRunner<'_>, tool_runner: &ToolRunner) -> Result<String> {
    let TaskRunner { task, executor, .. } = task_runner;
    let mut folders = if task.has_environment() {
        vec![
            "/workspace: your own files. Relative paths start here.".into(),
            format!("{SHOWN_PATH}: what the environment shows you, read-only."),
        ]
    } else {
        vec![
            "/workspace: the solution. Relative paths start here.".into(),
            "/best: the best submission so far, read-only.".into(),
        ]
    };
    folders.extend(task_folders(task_runner, tool_runner.open_inputs)?);
    let mut runtime_help = executor.runtime_help();
    runtime_help.extend(task.packages.as_ref().and_then(Packages::help));
    let values = [
        ("runtimes", bullet_list(&runtime_help)),
        ("command_memory", tool_runner.limits.memory.to_string()),
        ("places", bullet_list(&folders)),
    ];
    Ok(fill(include_str!("prompts/sandbox.md"), &values) + "\n\n")
}

fn bullet_list(lines: &[String]) -> String {
    Vec::from_iter(lines.iter().map(|line| format!("- {line}"))).join("\n")
}

/// The task's statement, scoring and folders, for an MCP client, which has the tools without a run.
pub(crate) fn describe_task(task_runner: TaskRunner<'_>) -> Result<String> {
    let TaskRunner { task, store, .. } = task_runner;
    let folders = task_folders(task_runner, task.open_inputs(store)?)?.join("\n");
    let goal = task.manifest.goal;
    let statement = task.statement.trim();
    let rules = scoring_rules(task_runner, None);
    Ok(format!("{statement}\n\n# Scoring\n\nThe goal is to {goal} the score.\n{rules}\n\n{folders}"))
}

/// A line for each folder that the task mounts in the sandbox.
fn task_folders(TaskRunner { task, store, .. }: TaskRunner<'_>, open_inputs: TreeId) -> Result<Vec<String>> {
    let inputs = file_list(store, open_inputs, 8)?;
    let mut lines = Vec::new();
    if task.case_count(task.open_set()) > 0 && task.manifest.benchmark.is_none() {
        lines.push(format!("{CASES_PATH}: the inputs of the {} cases, read-only: {inputs}.", task.open_set()));
    }
    if task.data_mount().is_some() {
        lines.push(format!("{DATA_PATH}: the task's data, read-only. The solution can read it too."));
    }
    Ok(lines)
}

/// How a submission is built, run and scored, and whether a new best is audited.
pub(super) fn scoring_rules(TaskRunner { task, .. }: TaskRunner<'_>, audit: Option<Audit>) -> String {
    let rules = match &task.manifest.benchmark {
        Some(benchmark) => benchmark_rules(task, benchmark),
        None => [rules_for_running(task), rules_for_scoring(task)].concat().join("\n"),
    };
    if audit.is_none() {
        return rules;
    }
    format!("{rules}\nA new best is scored again {}, and thrown out if it does not hold up.", task.audit_conditions())
}

/// Sentences on how a solution is built, and run on a case.
fn rules_for_running(task: &Task) -> Vec<String> {
    let solution = &task.manifest.solution;
    let time = task.limits.time;
    let memory = task.limits.memory;
    let mut rules = Vec::new();
    if let Some(build) = &solution.build {
        rules.push(format!("A submission is built once with `{build}`."));
    }
    if solution.build_reads_samples {
        rules.push(format!("The build can read {CASES_PATH}."));
    }
    if let Some(folder) = &solution.product {
        rules.push(format!("Only the folder `{folder}` goes on, as the cases' /workspace."));
    }
    if !task.is_run_by_scorer_alone() {
        let command = solution.run.replace("{input}", "INPUT_FILE");
        let exchange = if solution.scores_itself {
            "must print the score"
        } else if task.is_interactive() {
            "talks to the scorer over stdin and stdout, and must flush each message"
        } else {
            "gets the input on stdin and must print its answer on stdout"
        };
        rules.push(format!("For each case, `{command}` {exchange} and exit with 0, within {time} and {memory}."));
    }
    if task.is_run_by_scorer() {
        rules.push(format!(
            "For each case, the scorer runs or calls the solution in a sandbox of its own, within {time} in all \
             and {memory}. Arguments and results are copied, and must be plain data or numpy arrays."
        ));
    }
    rules.push(
        "It cannot see /best, /scratch, /task/cases, your /tmp or file times, and what it writes is dropped.".into(),
    );
    rules
}

/// Sentences on how the cases make a score, what makes a submission invalid, and what the agent may see.
fn rules_for_scoring(task: &Task) -> Vec<String> {
    let solution = &task.manifest.solution;
    let score = &task.manifest.score;
    let mut rules = Vec::new();
    let count = task.case_count(CaseSet::Scored);
    if count > 1 {
        let invalid_case = match score.invalid_case {
            Some(fixed) => format!("An invalid case scores {}.", text::score(fixed)),
            None => "One invalid case makes the submission invalid.".into(),
        };
        rules.push(format!("The score is the {} over {count} cases. {invalid_case}", score.aggregate));
    }
    let constraints = task.constraints();
    if !constraints.is_empty() {
        rules.push(format!("For a submission to be valid, {}.", constraints.join(", and ")));
    }
    if task.open_set() == CaseSet::Sample {
        rules.push(match task.case_count(CaseSet::Sample) {
            0 => "You cannot read the cases, so make your own to test with.".into(),
            _ => "You cannot read the scored cases; the samples are like them.".into(),
        });
    }
    rules.push(what_submit_shows(task).into());
    if task.case_count(CaseSet::HeldOut) > 0 {
        rules.push("The solution must work on unseen cases too.".into());
    }
    if !solution.frozen.is_empty() {
        rules.push(format!("Changing any of these makes it invalid: {}.", solution.frozen.join(", ")));
    }
    if !solution.evolve_blocks.is_empty() {
        let files = solution.evolve_blocks.join(", ");
        rules.push(format!("In {files}, only the text between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change."));
    }
    rules
}

fn benchmark_rules(task: &Task, benchmark: &Benchmark) -> String {
    let Benchmark { build, test, setup, run, metric, build_time, test_time, .. } = benchmark;
    let score = match metric {
        Some(metric) => format!("the number that `{}` last matches in its output", metric.as_str()),
        None => "its virtual time in seconds, from start to exit".into(),
    };
    let mut steps = Vec::new();
    if let Some(build) = build {
        steps.push(format!("- The build, `{build}`, within {build_time}. It is not timed."));
    }
    steps.push(format!("- The tests, `{test}`, within {test_time}."));
    if let Some(setup) = setup {
        steps.push(format!("- The benchmark's build, `{setup}`, within {build_time}. It is not timed."));
    }
    steps.push(format!("- The benchmark, `{run}`, within {}. The score is {score}.", task.limits.time));
    let values = [("steps", steps.join("\n")), ("memory", task.limits.memory.to_string())];
    fill(include_str!("prompts/benchmark.md"), &values)
}

fn what_submit_shows(task: &Task) -> &'static str {
    if task.open_set() == CaseSet::Scored {
        "`submit` does all this, and shows each case's score, time, feedback and stderr."
    } else if task.case_count(CaseSet::Sample) > 0 {
        "`submit` does all this, and shows each scored case's score. It runs the samples too, and shows their score, \
         time, feedback and stderr, so you need not run them yourself."
    } else {
        "`submit` does all this, and shows each case's score."
    }
}

/// Explains the tuner's marks, if the starting solution has any.
pub(super) fn about_knobs(TaskRunner { task, store, .. }: TaskRunner<'_>) -> &'static str {
    let has_knobs = Tuner::read(store, task, task.start).is_ok_and(|tuner| tuner.knobs().next().is_some());
    if has_knobs {
        "\nA comment such as `tune: 1..9` gives a constant's range to another tool. It has no effect here, and does not bind you."
    } else {
        ""
    }
}

/// A section with the smallest open inputs, or their first lines, so that no turn is spent on reading them.
pub(super) fn samples(TaskRunner { store, .. }: TaskRunner<'_>, tool_runner: &ToolRunner) -> Result<String> {
    let files = store.files(tool_runner.open_inputs, 500)?;
    let mut inputs = Vec::from_iter(files.iter().filter_map(|(name, entry)| Some((name, entry.as_blob()?))));
    inputs.retain(|(_, blob)| blob.size > 0);
    inputs.sort_by_key(|(_, blob)| blob.size);
    let mut sections = String::new();
    let mut room = MAX_BYTES_OF_ALL_SAMPLES;
    for (name, blob) in inputs.into_iter().take(MAX_SHOWN_SAMPLES) {
        let is_whole = blob.size <= room.min(MAX_SAMPLE_BYTES);
        let path = format!("{CASES_PATH}/{name}");
        let max_bytes = if is_whole { blob.size } else { SHOWN_START_BYTES };
        let (bytes, _) = Workspace::fork(store, tool_runner.open_inputs)?.read_start(name, max_bytes)?;
        if bytes.contains(&0) {
            continue;
        }
        let text = String::from_utf8_lossy(&bytes);
        if is_whole {
            sections += &format!("## {path}\n{}\n\n", fenced(&text));
            room -= blob.size;
        } else {
            let start = String::from_iter(text.split_inclusive('\n').take(SHOWN_START_LINES));
            sections += &format!("## The start of {path}\n{}\n\n", fenced(&start));
        }
    }
    Ok(if sections.is_empty() { sections } else { format!("# Sample inputs\n\n{sections}") })
}
