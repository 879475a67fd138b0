//! A tool's JSON schema and its words in a prompt, both made from its struct.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::CommandTime;
use crate::common::text;
use crate::model::ToolSpec;

/// The description of a struct, and the schema of its fields in the plain form that every provider takes.
pub(super) fn of<T: JsonSchema>(time: CommandTime) -> (String, Value) {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let derived = settings.into_generator().into_root_schema_for::<T>().to_value();
    let mut fields = derived["properties"].as_object().cloned().unwrap_or_default();
    fields.values_mut().for_each(|field| simplify(field, time));
    let required = derived.get("required").cloned().unwrap_or(json!([]));
    let schema = json!({"type": "object", "properties": fields, "required": required, "additionalProperties": false});
    (description_from(&derived["description"], time), schema)
}

/// Strips from a field's schema what a model has no use for: Rust's kind of integer, and `null` as an optional's type.
fn simplify(field: &mut Value, time: CommandTime) {
    let Some(keywords) = field.as_object_mut() else { return };
    keywords.shift_remove("format");
    if keywords.get("minimum") == Some(&json!(0)) {
        keywords.shift_remove("minimum");
    }
    if let Some(kinds) = keywords.get_mut("type").filter(|kinds| kinds.is_array()) {
        *kinds = kinds[0].take();
    }
    if let Some(description) = keywords.get_mut("description") {
        *description = description_from(description, time).into();
    }
    if let Some(items) = keywords.get_mut("items") {
        simplify(items, time);
    }
}

/// A doc comment on one line, with `{time}` and `{longest_time}` filled in.
fn description_from(comment: &Value, time: CommandTime) -> String {
    text::fill(&comment.as_str().unwrap_or_default().replace('\n', " "), |key| match key {
        "time" => Some(time.default.to_string()),
        "longest_time" => Some(time.longest.to_string()),
        _ => None,
    })
}

fn fields_of(tool: &ToolSpec) -> impl Iterator<Item = (&String, &Value)> {
    tool.parameters["properties"].as_object().into_iter().flatten()
}

/// A tool's line in the prompt of a model that replies in JSON.
pub(in crate::agent) fn describe(tool: &ToolSpec) -> String {
    let mut example = format!(r#"{{"tool": "{}""#, tool.name);
    let mut notes = String::new();
    for (name, field) in fields_of(tool) {
        let placeholder = match field["type"].as_str() {
            Some("array") => "[…]",
            Some("boolean") => "true",
            _ => r#""…""#,
        };
        example += &format!(r#", "{name}": {placeholder}"#);
        let is_required = tool.parameters["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let label = if is_required { format!("`{name}`") } else { format!("`{name}` (optional)") };
        match field["description"].as_str() {
            Some(description) => notes += &format!("\n  {label}: {description}"),
            None if !is_required => notes += &format!("\n  {label}"),
            None => {}
        }
    }
    format!("- {example}}}\n  {}{notes}", tool.description)
}

/// The schema of a tool's action in a JSON reply. A closed schema requires every field.
pub(in crate::agent) fn action_schema(tool: &ToolSpec, is_closed: bool) -> Value {
    let mut properties = Map::from_iter([("tool".into(), json!({"type": "string", "enum": [tool.name]}))]);
    for (name, field) in fields_of(tool) {
        let mut field = field.clone();
        // The prompt has the descriptions.
        if let Some(keywords) = field.as_object_mut() {
            keywords.shift_remove("description");
        }
        properties.insert(name.clone(), field);
    }
    let own_required = tool.parameters["required"].as_array().cloned().unwrap_or_default();
    let is_required = |name: &&String| is_closed || *name == "tool" || own_required.contains(&json!(name));
    let required = Vec::from_iter(properties.keys().filter(is_required));
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
