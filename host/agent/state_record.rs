//! The state record: its schema, and patches that apply whole or not at all.

use jsonschema::Validator;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Rejected;
use crate::common::{Context, Error, Result, text};
use crate::journal::{Rejection, Rules};
use crate::task::Task;

pub(super) const MAX_STATE_BYTES: usize = 8192;
/// Spares the work of applying a patch that could not give a record within its size.
const MAX_PATCH_BYTES: usize = 8 * MAX_STATE_BYTES;
/// Well below the 128 levels at which a stored record could not be read back.
const MAX_STATE_DEPTH: usize = 32;
pub(super) const ACTIVE_FILES: &str = "active_files";
pub(super) const DEFAULT_SCHEMA: &str = include_str!("prompts/state.schema.json");

pub(super) struct StateSchema {
    schema: Value,
    validator: Option<Validator>,
}

pub(super) struct Patched {
    pub record: Value,
    /// Tells the model where its patch has been taken otherwise than it was written.
    pub notes: Vec<String>,
}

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
        let default = || serde_json::from_str(DEFAULT_SCHEMA).or_failed(|| "the default state schema is broken");
        Self::new(task.state_schema.clone().map_or_else(default, Ok)?)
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

    /// For the tuner, whose record is its own business.
    pub fn unchecked() -> Self {
        Self { schema: Value::Null, validator: None }
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten()
    }

    /// A field without a default of its own starts empty, if the schema allows that.
    fn defaults(&self) -> Map<String, Value> {
        let default = |field: &Value| {
            let empty = match field["type"].as_str() {
                Some("string") => json!(""),
                Some("array") => json!([]),
                Some("object") => json!({}),
                _ => return field.get("default").cloned(),
            };
            field
                .get("default")
                .cloned()
                .or_else(|| jsonschema::validator_for(field).ok()?.is_valid(&empty).then_some(empty))
        };
        self.fields().filter_map(|(name, field)| Some((name.clone(), default(field)?))).collect()
    }

    pub fn initial(&self, sources: &[String]) -> Value {
        let defaults = Value::from(self.defaults());
        if defaults[ACTIVE_FILES] != json!([]) {
            return defaults;
        }
        self.patched(&defaults, &[json!({ACTIVE_FILES: sources})], Rules::CURRENT).map_or(defaults, |it| it.record)
    }

    /// A field that holds text, for an example.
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

    pub fn patched(&self, state: &Value, patches: &[Value], rules: Rules) -> Result<Patched, Rejected> {
        let rejected =
            |problem| Rejected { kind: Rejection::Schema, reason: format!("Its state_patch was refused: {problem}.") };
        if self.validator.is_some() && patches.iter().map(|it| it.to_string().len()).sum::<usize>() > MAX_PATCH_BYTES {
            return Err(rejected(format!(
                "it is far over the record's {MAX_STATE_BYTES} bytes; move details to a file"
            )));
        }
        let (mut patched, mut kept) = (state.clone(), Vec::new());
        for patch in patches {
            check_depth(0, patch).map_err(rejected)?;
            match patch {
                Value::Null => {}
                Value::Object(_) => {
                    let mut patch = patch.clone();
                    // The tuner's lists are positions, which it means to replace.
                    if self.validator.is_some() {
                        keep_entries("", &patched, &mut patch, false, &mut kept);
                    }
                    json_patch::merge(&mut patched, &patch);
                }
                Value::Array(operations) => {
                    for operation in operations {
                        apply(&mut patched, operation, &mut kept).map_err(rejected)?;
                    }
                }
                _ => return Err(rejected("it must be an object, or a list of operations".into())),
            }
        }
        if let Some(path) = kept.first().filter(|_| rules == Rules::Strict) {
            return Err(Rejected {
                kind: Rejection::Overwrite,
                ..rejected(format!("it would lose entries of {path}"))
            });
        }
        if let Some(record) =
            patched.as_object_mut().filter(|record| self.fields().any(|(name, _)| !record.contains_key(name)))
        {
            for (name, default) in self.defaults() {
                record.entry(name).or_insert(default);
            }
        }
        let paths = text::first_few(&kept, 3);
        let note =
            format!("Your patch was added to what {paths} had already. To drop an entry, use the operation `remove`.");
        let notes = Vec::from_iter((!kept.is_empty()).then_some(note));
        match self.check(&patched) {
            Ok(()) => Ok(Patched { record: patched, notes }),
            Err(problem) => {
                let refusal = rejected(problem);
                Err(Rejected { reason: [vec![refusal.reason], notes].concat().join(" "), ..refusal })
            }
        }
    }

    fn check(&self, state: &Value) -> Result<(), String> {
        let Some(validator) = &self.validator else { return Ok(()) };
        let size = state.to_string().len();
        if size > MAX_STATE_BYTES {
            return Err(format!(
                "the record would have {size} bytes, over its {MAX_STATE_BYTES}; remove entries, or move details to a file"
            ));
        }
        let describe = |error: jsonschema::ValidationError<'_>| {
            let place = Some(error.instance_path().to_string()).filter(|path| !path.is_empty());
            text::one_line(&format!("{}: {error}", place.as_deref().unwrap_or("the record")), 300)
        };
        let problems: Vec<_> = validator.iter_errors(state).take(5).map(describe).collect();
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }
}

