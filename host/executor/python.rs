//! Requests that are calls of a live Python interpreter.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Execution, Executor, Request};
use crate::common::{Error, Result};
use crate::sandbox::{Interpreter, InterpreterCall, Launch, Resolver};
use crate::store::TreeId;

/// The command of the whole Python, since no later call can be known to be plain.
const PROGRAM: &str = "python-sci";
/// The name that makes it return after its start, where it would run a program.
const LIVE_NAME: &str = "python-live";
/// How many interpreters that were stored or loaded lately stay in memory.
pub(super) const RECENT_INTERPRETERS: usize = 16;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PythonCall {
    pub code: String,
    /// Without one, a new one is started.
    pub interpreter: Option<TreeId>,
}

impl Request {
    /// Runs code in an interpreter that an earlier such request has left, in place of the command.
    pub(crate) fn python_call(self, code: &str, interpreter: Option<TreeId>) -> Self {
        Self { args: vec!["python".into()], python: Some(PythonCall { code: code.into(), interpreter }), ..self }
    }
}

impl Executor {
    pub(super) fn run_stored_interpreter(&self, request: &Request, call: &PythonCall) -> Result<Execution> {
        let before = call.interpreter.map(|tree| self.load_interpreter(tree)).transpose()?;
        let (execution, after) = self.run_interpreter(request, &call.code, before.clone())?;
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

    /// Runs code in place of the request's command. Also returns the interpreter as it is afterwards, without storing it.
    pub(crate) fn run_interpreter(
        &self,
        request: &Request,
        code: &str,
        interpreter: Option<Arc<Interpreter>>,
    ) -> Result<(Execution, Option<Arc<Interpreter>>)> {
        self.as_one_job(|| {
            let program = self.runtimes.resolve(PROGRAM, &self.cancel)?;
            let program = program.ok_or_else(|| Error::invalid(format!("no runtime has the command {PROGRAM}")))?;
            let (setting, launch, to_keep) = self.prepare(request)?;
            let launch = Launch { command: "python".into(), args: vec![LIVE_NAME.into()], ..launch };
            let call = InterpreterCall { launch, program, interpreter, code, stdin: request.stdin.read(&self.store)? };
            let (finished, vfs, after) = self.sandbox.call_interpreter(setting, call)?;
            Ok((to_keep.store((finished, vfs))?, after))
        })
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
