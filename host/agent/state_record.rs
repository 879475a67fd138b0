//! The state record, the JSON object that an agent keeps between turns: its schema, and the patches that change it.
//!
//! A patch is a JSON merge patch or a list of operations. A reply's patches apply together or not at all.

use jsonschema::Validator;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::reply::Rejected;
use crate::common::{Context, Error, Result, text};
use crate::journal::{Rejection, TurnRules};
use crate::task::Task;

pub(super) const MAX_STATE_BYTES: usize = 8192;
/// Larger patches are refused unread, which spares the work of making a record that would be too large.
const MAX_PATCH_BYTES: usize = 8 * MAX_STATE_BYTES;
/// Well below the 128 levels at which a stored record could not be read back.
const MAX_STATE_DEPTH: usize = 32;
/// The field that names the files whose text each prompt shows.
pub(super) const ACTIVE_FILES: &str = "active_files";
pub(super) const DEFAULT_SCHEMA: &str = include_str!("prompts/state.schema.json");

/// The JSON schema that a task's state records must fit.
pub(super) struct StateSchema {
    schema: Value,
    /// `None` for the tuner's record, which is not checked.
    validator: Option<Validator>,
}

/// A state record after a reply's patches.
pub(super) struct Patched {
    pub record: Value,
    /// Sentences that tell the model where a patch was not applied exactly as it was written.
    pub notes: Vec<String>,
}

/// One entry of a patch that is a list.
#[derive(Deserialize)]
struct Operation {
    op: Op,
    path: String,
    #[serde(default)]
    value_json: Value,
    /// What a model writes when it forgets that the value is to be encoded.
    #[serde(default)]
    value: Value,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Op {
    Set,
    Append,
    Remove,
}

impl StateSchema {
    pub fn of_task(task: &Task) -> Result<Self> {
        let schema = match &task.state_schema {
            Some(schema) => schema.clone(),
            None => serde_json::from_str(DEFAULT_SCHEMA).or_failed(|| "the default state schema is broken")?,
        };
        Self::new(schema)
    }

    pub fn new(schema: Value) -> Result<Self> {
        let validator = jsonschema::validator_for(&schema).or_invalid(|| "state.schema.json is not a JSON schema")?;
        let checked = Self { schema, validator: Some(validator) };
        checked.check(&checked.defaults().into()).map_err(|problem| {
            Error::invalid(format!("state.schema.json refuses the empty state record: {problem}"))
                .with_hint("give each required field a `default`")
        })?;
        Ok(checked)
    }

    /// A schema that accepts any record, for the tuner.
    pub fn unchecked() -> Self {
        Self { schema: Value::Null, validator: None }
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten()
    }

    fn defaults(&self) -> Map<String, Value> {
        self.fields().filter_map(|(name, field)| Some((name.clone(), default_of(field)?))).collect()
    }

    /// The record of a new context: the defaults, with these active files if the default is none and the schema allows.
    pub fn initial(&self, active_files: &[String]) -> Value {
        let defaults = Value::from(self.defaults());
        if defaults[ACTIVE_FILES] != json!([]) {
            return defaults;
        }
        match self.apply_patches(&defaults, &[json!({ACTIVE_FILES: active_files})], TurnRules::CURRENT) {
            Ok(patched) => patched.record,
            Err(_) => defaults,
        }
    }

    /// The name of a field that holds text, for the prompt's example of a patch.
    pub fn text_field(&self) -> Option<&str> {
        self.fields().find(|(_, field)| field["type"] == "string").map(|(name, _)| name.as_str())
    }

    /// A line for each field, for the prompt.
    pub fn describe(&self) -> String {
        let line = |(name, field): (&String, &Value)| {
            let mut shape = field.clone();
            let description = shape.as_object_mut().and_then(|shape| {
                shape.shift_remove("default");
                shape.shift_remove("description")
            });
            format!("- {name} {shape}: {}", description.as_ref().and_then(Value::as_str).unwrap_or_default())
        };
        let lines: Vec<_> = self.fields().map(line).collect();
        if lines.is_empty() { self.schema.to_string() } else { lines.join("\n") }
    }