fn check_depth(levels_above: usize, value: &Value) -> Result<(), String> {
    match value {
        _ if levels_above > MAX_STATE_DEPTH => Err(format!("it nests more than {MAX_STATE_DEPTH} levels deep")),
        Value::Array(items) => items.iter().try_for_each(|item| check_depth(levels_above + 1, item)),
        Value::Object(map) => map.values().try_for_each(|item| check_depth(levels_above + 1, item)),
        _ => Ok(()),
    }
}

/// Adds to `new` the entries of `old` that it would drop without naming them, and lists their places in `kept`.
///
/// Models often send a list with only its new entry. A merge keeps a map's other keys, and setting the map does not.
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

fn apply(state: &mut Value, operation: &Value, kept: &mut Vec<String>) -> Result<(), String> {
    let Operation { op, path, value_json, value } = Operation::deserialize(operation)
        .map_err(|error| format!("an operation needs `op`, `path` and `value_json` ({error})"))?;
    let mut value = match value_json {
        Value::Null => value,
        // Text that is not JSON can only have been meant as text.
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        other => other,
    };
    // A JSON pointer, or `field.key`, where the key may hold any character.
    let pointer = match path.split_once('.') {
        _ if path.starts_with('/') => path.clone(),
        Some((field, key)) if !field.contains('/') => format!("/{field}/{}", key.replace('~', "~0").replace('/', "~1")),
        _ => format!("/{path}"),
    };
    check_depth(pointer.matches('/').count() + usize::from(op == Op::Append), &value)?;
    if op == Op::Set
        && let Some(old) = state.pointer(&pointer)
    {
        keep_entries(&pointer, old, &mut value, true, kept);
    }
    let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    let key = key.replace("~1", "/").replace("~0", "~");
    let index = |list: &[Value]| key.parse::<usize>().ok().filter(|index| *index < list.len());
    let missing = || format!("the record has no `{path}`");
    match (op, state.pointer_mut(parent).ok_or_else(missing)?) {
        (Op::Set, Value::Object(map)) => drop(map.insert(key, value)),
        (Op::Remove, Value::Object(map)) => drop(map.shift_remove(&key)),
        (Op::Append, Value::Object(map)) => {
            let list = map.entry(key).or_insert(json!([])).as_array_mut();
            list.ok_or_else(|| format!("`{path}` is not a list"))?.push(value);
        }
        (Op::Append, Value::Array(list)) if key == "-" => list.push(value),
        (Op::Set, Value::Array(list)) => *index(list).and_then(|at| list.get_mut(at)).ok_or_else(missing)? = value,
        (Op::Remove, Value::Array(list)) => drop(list.remove(index(list).ok_or_else(missing)?)),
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
        let patched = |state: &Value, patch| schema.patched(state, &[patch], Rules::CURRENT).unwrap().record;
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
