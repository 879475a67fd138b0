//! Reads an example's `config.yaml`, and removes the keys and passwords from it.

use serde::Deserialize;
use yaml_serde::Value;

use super::SourceFolder;
use crate::common::{Error, Result};

const DEFAULT_SECONDS: f64 = 300.0;
const DEFAULT_THRESHOLDS: [f64; 2] = [0.5, 0.75];
/// A setting whose name ends like this may hold a key, as `api_key` and `HF_TOKEN` do.
const SECRET_ENDINGS: [&str; 8] =
    ["apikey", "api_key", "api-key", "access_key", "secret_key", "secret", "password", "_token"];
const SECRET_NAMES: [&str; 2] = ["llm", "token"];

/// What a task takes from the configuration, with OpenEvolve's defaults filled in.
pub(super) struct Config {
    /// The file's name in the example's folder.
    pub name: String,
    pub statement: Option<String>,
    /// The time limit of each stage of the evaluation.
    pub seconds: f64,
    /// The scores that lead to a cascade's second and third stage. Empty if there is no cascade.
    pub thresholds: Vec<f64>,
    /// The metrics that do not count towards the score.
    pub features: Vec<String>,
    /// Where the statement and the time limit are from, and what cannot be kept.
    pub notes: Vec<String>,
}

#[derive(Default, Deserialize)]
struct File {
    prompt: Option<Prompt>,
    evaluator: Option<Evaluator>,
    database: Option<Database>,
}

#[derive(Deserialize)]
struct Prompt {
    system_message: Option<String>,
}

#[derive(Default, Deserialize)]
struct Evaluator {
    timeout: Option<f64>,
    cascade_evaluation: Option<Value>,
    cascade_thresholds: Option<Vec<f64>>,
    use_llm_feedback: Option<Value>,
}

#[derive(Deserialize)]
struct Database {
    #[serde(default)]
    feature_dimensions: Vec<String>,
}