    /// Applies a reply's patches to a copy of `before`, and checks the result against the schema.
    pub fn apply_patches(&self, before: &Value, patches: &[Value], rules: TurnRules) -> Result<Patched, Rejected> {
        let patch_bytes = patches.iter().map(|patch| patch.to_string().len());
        if self.validator.is_some() && patch_bytes.sum::<usize>() > MAX_PATCH_BYTES {
            let problem = format!("it is far over the record's {MAX_STATE_BYTES} bytes; move details to a file");
            return Err(refusal(problem));
        }

        let mut record = before.clone();
        // The paths of the lists and maps whose entries a patch would have dropped.
        let mut kept = Vec::new();
        for patch in patches {
            self.apply_patch(&mut record, patch, &mut kept).map_err(refusal)?;
        }
        if !rules.merges_overwrites()
            && let Some(path) = kept.first()
        {
            return Err(Rejected { kind: Rejection::Overwrite, ..refusal(format!("it would lose entries of {path}")) });
        }
        self.fill_in_defaults(&mut record);

        let mut notes = Vec::new();
        if !kept.is_empty() {
            let paths = text::first_few(&kept, 3);
            notes.push(format!(
                "Your patch was added to what {paths} had already. To drop an entry, use the operation `remove`."
            ));
        }
        if let Err(problem) = self.check(&record) {
            let mut rejected = refusal(problem);
            for note in notes {
                rejected.reason += &format!(" {note}");
            }
            return Err(rejected);
        }
        Ok(Patched { record, notes })
    }

    fn apply_patch(&self, record: &mut Value, patch: &Value, kept: &mut Vec<String>) -> Result<(), String> {
        check_depth(0, patch)?;
        match patch {
            Value::Null => {}
            Value::Object(_) => {
                let mut patch = patch.clone();
                // The tuner's lists are positions, which it means to replace.
                if self.validator.is_some() {
                    keep_entries("", record, &mut patch, false, kept);
                }
                json_patch::merge(record, &patch);
            }
            Value::Array(operations) => {
                for operation in operations {
                    apply_operation(record, operation, kept)?;
                }
            }
            _ => return Err("it must be an object, or a list of operations".into()),
        }
        Ok(())
    }

    /// Gives each field that a patch has removed its default again.
    fn fill_in_defaults(&self, record: &mut Value) {
        let Some(record) = record.as_object_mut() else { return };
        // Finding the defaults may compile schemas, so it is done only if a field is missing.
        if self.fields().any(|(name, _)| !record.contains_key(name)) {
            for (name, default) in self.defaults() {
                record.entry(name).or_insert(default);
            }
        }
    }

    /// Checks a record's size and its fit to the schema. An `Err` tells the model what is wrong.
    fn check(&self, record: &Value) -> Result<(), String> {
        let Some(validator) = &self.validator else { return Ok(()) };
        let size = record.to_string().len();
        if size > MAX_STATE_BYTES {
            return Err(format!(
                "the record would have {size} bytes, over its {MAX_STATE_BYTES}; remove entries, or move details to a file"
            ));
        }
        let describe = |error: jsonschema::ValidationError<'_>| {
            let path = error.instance_path().to_string();
            let subject = if path.is_empty() { "the record" } else { &path };
            text::one_line(&format!("{subject}: {error}"), 300)
        };
        let problems: Vec<_> = validator.iter_errors(record).take(5).map(describe).collect();
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }
}

fn refusal(problem: String) -> Rejected {
    Rejected { kind: Rejection::Schema, reason: format!("Its state_patch was refused: {problem}.") }
}

/// The value with which a field starts: its `default`, or else an empty value if the field's schema allows one.
fn default_of(field: &Value) -> Option<Value> {
    if let Some(default) = field.get("default") {
        return Some(default.clone());
    }
    let empty = match field["type"].as_str()? {
        "string" => json!(""),
        "array" => json!([]),
        "object" => json!({}),
        _ => return None,
    };
    let validator = jsonschema::validator_for(field).ok()?;
    validator.is_valid(&empty).then_some(empty)
}

fn check_depth(levels_above: usize, value: &Value) -> Result<(), String> {
    match value {
        _ if levels_above > MAX_STATE_DEPTH => Err(format!("it nests more than {MAX_STATE_DEPTH} levels deep")),
        Value::Array(items) => items.iter().try_for_each(|item| check_depth(levels_above + 1, item)),
        Value::Object(map) => map.values().try_for_each(|item| check_depth(levels_above + 1, item)),
        _ => Ok(()),
    }
}

