//! A live interpreter, whose variables last from one call to the next.
//!
//! Each call is an execution of its own. Its first process is given the state that the last call left, and has no stack
//! when it returns, so that state is plain data. It never changes: to fork it is to share it, and to undo a call is to
//! keep the state from before. Going on in this process or from a snapshot is the same path, and gives the same result.

mod image;
mod instance;
mod mirror;
#[cfg_attr(target_os = "linux", path = "os_linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "os_other.rs")]
mod os;
mod pool;
mod stored;

use std::sync::Arc;

use instance::{InstanceState, LiveInstance};
use parking_lot::Mutex;
use pool::Family;
pub(super) use pool::Pool;

use super::ending::Ending;
use super::kernel::{CallResult, Failure, Kernel, OpenFile, SavedProcess};
use super::loader::{Linked, Ready};
use super::scheduler::{Machine, Running};
use super::{Convention, Finished, Input, Launch, Outcome, Output, Program, Sandbox, Setting, Start};
use super::{guest, shared_fault, threaded};
use crate::common::{Error, Result};
use crate::vfs::Vfs;

const ROLLED_BACK: &str = "the variables are as they were before this call";
const OTHER_MODULE: &str =
    "the variables cannot be restored, since another build of Python saved them; this call ran in a new interpreter";

/// An interpreter between two calls.
pub(crate) struct Interpreter {
    /// The hash of the code that its memory belongs to.
    module: blake3::Hash,
    instance: InstanceState,
    process: SavedProcess,
    family: Arc<Family>,
}

/// What to run in an interpreter.
pub(crate) struct InterpreterCall<'a> {
    /// How to start one.
    pub launch: Launch,
    pub program: Program,
    /// Without one, a new one is started.
    pub interpreter: Option<Arc<Interpreter>>,
    pub code: &'a str,
    pub stdin: Arc<[u8]>,
}

/// What the first process of a call needs.
pub(super) struct LiveStart {
    before: Option<Arc<Interpreter>>,
    code: Vec<u8>,
    has_input: bool,
    /// Filled in if the call returns.
    returned: Arc<Mutex<Option<(LiveInstance, SavedProcess)>>>,
}

impl Sandbox {
    /// Also returns the interpreter as it is afterwards, which is the one from before unless the call returned.
    pub fn call_interpreter(
        self: &Arc<Self>,
        setting: Setting,
        call: InterpreterCall<'_>,
    ) -> Result<(Finished, Vfs, Option<Arc<Interpreter>>)> {
        self.live.check_owner()?;
        let InterpreterCall { launch, program, interpreter: mut before, code, stdin } = call;
        let module = program.code.hash();
        let fits =
            |saved: blake3::Hash| saved == module || program.convention.earlier_modules.contains(&saved.to_string());
        let is_of_other_module = before.take_if(|interpreter| !fits(interpreter.module)).is_some();
        let returned = Arc::new(Mutex::new(None));
        let (code, has_input) = (code.as_bytes().to_vec(), !stdin.is_empty());
        let start = LiveStart { before: before.clone(), code, has_input, returned: returned.clone() };

        let mut kernel = Kernel::new(self.clone(), setting, [Output::captured(), Output::captured()]);
        let streams = [OpenFile::of_input(Input::Bytes(stdin)), OpenFile::of_output(0), OpenFile::of_output(1)];
        kernel.add_first_process(Start::Live(Launch { program: Some(program), ..launch }, start), streams);
        let mut machine = Machine::of(kernel)?;
        machine.run_until(u64::MAX)?;
        let (mut finished, vfs) = machine.finish();
        if is_of_other_module {
            finished.stderr.splice(..0, format!("{OTHER_MODULE}\n").into_bytes());
            add_notice(&mut finished, OTHER_MODULE);
        }

        let returned = returned.lock().take();
        let Some((mut instance, process)) = returned.filter(|_| finished.outcome == Outcome::Exited) else {
            add_notice(&mut finished, ROLLED_BACK);
            return Ok((finished, vfs, before));
        };
        let state = instance.capture().map_err(no_memory)?;
        let family = before.map_or_else(|| self.live.new_family(), |before| before.family.clone());
        if instance.is_reusable() {
            self.live.put_back(instance, &family);
        }
        Ok((finished, vfs, Some(Arc::new(Interpreter { module, instance: state, process, family }))))
    }
}

fn add_notice(finished: &mut Finished, more: &str) {
    finished.was_told = false;
    finished.notice = Some(match finished.notice.take() {
        Some(notice) => format!("{notice}; {more}"),
        None => more.into(),
    });
}

fn no_memory(error: impl std::fmt::Display) -> Error {
    Error::machine(format!("the machine has no memory for the interpreter: {error:#}"))
}

/// Makes the kernel's current process, which has been furnished as a new one, into the interpreter.
pub(super) fn load(
    kernel: &mut Kernel,
    shared: Arc<Mutex<Kernel>>,
    ready: Ready,
    convention: Arc<Convention>,
    start: LiveStart,
) -> CallResult<Running> {
    let Linked::Threaded(program) = ready.linked.clone() else {
        return Err(Error::invalid("the installed runtime `python-sci` cannot keep its variables").into());
    };
    let pool = kernel.sandbox.live.clone();
    let mut idle = None;
    if let Some(before) = &start.before {
        kernel.restore_process(&before.process)?;
        idle = pool.take(&program, &before.instance);
    }
    let instance = match idle {
        Some(instance) => instance,
        None => LiveInstance::new(&ready, &program, pool.arena()).map_err(no_memory)?,
    };
    let memory = instance.memory.clone();
    let main_thread = Box::pin(run_main_thread(shared.clone(), instance, ready.clone(), convention, start));
    Ok(Box::pin(threaded::run_threads(shared, ready, memory, main_thread)))
}

/// Returns the reason for the process's end.
async fn run_main_thread(
    kernel: Arc<Mutex<Kernel>>,
    mut instance: LiveInstance,
    ready: Ready,
    convention: Arc<Convention>,
    start: LiveStart,
) -> Option<Failure> {
    let LiveStart { before, code, has_input, returned } = start;
    let running = async {
        instance.begin(kernel.clone(), before.as_ref().map(|before| &before.instance), &convention).await?;
        kernel.lock().process_mut().args = vec![code];
        instance.call(has_input).await
    };
    let (exit_code, stopped_threads) = match shared_fault::as_trap(running).await {
        Ok(returned) => returned,
        Err(error) => return Some(guest::explain_error(&mut kernel.lock(), &ready, &error)),
    };
    let saved = kernel.lock().save_process(stopped_threads);
    match saved {
        Ok(process) => {
            instance.leave();
            *returned.lock() = Some((instance, process));
            Some(Ending::Exit(exit_code).into())
        }
        Err(error) => Some(error.into()),
    }
}