impl Config {
    /// Reads the `given` file, or else the `config*.yaml` with the shortest name. Without any file, the defaults apply.
    pub fn read(source: &SourceFolder<'_>, given: Option<&str>) -> Result<Self> {
        let names = source.store.entries(source.tree)?.into_iter().map(|(name, _)| name.to_string());
        let usual = names.filter(|name| name.starts_with("config") && is_yaml(name)).min_by_key(String::len);
        let name = given.map(|name| name.trim_start_matches("./").to_owned()).or(usual);
        let file = match &name {
            Some(name) => source.yaml::<Option<File>>(name)?.unwrap_or_default(),
            None => File::default(),
        };
        let name = name.unwrap_or("config.yaml".into());
        let evaluator = file.evaluator.unwrap_or_default();
        if evaluator.timeout.is_some_and(|seconds| seconds <= 0.0 || !seconds.is_finite()) {
            return Err(Error::invalid("`evaluator.timeout` must be above 0").about(source.label(&name)));
        }

        // A lone identifier names one of OpenEvolve's templates.
        let is_prose = |message: &String| message.trim().contains(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let statement = file.prompt.and_then(|prompt| prompt.system_message).filter(is_prose);
        let mut notes = vec![
            match statement {
                Some(_) => format!("the statement is from {name}"),
                None => format!("found no `prompt.system_message` in {name}, so write the statement in TASK.md"),
            },
            match evaluator.timeout {
                Some(seconds) => format!("the time limit, {seconds}s, is from {name}"),
                None => format!("found no `evaluator.timeout` in {name}, so the time limit is {DEFAULT_SECONDS}s"),
            },
        ];
        if evaluator.use_llm_feedback.as_ref().is_some_and(is_true) {
            notes.push(format!("{name} has `use_llm_feedback`, but here the score is the evaluator's alone"));
        }
        let thresholds = if evaluator.cascade_evaluation.as_ref().is_none_or(is_true) {
            evaluator.cascade_thresholds.unwrap_or(DEFAULT_THRESHOLDS.into())
        } else {
            Vec::new()
        };
        let features = file.database.map(|database| database.feature_dimensions).unwrap_or_default();
        let seconds = evaluator.timeout.unwrap_or(DEFAULT_SECONDS);
        Ok(Self { name, statement, seconds, thresholds, features, notes })
    }
}

/// Whether a setting is on. OpenEvolve reads YAML 1.1, in which `yes` and `on` are true too.
fn is_true(value: &Value) -> bool {
    if let Some(flag) = value.as_bool() {
        return flag;
    }
    value.as_str().is_some_and(|word| matches!(word.to_lowercase().as_str(), "yes" | "on"))
}

pub(super) fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// Returns a configuration without its comments, its `llm` section and whatever else may hold a key. Returns `None` if
/// the text is not YAML.
pub(super) fn without_secrets(text: &str) -> Option<String> {
    let text = text.replace('\u{feff}', "");
    let mut value: Value = yaml_serde::from_str(&text).ok()?;
    remove_secrets(&mut value);
    // Values keep their spelling wherever they can. Written anew, `'no'` is false to Python, and `1.0e-7` is a string.
    let edited = without_secret_lines(&text);
    if yaml_serde::from_str::<Value>(&edited).is_ok_and(|read| read == value) {
        return Some(edited);
    }
    yaml_serde::to_string(&value).ok()
}

/// Removes comments and secret settings line by line. This is right only for YAML that has one setting a line.
fn without_secret_lines(text: &str) -> String {
    let mut kept = String::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if line.trim_start().starts_with('#') {
            continue;
        }
        let setting = without_comment(line).trim_end();
        if setting.trim_start().split_once(':').is_some_and(|(name, _)| is_secret(name)) {
            while lines.next_if(|next| is_nested_in(line, next) || next.starts_with('#')).is_some() {}
            continue;
        }
        kept.extend([setting, "\n"]);
        // The lines of a block of text, after `|` or `>`, are kept as they are.
        let starts_text = setting.trim_end_matches(['-', '+']).ends_with(['|', '>']);
        if starts_text {
            while let Some(text_line) = lines.next_if(|next| is_nested_in(line, next)) {
                kept.extend([text_line, "\n"]);
            }
        }
    }
    kept
}

/// Cuts a line at its comment. A `#` between quotes starts no comment.
fn without_comment(line: &str) -> &str {
    for (index, _) in line.match_indices(" #") {
        let quotes_before = line[..index].matches(['"', '\'']).count();
        if quotes_before.is_multiple_of(2) {
            return &line[..index];
        }
    }
    line
}

/// Whether a line belongs to the setting on the line `parent`, by being blank or indented further.
fn is_nested_in(parent: &str, line: &str) -> bool {
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    line.trim().is_empty() || indent_of(line) > indent_of(parent)
}

fn remove_secrets(value: &mut Value) {
    match value {
        Value::Mapping(settings) => {
            settings.retain(|name, _| !name.as_str().is_some_and(is_secret));
            settings.values_mut().for_each(remove_secrets);
        }
        Value::Sequence(items) => items.iter_mut().for_each(remove_secrets),
        Value::Tagged(tagged) => remove_secrets(&mut tagged.value),
        _ => {}
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_NAMES.contains(&name.as_str()) || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_other_values_keep_their_spelling() {
        let kept = "own:\n  step: 1.0e-7\n  answer: 'no # never'\n  text: |\n    # A title\n    token: a word\n";
        let written = format!("# key\nllm:\n  models:\n# key\n  - key\n{kept}  api_key: key\nsize: 2 # key\n");
        assert_eq!(without_secrets(&written).unwrap(), format!("{kept}size: 2\n"));
        assert_eq!(without_secrets("own: {size: 2, password: key}").unwrap(), "own:\n  size: 2\n");
    }
}
