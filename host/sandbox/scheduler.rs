//! Drives an execution's processes on one thread. Each process is a future, which gives way when its slice ends or a
//! call must wait.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::{Mutex, MutexGuard};

use super::finished::{Finished, IsolatedReport};
use super::kernel::{CallResult, Kernel, Pid, ProcessFuture, SharedKernel, Start};
use super::program::Launch;
use crate::common::Result;
use crate::vfs::Vfs;

/// The work that a scheduler hands off between two slices.
///
/// This is a trait because sealed programs and isolated executions are nested executions, with schedulers of their own.
pub(super) trait Services: Send {
    /// Finds and loads the program of the current process. `shared` is the same kernel, for the process to keep.
    fn load(&mut self, kernel: &mut Kernel, launch: Launch, shared: SharedKernel) -> CallResult<ProcessFuture>;

    /// Carries out a request for an isolated execution. No guest is on this thread's stack meanwhile.
    fn serve_isolated(&mut self, kernel: &mut Kernel, request: &[u8]) -> Result<()>;

    fn into_isolated_report(self: Box<Self>) -> IsolatedReport;
}

/// One execution that is under way: its kernel, and the code of its processes.
pub(super) struct Scheduler {
    kernel: SharedKernel,
    running: BTreeMap<Pid, ProcessFuture>,
    services: Box<dyn Services>,
}

/// What came of trying to run a process for one slice.
#[derive(PartialEq)]
pub(super) enum Step {
    Ran,
    /// A process ran, and has asked for something that only another process can bring about.
    GaveWay,
    /// Every process waits.
    Stalled,
}

impl Scheduler {
    /// Loads the first process, which the kernel must have. If that process cannot start, the execution is over
    /// already.
    pub fn new(kernel: Kernel, services: Box<dyn Services>) -> Result<Self> {
        let mut scheduler = Self { kernel: Arc::new(Mutex::new(kernel)), running: BTreeMap::new(), services };
        scheduler.run_due_work()?;
        Ok(scheduler)
    }

    pub fn kernel(&self) -> MutexGuard<'_, Kernel> {
        self.kernel.lock()
    }

    pub fn is_over(&self) -> bool {
        self.kernel().is_over()
    }

    /// Runs until the execution is over, or its clock is past `moment`.
    pub fn run_until(&mut self, moment: u64) -> Result<()> {
        while !self.is_over() && self.kernel().now() <= moment {
            if self.step()? == Step::Stalled {
                self.idle()?;
            }
        }
        Ok(())
    }

    /// Runs the next process for one slice.
    pub fn step(&mut self) -> Result<Step> {
        let Some(pid) = self.kernel().begin_slice() else { return Ok(Step::Stalled) };
        let process = self.running.get_mut(&pid).expect("a process is loaded before its first turn");
        // No waker is needed, since the kernel knows what each process waits for.
        let polled = process.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        let mut kernel = self.kernel.lock();
        if let Poll::Ready(failure) = polled {
            kernel.fail(failure);
        }
        let gave_way = kernel.end_slice();
        if let Some(request) = kernel.take_isolated_request() {
            self.services.serve_isolated(&mut kernel, &request)?;
        }
        drop(kernel);
        self.run_due_work()?;
        Ok(if gave_way { Step::GaveWay } else { Step::Ran })
    }

    /// Moves a stalled execution on: see [`Kernel::idle`].
    pub fn idle(&mut self) -> Result<()> {
        self.kernel().idle();
        self.run_due_work()
    }

    /// Does all that has become due between two slices: timers fire, new processes are loaded and ended ones removed.
    pub fn run_due_work(&mut self) -> Result<()> {
        loop {
            let mut kernel = self.kernel.lock();
            if let Some(fault) = kernel.fault.take() {
                return Err(fault);
            }
            kernel.fire_timers();
            if let Some(pid) = kernel.next_ended() {
                kernel.set_current(pid);
                // Dropping a process unwinds its guest, which takes the lock.
                MutexGuard::unlocked(&mut kernel, || drop(self.running.remove(&pid)));
                kernel.remove(pid);
            } else if let Some((pid, start)) = kernel.unstarted.take() {
                kernel.set_current(pid);
                if let Some(replaced) = self.running.remove(&pid) {
                    MutexGuard::unlocked(&mut kernel, || drop(replaced));
                }
                let loaded = match start {
                    Start::Program(launch) => self.services.load(&mut kernel, *launch, self.kernel.clone()),
                    Start::Fork(start_fork) => Ok(start_fork(self.kernel.clone())),
                };
                match loaded {
                    Ok(running) => drop(self.running.insert(pid, running)),
                    Err(failure) => kernel.fail(failure),
                }
            } else {
                return kernel.backstop.check();
            }
        }
    }

    /// Returns what came of the execution, which must be over, and the files as it left them.
    pub fn finish(self) -> (Finished, Vfs) {
        let kernel = Arc::into_inner(self.kernel).expect("every process has ended").into_inner();
        kernel.finish(self.services.into_isolated_report())
    }
}

/// Hands the thread back to the scheduler, until the current process's next turn.
pub(super) async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|_| {
        if has_paused {
            return Poll::Ready(());
        }
        has_paused = true;
        Poll::Pending
    })
    .await;
}