/// Adds to `new` the entries of `old` that it would drop without naming them, and adds the paths concerned to `kept`.
///
/// Models often send a list with only its new entry. `replaces_maps` is true for the operation `set`, which would drop
/// a map's other keys too, and false for a merge, which keeps them anyway.
fn keep_entries(path: &str, old: &Value, new: &mut Value, replaces_maps: bool, kept: &mut Vec<String>) {
    let is_replaced = path.strip_prefix('/') == Some(ACTIVE_FILES);
    match (old, new) {
        (Value::Array(old), Value::Array(new)) if !is_replaced && old.iter().any(|entry| !new.contains(entry)) => {
            let added = new.drain(..).filter(|entry| !old.contains(entry));
            *new = old.iter().cloned().chain(added).collect();
            kept.push(text::one_line(path, 80));
        }
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new.iter_mut() {
                if let Some(old_value) = old.get(key) {
                    keep_entries(&format!("{path}/{key}"), old_value, value, replaces_maps, kept);
                }
            }
            if replaces_maps && old.keys().any(|key| !new.contains_key(key)) {
                *new = old.clone().into_iter().chain(std::mem::take(new)).collect();
                kept.push(text::one_line(path, 80));
            }
        }
        _ => {}
    }
}

/// The JSON pointer for an operation's path. The path may also be `field`, or `field.key` with any character in the
/// key.
fn pointer_for(path: &str) -> String {
    if path.starts_with('/') {
        return path.into();
    }
    match path.split_once('.') {
        Some((field, key)) if !field.contains('/') => format!("/{field}/{}", key.replace('~', "~0").replace('/', "~1")),
        _ => format!("/{path}"),
    }
}

fn apply_operation(record: &mut Value, operation: &Value, kept: &mut Vec<String>) -> Result<(), String> {
    let Operation { op, path, value_json, value } = Operation::deserialize(operation)
        .map_err(|error| format!("an operation needs `op`, `path` and `value_json` ({error})"))?;
    let mut value = match value_json {
        Value::Null => value,
        // Text that is not JSON can only have been meant as text.
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        other => other,
    };
    let pointer = pointer_for(&path);
    check_depth(pointer.matches('/').count() + usize::from(op == Op::Append), &value)?;
    if op == Op::Set
        && let Some(old) = record.pointer(&pointer)
    {
        keep_entries(&pointer, old, &mut value, true, kept);
    }
    let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    let key = key.replace("~1", "/").replace("~0", "~");
    let missing = || format!("the record has no `{path}`");
    let index_in = |list: &[Value]| key.parse::<usize>().ok().filter(|index| *index < list.len()).ok_or_else(missing);
    match (op, record.pointer_mut(parent).ok_or_else(missing)?) {
        (Op::Set, Value::Object(map)) => {
            map.insert(key, value);
        }
        (Op::Remove, Value::Object(map)) => {
            map.shift_remove(&key);
        }
        (Op::Append, Value::Object(map)) => {
            let list = map.entry(key).or_insert(json!([])).as_array_mut();
            list.ok_or_else(|| format!("`{path}` is not a list"))?.push(value);
        }
        (Op::Append, Value::Array(list)) if key == "-" => list.push(value),
        (Op::Set, Value::Array(list)) => {
            let index = index_in(list)?;
            list[index] = value;
        }
        (Op::Remove, Value::Array(list)) => {
            list.remove(index_in(list)?);
        }
        _ => return Err(missing()),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn default_schema() -> StateSchema {
        StateSchema::new(serde_json::from_str(DEFAULT_SCHEMA).unwrap()).unwrap()
    }

    #[test]
    fn operations_and_merges_reach_the_same_record() {
        let schema = default_schema();
        let patched = |state: &Value, patch| schema.apply_patches(state, &[patch], TurnRules::CURRENT).unwrap().record;
        let start = patched(&schema.initial(&[]), json!({"plan": "p", "findings": ["a", "b"]}));
        let merge = json!({"plan": null, "findings": ["a", "b", "c"], "tested_hypotheses": {"x/1.5": "no"}});
        let operations = json!([
            {"op": "remove", "path": "plan"},
            {"op": "remove", "path": "/findings/1"},
            {"op": "append", "path": "/findings/-", "value_json": "\"b\""},
            {"op": "append", "path": "/findings", "value_json": "\"c\""},
            {"op": "set", "path": "tested_hypotheses.x/1.5", "value_json": "no"},
        ]);
        let merged = patched(&start, merge);
        assert_eq!(merged["plan"], "");
        assert_eq!(patched(&start, operations), merged);
    }

    #[test]
    fn a_schema_whose_defaults_do_not_fit_it_is_refused() {
        let schema = |field| json!({"type": "object", "required": ["n"], "properties": {"n": field}});
        assert!(StateSchema::new(schema(json!({"type": "integer"}))).is_err());
        assert_eq!(StateSchema::new(schema(json!({"type": "array"}))).unwrap().initial(&[]), json!({"n": []}));
    }
}
