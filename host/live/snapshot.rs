//! A live sandbox as one tree of the store. `docs/reference/store.md` has the format.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{LiveSandbox, Settings};
use crate::common::{Context, Error, Result};
use crate::executor::Executor;
use crate::packages::Packages;
use crate::sandbox::Interpreter;
use crate::store::{Entry, LIVE_WORKSPACE, TreeId, live_mark};

const SETTINGS: &str = "settings.json";
const TMP: &str = "tmp";
const ROOT: &str = "root";
const SHELL: &str = "shell";
const TIMES: &str = "times";
const PACKAGES: &str = "packages";
const PYTHON: &str = "python";

/// An interpreter that is in memory, in the store, or both. Forks share it, so each form is made once, when a fork
/// first needs it.
pub(super) struct LazyInterpreter(Mutex<Forms>);

/// At least one of the two forms is present.
struct Forms {
    loaded: Option<Arc<Interpreter>>,
    stored: Option<TreeId>,
}

impl LazyInterpreter {
    pub fn loaded(interpreter: Arc<Interpreter>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Forms { loaded: Some(interpreter), stored: None })))
    }

    pub fn stored(tree: TreeId) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Forms { loaded: None, stored: Some(tree) })))
    }

    pub fn load(&self, executor: &Executor) -> Result<Arc<Interpreter>> {
        let mut forms = self.0.lock();
        if let Some(loaded) = &forms.loaded {
            return Ok(loaded.clone());
        }
        let loaded = executor.load_interpreter(forms.stored.expect("it is not in memory"))?;
        Ok(forms.loaded.insert(loaded).clone())
    }

    pub fn store(&self, executor: &Executor) -> Result<TreeId> {
        let mut forms = self.0.lock();
        if let Some(stored) = forms.stored {
            return Ok(stored);
        }
        let stored = executor.store_interpreter(forms.loaded.as_ref().expect("it is not in the store"))?;
        Ok(*forms.stored.insert(stored))
    }
}

impl LiveSandbox {
    /// Stores the whole sandbox, with its files, shell, interpreter and settings, and [keeps](crate::Store::keep) the
    /// result. Pass the returned id to [`open`](Self::open) to continue from this state, in any process that has the
    /// store.
    ///
    /// Memory that an earlier snapshot had is not stored again. Call [`Store::sync`](crate::Store::sync) to make the
    /// snapshot survive a power cut too.
    pub fn snapshot(&self) -> Result<TreeId> {
        let store = self.executor.store();
        let settings = serde_json::to_vec(&*self.settings).or_failed(|| "cannot encode a sandbox's settings")?;
        let dirs = [
            (LIVE_WORKSPACE, Some(self.workspace)),
            (TMP, Some(self.tmp)),
            (ROOT, Some(self.root)),
            (SHELL, Some(self.shell)),
            (TIMES, self.times),
            (PACKAGES, self.packages.as_ref().map(|packages| packages.tree())),
            (PYTHON, self.interpreter.as_ref().map(|lazy| lazy.store(&self.executor)).transpose()?),
        ];
        let (mark_name, mark) = live_mark();
        let mut entries = BTreeMap::new();
        entries.insert(mark_name.into(), mark);
        entries.insert(SETTINGS.into(), Entry::file(store.put_blob(&settings)?));
        for (name, tree) in dirs {
            if let Some(tree) = tree {
                entries.insert(name.into(), Entry::Dir(tree));
            }
        }
        let snapshot = store.put_tree(entries)?;
        store.keep(snapshot)?;
        Ok(snapshot)
    }

    /// Replaces all of the sandbox's state with that of a live snapshot.
    pub(super) fn with_state_of(self, snapshot: TreeId) -> Result<Self> {
        let store = self.executor.store().clone();
        store.hold(snapshot)?;
        let dir = |name| -> Result<_> { Ok(store.child(snapshot, name)?.and_then(|entry| entry.as_dir())) };
        let malformed = || Error::invalid(format!("{snapshot} is no live snapshot that this version can read"));
        let settings = store.child(snapshot, SETTINGS)?.and_then(|entry| entry.as_blob()).ok_or_else(malformed)?;
        let settings: Settings = serde_json::from_slice(&store.read_blob(settings)?).map_err(|_| malformed())?;
        Ok(Self {
            settings: Arc::new(settings),
            packages: dir(PACKAGES)?.map(|tree| Packages::read(&store, tree).map(Arc::new)).transpose()?,
            workspace: store.files_of(snapshot)?,
            tmp: dir(TMP)?.ok_or_else(malformed)?,
            root: dir(ROOT)?.ok_or_else(malformed)?,
            shell: dir(SHELL)?.ok_or_else(malformed)?,
            times: dir(TIMES)?,
            interpreter: dir(PYTHON)?.map(LazyInterpreter::stored),
            ..self
        })
    }
}
