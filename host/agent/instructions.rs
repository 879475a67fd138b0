//! The system prompt and the reply's schema, which stay the same for a whole run.

use std::sync::Arc;

use serde_json::{Value, json};

use super::action::tools_of;
use super::file_tools::longest_command;
use super::state_record::{MAX_STATE_BYTES, StateSchema};
use super::tools::Toolbox;
use super::view::file_list;
use crate::common::{Result, text};
use crate::journal::{ContextKind, WINDOW_TURNS};
use crate::store::TreeId;
use crate::task::{CASES_PATH, CaseSet, DATA_PATH, SHOWN_PATH, Scoring};

pub(super) struct Instructions {
    pub system: String,
    pub reply_schema: Arc<Value>,
}

/// How replies are to be written.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub context: ContextKind,
    /// The provider cannot express a merge patch, and wants every field to be required.
    pub is_closed: bool,
}

pub(super) fn fill(template: &str, values: &[(&str, String)]) -> String {
    text::fill(template.trim_end(), |key| values.iter().find(|(name, _)| *name == key).map(|(_, value)| value.clone()))
}

impl Instructions {
    pub fn new(scoring: Scoring<'_>, toolbox: &Toolbox, schema: &StateSchema, form: Form) -> Result<Self> {
        let task = scoring.task;
        let (example_patch, record) =
            if form.context.has_state() { about_record(schema, form) } else { Default::default() };
        let dropped = if form.context.has_history() { "" } else { ", which is dropped after this turn" };
        let values = [
            ("goal", task.manifest.goal.to_string()),
            ("memory", memory(form.context, task.offers_files())),
            ("reasoning", format!("your thinking{dropped}")),
            ("example_patch", example_patch),
            ("record", record),
            ("file_tools", if task.offers_files() { file_tools(toolbox) } else { String::new() }),
            ("sandbox", if task.offers_files() { about_sandbox(scoring, toolbox)? } else { String::new() }),
            ("scoring", scoring_rules(scoring)),
            ("statement", task.statement.trim().into()),
        ];
        let template = if task.has_environment() {
            include_str!("prompts/environment.md")
        } else {
            include_str!("prompts/system.md")
        };
        Ok(Self { system: fill(template, &values), reply_schema: reply_schema(form, tools_of(task)).into() })
    }
}

fn file_tools(toolbox: &Toolbox) -> String {
    let times = [("command_time", toolbox.limits.time), ("longest_command_time", longest_command(toolbox.limits))];
    fill(include_str!("prompts/file-tools.md"), &times.map(|(key, time)| (key, time.to_string()))) + "\n"
}

pub(super) fn about_sandbox(scoring: Scoring<'_>, toolbox: &Toolbox) -> Result<String> {
    let Scoring { task, executor, .. } = scoring;
    let mut places = match task.has_environment() {
        true => vec![
            "/workspace: your own files. Relative paths start here.".into(),
            format!("{SHOWN_PATH}: what the environment shows you, read-only."),
        ],
        false => vec![
            "/workspace: the solution. Relative paths start here.".into(),
            "/best: the best submission so far, read-only.".into(),
        ],
    };
    places.extend(task_places(scoring, toolbox.open_inputs)?);
    let list = |lines: Vec<String>| Vec::from_iter(lines.iter().map(|line| format!("- {line}"))).join("\n");
    let values = [
        ("runtimes", list(executor.advice())),
        ("command_memory", toolbox.limits.memory.to_string()),
        ("places", list(places)),
    ];
    Ok(fill(include_str!("prompts/sandbox.md"), &values) + "\n\n")
}

fn memory(context: ContextKind, has_files: bool) -> String {
    let files = if has_files { "your active files, some facts and " } else { "" };
    let shown = format!("Each turn shows you {files}what your last actions did");
    match context {
        ContextKind::State => format!(
            "You do not see earlier turns. {shown}, with your state record.\nWhatever else you will need later, put in the record now."
        ),
        ContextKind::History => {
            format!("{shown}.\nYou see your earlier turns until they grow too long, and then a summary.")
        }
        ContextKind::Summary => format!("{shown}.\nYou see a summary of your earlier turns, and the latest of them."),
        ContextKind::Window => format!("{shown}.\nYou see only your last {WINDOW_TURNS} turns."),
        ContextKind::StateAndHistory => format!(
            "{shown}, with your state record.\nYou see your earlier turns until they grow too long, and then a summary."
        ),
    }
}

