//! Requests that are calls of a live Python interpreter.

use std::sync::Arc;

use parking_lot::Mutex;

use super::request::PythonCall;
use super::{Execution, Executor, FileState, PendingChanges, Request, Timekeeper, WORKSPACE, filesystem};
use crate::common::units::Fuel;
use crate::common::{Error, Result};
use crate::sandbox::{Interpreter, InterpreterCall, Launch, Resolver, RuntimeFile};
use crate::store::TreeId;
use crate::vfs::{Source, Vfs};

/// The command of the full Python. The small one will not do, since later calls cannot be known to be plain.
const PROGRAM: &str = "python-sci";
/// The program name that makes Python return after starting up, where it would otherwise run a script.
const LIVE_NAME: &str = "python-live";
/// A call that takes at most this long, uses no path and does not read the wall clock leaves that clock where it was.
const BRIEF: Fuel = Fuel(Fuel::PER_SECOND / 1000);
/// How many recently stored interpreters stay in memory.
pub(super) const RECENT_INTERPRETERS: usize = 16;

impl Executor {
    /// Runs a call in a stored interpreter, or in a new one, and stores the interpreter if the call has changed it.
    pub(super) fn run_stored_interpreter(&self, request: &Request, call: &PythonCall) -> Result<Execution> {
        let before = call.interpreter.map(|tree| self.load_interpreter(tree)).transpose()?;
        let (execution, after) = self.run_interpreter(request.clone(), &call.code, before.clone())?;
        let interpreter = match after {
            _ if !request.keeps_changes => call.interpreter,
            Some(after) if before.is_some_and(|before| Arc::ptr_eq(&before, &after)) => call.interpreter,
            Some(after) => {
                let tree = self.store_interpreter(&after)?;
                self.recent_interpreters.insert(tree, after);
                Some(tree)
            }
            None => None,
        };
        Ok(Execution { interpreter, ..execution })
    }

    /// Runs `code` in place of the request's command. Also returns the interpreter as it is afterwards, without storing
    /// it.
    pub(crate) fn run_interpreter(
        &self,
        request: Request,
        code: &str,
        interpreter: Option<Arc<Interpreter>>,
    ) -> Result<(Execution, Option<Arc<Interpreter>>)> {
        self.as_one_job(|| {
            request.validate()?;
            let program = self.runtimes.resolve(PROGRAM, &self.cancel)?;
            let mut program = program.ok_or_else(|| Error::invalid(format!("no runtime has the command {PROGRAM}")))?;
            let request = Arc::new(request);
            let pending = Arc::new(Mutex::new(None));
            let mut vfs = Vfs::new(&self.store, None, request.limits);
            vfs.now = Timekeeper::start_time(&self.store, &request)?;
            vfs.defer(self.mounter(request.clone(), std::mem::take(&mut program.files), pending.clone()));

            let env = request.variables().into_iter().map(String::into_bytes).collect();
            let launch = Launch { command: "python".into(), env, ..Launch::new(vec![LIVE_NAME.into()], WORKSPACE) };
            let call = InterpreterCall { launch, program, interpreter, code, stdin: request.stdin.read(&self.store)? };
            let (finished, mut vfs, after) = self.sandbox.call_interpreter(self.setup(&request, vfs), call)?;
            // Times are kept only once the files are mounted, and a long call must move the clock on.
            if finished.fuel > BRIEF.0 {
                vfs.mount_deferred()?;
            }
            let execution = match pending.lock().take() {
                Some(pending) => PendingChanges::store(pending, (finished, vfs))?,
                None => Execution::new(finished, FileState::unchanged_by(&request)),
            };
            Ok((execution, after))
        })
    }

    /// Returns the function that mounts the request's files and the runtime's, and then fills in `pending`.
    fn mounter(
        &self,
        request: Arc<Request>,
        runtime_files: Arc<[RuntimeFile]>,
        pending: Arc<Mutex<Option<PendingChanges>>>,
    ) -> impl FnOnce(&mut Vfs) -> Result<()> + use<> {
        let store = self.store.clone();
        let scripts = self.scripts.clone();
        move |vfs| {
            let dirs = filesystem::mount_all(vfs, &store, &request, &scripts)?;
            for RuntimeFile { path, store, entry } in runtime_files.iter() {
                vfs.mount(path, Source::Stored(store, entry.clone())).map_err(|error| error.at(path))?;
            }
            let timekeeper = Timekeeper::start(&store, &request, vfs, &dirs)?;
            *pending.lock() = Some(PendingChanges { workspace: request.workspace, dirs, timekeeper });
            Ok(())
        }
    }

    pub(crate) fn store_interpreter(&self, interpreter: &Interpreter) -> Result<TreeId> {
        self.sandbox.store_interpreter(&self.store, interpreter)
    }

    pub(crate) fn load_interpreter(&self, tree: TreeId) -> Result<Arc<Interpreter>> {
        match self.recent_interpreters.get(&tree) {
            Some(interpreter) => Ok(interpreter),
            None => self.sandbox.load_interpreter(&self.store, tree),
        }
    }
}
