//! The entry points through which the fuzz targets reach the agent's parsers.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::state_record::{DEFAULT_SCHEMA, StateSchema};
use super::tools::Edit;
use super::tuner::knob::knobs_in;
use crate::journal::TurnRules;
use crate::model::Ending;

const SOURCE: &str = "def é(a):\r\n    return a\r\n\r\nprint(é(1))\n";

pub(crate) fn reply(text: &str) {
    static SCHEMAS: LazyLock<[StateSchema; 2]> = LazyLock::new(|| {
        let default = serde_json::from_str(DEFAULT_SCHEMA).expect("it is JSON");
        [default, json!({"type": "object"})].map(|schema| StateSchema::new(schema).expect("it is a schema"))
    });
    drop(super::reply::parse(text, Ending::Complete, TurnRules::V1));
    let Ok(parsed) = super::reply::parse(text, Ending::Complete, TurnRules::CURRENT) else { return };
    for schema in &*SCHEMAS {
        // The patches are applied twice, so that they also meet entries that they could drop.
        let patched = |state: &Value| {
            schema.apply_patches(state, &parsed.patches, TurnRules::CURRENT).ok().map(|patched| patched.record)
        };
        let once = patched(&schema.initial(&[]));
        for record in [once.as_ref().and_then(patched), once].into_iter().flatten() {
            assert!(serde_json::from_str::<Value>(&record.to_string()).is_ok(), "a record cannot be read back");
        }
    }
    for action in parsed.actions {
        if let Ok(edit) = Edit::deserialize(action) {
            drop(edit.apply(SOURCE, TurnRules::CURRENT, 1 << 20));
        }
    }
}

pub(crate) fn schema(bytes: &[u8]) {
    let Some(schema) = serde_json::from_slice(bytes).ok().and_then(|json| StateSchema::new(json).ok()) else { return };
    drop(schema.describe());
    drop(schema.apply_patches(
        &schema.initial(&["a".into()]),
        &[json!({"plan": "p", "a": {"a": [1]}})],
        TurnRules::CURRENT,
    ));
}

pub(crate) fn knobs(text: &str) {
    for knob in knobs_in("source", text).unwrap_or_default() {
        drop(knob.nearby_value(&text[knob.span.clone()], 0.5, &mut fastrand::Rng::with_seed(1)));
    }
}