/// The patch in the example of a reply, and the paragraphs on patches.
fn about_record(schema: &StateSchema, form: Form) -> (String, String) {
    let (example, patching) = if form.is_closed {
        (
            r#"[{"op": "set", "path": "/FIELD", "value_json": "\"…\""}]"#,
            include_str!("prompts/patching-by-operations.md"),
        )
    } else {
        (r#"{"FIELD": "…"}"#, include_str!("prompts/patching-by-merge.md"))
    };
    let values = [
        ("patching", patching.trim_end().into()),
        ("state_bytes", MAX_STATE_BYTES.to_string()),
        ("state_fields", schema.describe()),
    ];
    let example = example.replace("FIELD", schema.text_field().unwrap_or("a_field"));
    (format!("\n \"state_patch\": {example},"), fill(include_str!("prompts/record.md"), &values) + "\n\n")
}

fn reply_schema(form: Form, tools: &[&str]) -> Value {
    let parse = |text| serde_json::from_str::<Value>(text).expect("the bundled schemas are JSON");
    let require_all = |object: &mut Value| {
        object["required"] =
            object["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect();
    };
    let mut schema = parse(include_str!("prompts/reply.schema.json"));
    if let Some(actions) = schema["properties"]["action"]["items"]["anyOf"].as_array_mut() {
        actions.retain(|action| tools.iter().any(|tool| action["properties"]["tool"]["enum"][0] == *tool));
    }
    if form.is_closed {
        schema["properties"]["state_patch"] = parse(include_str!("prompts/operations.schema.json"));
        for action in schema["properties"]["action"]["items"]["anyOf"].as_array_mut().into_iter().flatten() {
            require_all(action);
            if let Some(to) = action["properties"].get_mut("to") {
                *to = json!({"type": "string"});
            }
        }
    }
    if let Some(fields) = schema["properties"].as_object_mut().filter(|_| !form.context.has_state()) {
        fields.shift_remove("state_patch");
    }
    require_all(&mut schema);
    schema
}

/// For an agent that has the tools without a run.
pub(crate) fn describe_task(scoring: Scoring<'_>) -> Result<String> {
    let Scoring { task, store, .. } = scoring;
    let places = task_places(scoring, task.open_inputs(store)?)?.join("\n");
    let (goal, statement) = (task.manifest.goal, task.statement.trim());
    Ok(format!("{statement}\n\n# Scoring\n\nThe goal is to {goal} the score.\n{}\n\n{places}", scoring_rules(scoring)))
}

fn task_places(Scoring { task, store, .. }: Scoring<'_>, open_inputs: TreeId) -> Result<Vec<String>> {
    let inputs = file_list(store, open_inputs, 8)?;
    let cases = (task.case_count(task.open_set()) > 0)
        .then(|| format!("{CASES_PATH}: the inputs of the {} cases, read-only: {inputs}.", task.open_set()));
    let data =
        task.data_mount().map(|_| format!("{DATA_PATH}: the task's data, read-only. The solution can read it too."));
    Ok(cases.into_iter().chain(data).collect())
}

pub(super) fn scoring_rules(Scoring { task, .. }: Scoring<'_>) -> String {
    let (solution, score, count) = (&task.manifest.solution, &task.manifest.score, task.case_count(CaseSet::Scored));
    let invalid_case = match score.invalid_case {
        Some(fixed) => format!("An invalid case scores {}.", text::score(fixed)),
        None => "One invalid case makes the submission invalid.".into(),
    };
    let exchange = match task.is_interactive() {
        _ if solution.scores_itself => "must print the score",
        true => "talks to the scorer over stdin and stdout, and must flush each message",
        false => "gets the input on stdin and must print its answer on stdout",
    };
    let rules = [
        solution.build.as_ref().map(|build| format!("A submission is built once with `{build}`.")),
        solution.build_reads_samples.then(|| format!("The build can read {CASES_PATH}.")),
        solution
            .product
            .as_ref()
            .map(|folder| format!("Only the folder `{folder}` goes on, as the cases' /workspace.")),
        Some(format!(
            "For each case, `{}` {exchange} and exit with 0, within {} and {}.",
            solution.run.replace("{input}", "INPUT_FILE"),
            task.limits.time,
            task.limits.memory
        )),
        Some("It cannot see /best, /scratch or /task/cases, and what it writes is dropped.".into()),
        (count > 1).then(|| format!("The score is the {} over {count} cases. {invalid_case}", score.aggregate)),
        (task.open_set() == CaseSet::Sample).then(|| match task.case_count(CaseSet::Sample) {
            0 => "You cannot read the cases, so make your own to test with.".into(),
            _ => "You cannot read the scored cases; the samples are like them.".into(),
        }),
        (task.case_count(CaseSet::HeldOut) > 0).then(|| "The solution must work on unseen cases too.".into()),
        (!solution.frozen.is_empty())
            .then(|| format!("Changing any of these makes it invalid: {}.", solution.frozen.join(", "))),
        (!solution.evolve_blocks.is_empty()).then(|| {
            let files = solution.evolve_blocks.join(", ");
            format!("In {files}, only the text between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change.")
        }),
    ];
    rules.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
