//! A journal as it may pass from one machine to another.
//!
//! A portable journal says nothing of the sender's folders, servers or accounts. So it also cannot choose where the
//! receiver's program writes, what that program starts, or where it sends a key. No score depends on what is left out.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use super::event::LogLine;
use super::legacy::LegacyEvent;
use super::references::Reference;
use super::{Event, Origin, OutsideSpec, Plan, RunId};
use crate::common::{Context, Error, Result};
use crate::model::ModelSpec;
use crate::store::Store;

/// Replaces an error's text, which may quote a path, an address or an account.
const LEFT_OUT: &str = "the cause stayed on the machine that packed the run";

/// A line of a journal, made portable.
pub(crate) struct PortableLine {
    pub line: String,
    /// `None` for a [`LegacyEvent`], which holds only numbers.
    event: Option<Event>,
}

impl PortableLine {
    /// Makes a line portable. A line that is portable already stays as it is.
    pub fn new(line: &str) -> Result<Self> {
        match serde_json::from_str::<LogLine<Event>>(line) {
            Ok(mut log_line) => {
                log_line.event.make_portable();
                let line = serde_json::to_string(&log_line).or_failed(|| "cannot encode an event")?;
                Ok(Self { line, event: Some(log_line.event) })
            }
            Err(_) if serde_json::from_str::<LogLine<LegacyEvent>>(line).is_ok() => {
                Ok(Self { line: line.into(), event: None })
            }
            Err(error) => Err(Error::invalid(format!("a record of its journal cannot be read: {error}"))
                .with_hint("if a newer forkflush wrote it, use that one; otherwise it is damaged")),
        }
    }

    pub fn referenced_objects(&self, store: &Store) -> Result<Vec<Reference>> {
        self.event.as_ref().map_or(Ok(Vec::new()), |event| event.referenced_objects(store))
    }
}

impl RunId {
    pub fn read_portable(&self, store: &Store, mut visit: impl FnMut(PortableLine) -> Result<()>) -> Result<()> {
        store.read_log(&self.log(), 0, |line| visit(PortableLine::new(line)?))
    }
}

impl Event {
    fn make_portable(&mut self) {
        match self {
            Self::Started { plan } => plan.make_portable(),
            Self::Extended { out, .. } | Self::TargetChanged { out, .. } => *out = None,
            Self::ModelsChanged { models, outside } => {
                models.iter_mut().for_each(disconnect_model);
                outside.iter_mut().for_each(disconnect_program);
            }
            Self::Executed { places } => {
                let count = places.values().fold(0, |sum: u64, count| sum.saturating_add(*count));
                *places = BTreeMap::from([("the sender's cluster".into(), count)]);
            }
            Self::CallFailed { cause, .. } | Self::AskFailed { cause, .. } | Self::Stopped { reason: cause } => {
                *cause = LEFT_OUT.into()
            }
            Self::SetAside { cause, hint, .. } => {
                *cause = LEFT_OUT.into();
                *hint = None;
            }
            // The conversation's id would become an argument of the receiver's agent program.
            Self::Reported { conversation, .. } => *conversation = None,
            _ => {}
        }
    }
}

impl Plan {
    fn make_portable(&mut self) {
        self.is_received = true;
        self.out = None;
        self.task_location = None;
        self.task.label.clone_from(&self.task_name);
        self.policy_name = last_name(&self.policy_name);
        self.models.iter_mut().for_each(disconnect_model);
        self.ask_model.iter_mut().for_each(disconnect_model);
        self.outside.iter_mut().for_each(disconnect_program);
        self.origin.iter_mut().for_each(disconnect_project);
    }
}

fn disconnect_model(model: &mut ModelSpec) {
    model.base_url = None;
    model.is_received = true;
}

fn disconnect_program(program: &mut OutsideSpec) {
    program.name = last_name(&program.name);
    program.is_received = true;
}

fn disconnect_project(origin: &mut Origin) {
    origin.folder = ".".into();
    origin.applies = false;
    origin.branch = None;
    if !is_plain(&origin.prefix) {
        origin.prefix.clear();
    }
    if let Some(checkout) = &mut origin.checkout {
        checkout.uncommitted.retain(|path| is_plain(path));
    }
}

/// Whether a path stays below its folder, and can be handed to git as one path.
fn is_plain(path: &str) -> bool {
    !path.contains('\0') && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// The last component of a path from any platform.
fn last_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().into()
}
