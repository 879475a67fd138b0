//! One call of a live interpreter: an execution whose first process takes on the interpreter's state.

use std::sync::Arc;

use parking_lot::Mutex;

use super::instance::LiveInstance;
use super::interpreter::{Interpreter, no_memory};
use super::pool::Pool;
use crate::common::{Error, Result};
use crate::sandbox::convention::Convention;
use crate::sandbox::ending::{Ending, Outcome};
use crate::sandbox::finished::Finished;
use crate::sandbox::guest::{Linked, ReadyProgram};
use crate::sandbox::instance::explain_error;
use crate::sandbox::kernel::{CallResult, Failure, Kernel, OpenFile, ProcessFuture, SavedProcess, SharedKernel};
use crate::sandbox::program::{Launch, Program};
use crate::sandbox::scheduler::Scheduler;
use crate::sandbox::setup::ExecutionSetup;
use crate::sandbox::streams::Input;
use crate::sandbox::{process, shared_fault};
use crate::vfs::Vfs;

const ROLLED_BACK: &str = "the variables are as they were before this call";
const OTHER_MODULE: &str =
    "the variables cannot be restored, since another build of Python saved them; this call ran in a new interpreter";

/// What to run in an interpreter.
pub(crate) struct InterpreterCall<'a> {
    /// How to start an interpreter.
    pub launch: Launch,
    pub program: Program,
    /// The interpreter to go on with. If there is none, a new interpreter is started.
    pub interpreter: Option<Arc<Interpreter>>,
    pub code: &'a str,
    pub stdin: Arc<[u8]>,
}

/// What the first process of a call needs.
pub(in crate::sandbox) struct LiveStart {
    before: Option<Arc<Interpreter>>,
    code: Vec<u8>,
    has_input: bool,
    /// The instance and its process, which are filled in if the call returns.
    returned: Arc<Mutex<Option<(LiveInstance, SavedProcess)>>>,
}

/// Runs a call to its end. Also returns the interpreter as it is afterwards, which is the one from before unless the
/// call returned. `schedule` starts the scheduler of a kernel that has its first process.
pub(in crate::sandbox) fn run_call(
    pool: &Arc<Pool>,
    setup: ExecutionSetup,
    call: InterpreterCall<'_>,
    schedule: impl FnOnce(Kernel, LiveStart) -> Result<Scheduler>,
) -> Result<(Finished, Vfs, Option<Arc<Interpreter>>)> {
    pool.check_owner()?;
    let InterpreterCall { launch, program, interpreter: mut before, code, stdin } = call;
    let module = program.code.hash();
    let fits = |saved: blake3::Hash| saved == module || program.convention.earlier_modules.contains(&saved.to_string());
    let is_of_other_module = before.as_ref().is_some_and(|interpreter| !fits(interpreter.module));
    if is_of_other_module {
        before = None;
    }
    let returned = Arc::new(Mutex::new(None));
    let start = LiveStart {
        before: before.clone(),
        code: code.as_bytes().to_vec(),
        has_input: !stdin.is_empty(),
        returned: returned.clone(),
    };

    let mut kernel = Kernel::capturing(setup);
    let streams = OpenFile::standard_streams(OpenFile::of_input(Input::Bytes(stdin)));
    kernel.add_first_process(Launch { program: Some(program), ..launch }, streams);
    let mut scheduler = schedule(kernel, start)?;
    scheduler.run_until(u64::MAX)?;
    let (mut finished, vfs) = scheduler.finish();
    if is_of_other_module {
        finished.stderr.splice(..0, format!("{OTHER_MODULE}\n").into_bytes());
        add_notice(&mut finished, OTHER_MODULE);
    }

    let returned = returned.lock().take();
    let (Some((mut instance, process)), Outcome::Exited) = (returned, finished.outcome) else {
        add_notice(&mut finished, ROLLED_BACK);
        return Ok((finished, vfs, before));
    };
    let state = instance.capture().map_err(no_memory)?;
    let family = match before {
        Some(before) => before.family.clone(),
        None => pool.new_family(),
    };
    if instance.is_reusable() {
        pool.put_back(instance, &family);
    }
    Ok((finished, vfs, Some(Arc::new(Interpreter { module, instance: state, process, family }))))
}

fn add_notice(finished: &mut Finished, more: &str) {
    finished.notice_was_shown = false;
    finished.notice = Some(match finished.notice.take() {
        Some(notice) => format!("{notice}; {more}"),
        None => more.into(),
    });
}

/// Makes the kernel's current process, which has been set up as a new process, into the interpreter.
pub(in crate::sandbox) fn load(
    pool: &Pool,
    kernel: &mut Kernel,
    shared: SharedKernel,
    ready: ReadyProgram,
    convention: Arc<Convention>,
    start: LiveStart,
) -> CallResult<ProcessFuture> {
    let Linked::Threaded(threaded) = ready.linked.clone() else {
        return Err(Error::invalid("the installed runtime `python-sci` cannot keep its variables").into());
    };
    let mut idle = None;
    if let Some(before) = &start.before {
        kernel.restore_process(&before.process)?;
        idle = pool.take(&threaded, &before.instance);
    }
    let instance = match idle {
        Some(instance) => instance,
        None => LiveInstance::new(&ready, &threaded, pool.arena()).map_err(no_memory)?,
    };
    let memory = instance.memory.clone();
    let main_thread = Box::pin(run_main_thread(shared.clone(), instance, ready.clone(), convention, start));
    Ok(Box::pin(process::run_threads(shared, ready, memory, main_thread)))
}

/// Runs the call in the interpreter's main thread, and returns why the process ends.
async fn run_main_thread(
    kernel: SharedKernel,
    mut instance: LiveInstance,
    ready: ReadyProgram,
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
        Err(error) => return Some(explain_error(&mut kernel.lock(), &ready, &error)),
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
