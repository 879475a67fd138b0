//! Fuzzes the parsers of the files and the quantities that people type.

use std::collections::BTreeMap;

use crate::agent::CallSize;
use crate::common::units::{Bytes, Fuel};
use crate::common::{Cancel, Error, Result, settings::parse};
use crate::executor::{Dialogue, Execute, Execution, Request};
use crate::model::PriceOverride;
use crate::outside::Profile;
use crate::runtimes::Manifest;
use crate::sandbox::Limits;
use crate::search;
use crate::store::Entry;
use crate::task::{Task, TaskSource};

/// Parses the bytes as one kind of file or quantity. The first byte chooses the kind.
pub fn settings(bytes: &[u8]) {
    let Some((kind, bytes)) = bytes.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    match kind % 8 {
        0 => drop(task(bytes)),
        1 => drop(policy(bytes, text.lines().next().unwrap_or_default().trim_start_matches('#'))),
        2 => drop(parse("sandbox", bytes).and_then(|overrides| Limits::default().with(overrides))),
        3 => drop(Manifest::parse("runtime", bytes)),
        4 => drop(parse::<Profile>("profile", bytes)),
        5 => crate::agent::fuzzing::schema(bytes),
        6 => crate::agent::fuzzing::knobs(&text),
        _ => {
            // A run pins these as text, and must be able to read them back.
            text.parse::<Fuel>().iter().for_each(|time| assert!(time.to_string().parse::<Fuel>().is_ok()));
            text.parse::<Bytes>().iter().for_each(|size| assert!(size.to_string().parse::<Bytes>().is_ok()));
            drop(text.parse::<PriceOverride>());
            drop(search::parse_budget(&[text.into()]));
        }
    }
}

fn policy(bytes: &[u8], budget: &str) -> Result<()> {
    let policy = search::parse_policy("policy", bytes)?;
    search::check_schedule(&policy, search::parse_budget(&[budget.into()])?, &CallSize::UNKNOWN)
}

fn task(manifest: &[u8]) -> Result<()> {
    let store = super::scratch_store();
    let mut folder = store.empty_tree()?;
    for (path, bytes) in [("task.toml", manifest), ("TASK.md", b"{n}"), ("cases/scored/a.in", b"1"), ("start/a", b"")] {
        folder = store.with_entry(folder, path, Some(Entry::file(store.put_blob(bytes)?)))?;
    }
    let source = |params| TaskSource { label: "task".into(), folder, params, secret: None };
    drop(source(BTreeMap::from([("n".into(), "7".into())])).with_params_as_defaults(&store));
    Task::load(&store, source(BTreeMap::new()), &RunsNothing).map(drop)
}

struct RunsNothing;

impl Execute for RunsNothing {
    fn execute(&self, _: &Request) -> Result<Execution> {
        Err(Error::failed("nothing is run"))
    }

    fn converse(&self, _: [&Request; 2]) -> Result<Dialogue> {
        Err(Error::failed("nothing is run"))
    }

    fn identity(&self) -> String {
        String::new()
    }

    fn reuses_results(&self) -> bool {
        false
    }

    fn runtime_help(&self) -> Vec<String> {
        Vec::new()
    }

    fn has_runtime(&self, _: &str) -> bool {
        true
    }

    fn jobs(&self) -> usize {
        1
    }

    fn cancel_token(&self) -> Cancel {
        Cancel::default()
    }
}
