//! Runs the library without the GIL, and stops it when a signal's handler raises, as that of Ctrl-C does.

use std::cell::{Cell, RefCell};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use forkflush::{__binding as binding, Cancel, Result};
use pyo3::prelude::*;

use crate::errors;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The library's own calls take far less stack than this. An address that is further from the call's start is therefore
/// on a guest's stack.
const OWN_STACK_BYTES: usize = 512 << 10;

/// The process that first used the library.
static OWNER_PID: OnceLock<u32> = OnceLock::new();

thread_local! {
    static POLLING: Cell<SignalPolling> = const { Cell::new(SignalPolling::Idle) };
    /// The `Cancel` of the [`Stop::call`] that this thread is in.
    static STOP: RefCell<Option<Cancel>> = const { RefCell::new(None) };
    /// The exception that a signal's handler has raised during this thread's call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// What a thread does about Python's signals.
#[derive(Clone, Copy)]
enum SignalPolling {
    /// The thread is in no call of the library.
    Idle,
    /// The thread is in a call, and runs Python's signal handlers from time to time.
    Polling { stack_start: usize, next_poll: Instant },
    /// The thread is in a call, but does not poll: it is running a handler, or a handler has raised, or it is not the
    /// main thread.
    Paused,
}

/// Stops a call from another thread, as when an asyncio task is cancelled.
#[pyclass(frozen, module = "forkflush._native")]
pub struct Stop(Cancel);

#[pymethods]
impl Stop {
    #[new]
    fn new() -> Self {
        Self(Cancel::default())
    }

    fn stop(&self) {
        self.0.cancel();
    }

    /// Calls a Python function. Until it returns, `stop` cancels whatever the function asks of the library.
    fn call<'py>(&self, function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let outer = STOP.replace(Some(self.0.clone()));
        let result = function.call0();
        STOP.set(outer);
        result
    }
}

/// Runs `work` on this thread, without the GIL. Signals are noticed only when this same thread checks the `Cancel` that
/// `work` gets.
pub fn blocking<T: Send>(
    py: Python<'_>,
    stop: Option<&Stop>,
    work: impl FnOnce(&Cancel) -> Result<T> + Send,
) -> PyResult<T> {
    refuse_unsafe_use(py)?;
    let stop = stop.map(|stop| stop.0.clone()).or_else(|| STOP.with_borrow(Clone::clone));
    let cancel = binding::polling(move || {
        let is_stopped = stop.as_ref().is_some_and(|stop| binding::check(stop).is_err());
        is_stopped || has_handler_raised()
    });
    let guard = PollingGuard::start();
    let result = py.detach(|| work(&cancel));
    drop(guard);
    if result.is_err() && RAISED.with_borrow(Option::is_none) {
        // Ctrl-C also reaches a child such as pip, whose failure may be noticed first.
        py.check_signals()?;
    }
    match RAISED.take() {
        Some(raised) => Err(raised),
        None => result.map_err(|error| errors::exception(py, &error)),
    }
}

/// Like [`blocking`], for work that waits for other threads or calls Python. The work gets a new thread, and this
/// thread only watches for signals.
pub fn blocking_on_thread<T: Send>(
    py: Python<'_>,
    stop: Option<&Stop>,
    work: impl FnOnce(&Cancel) -> Result<T> + Send,
) -> PyResult<T> {
    blocking(py, stop, |cancel| {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel::<()>();
            let worker = scope.spawn(move || {
                let _dropped_at_the_end = sender;
                work(cancel)
            });
            while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // Checking runs the signal handlers. If one raises, the worker sees the cancellation and reports it.
                let _ = binding::check(cancel);
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// Whether `os.fork()` made this process from one that had used the library.
pub fn is_forked_child() -> bool {
    let process = std::process::id();
    *OWNER_PID.get_or_init(|| process) != process
}

fn refuse_unsafe_use(py: Python<'_>) -> PyResult<()> {
    if is_forked_child() {
        return Err(errors::invalid(
            py,
            "forkflush cannot be used after os.fork() in the child of a process that has used it",
            "use threads or run_all, or start processes with multiprocessing.get_context(\"spawn\") and pass them \
             a snapshot's id",
        ));
    }
    if !matches!(POLLING.get(), SignalPolling::Idle) {
        // The call that was interrupted may hold any of the library's locks.
        return Err(errors::invalid(
            py,
            "forkflush cannot be used by a signal's handler while it is at work on the same thread",
            "raise an exception in the handler, and use forkflush where that is caught",
        ));
    }
    Ok(())
}

/// Marks this thread as polling until the guard is dropped, which also happens if the call panics.
struct PollingGuard;

impl PollingGuard {
    fn start() -> Self {
        POLLING.set(SignalPolling::Polling { stack_start: stack_address(), next_poll: Instant::now() + POLL_INTERVAL });
        Self
    }
}

impl Drop for PollingGuard {
    fn drop(&mut self) {
        POLLING.set(SignalPolling::Idle);
    }
}

fn stack_address() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

/// Runs Python's signal handlers if it is time to, and returns whether one of them raised an exception.
fn has_handler_raised() -> bool {
    let SignalPolling::Polling { stack_start, next_poll } = POLLING.get() else { return false };
    // Python would take a guest's stack for an overflow of its own.
    let is_on_guest_stack = stack_start.abs_diff(stack_address()) > OWN_STACK_BYTES;
    if is_on_guest_stack || Instant::now() < next_poll {
        return false;
    }
    POLLING.set(SignalPolling::Paused);
    match Python::try_attach(|py| py.check_signals().and_then(|()| is_main_thread(py))) {
        Some(Ok(true)) => {
            POLLING.set(SignalPolling::Polling { stack_start, next_poll: Instant::now() + POLL_INTERVAL })
        }
        // Only the main thread runs handlers, so no other need wait for the GIL again.
        Some(Ok(false)) | None => {}
        Some(Err(raised)) => {
            RAISED.set(Some(raised));
            return true;
        }
    }
    false
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    let threading = py.import("threading")?;
    threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)
}
