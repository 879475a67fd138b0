//! Drives an execution's processes on one thread. Each is a future, which gives way when its slice ends or a call must wait.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::{Mutex, MutexGuard};

use super::kernel::{Failure, Kernel, OpenFile, Pid};
use super::{Finished, Launch, Start, start};
use crate::common::Result;
use crate::vfs::Vfs;

/// A process's code. It ends with the reason for its end, and dropping it kills it.
pub(super) type Running = Pin<Box<dyn Future<Output = Failure> + Send>>;

/// One execution. The kernel's lock is never contended: it only lets the futures share the kernel.
pub(super) struct Machine {
    kernel: Arc<Mutex<Kernel>>,
    running: BTreeMap<Pid, Running>,
}

#[derive(PartialEq)]
pub(super) enum Step {
    Ran,
    /// A process ran, and has asked for something that only another can bring about.
    GaveWay,
    /// Every process waits.
    Stalled,
}

impl Machine {
    /// Loads the first process. If that cannot start, the execution is over already.
    pub fn new(mut kernel: Kernel, launch: Launch, streams: [OpenFile; 3]) -> Result<Self> {
        kernel.add_first_process(Start::Program(launch), streams);
        Self::of(kernel)
    }

    /// The same for a kernel that has been given its first process.
    pub fn of(kernel: Kernel) -> Result<Self> {
        let mut machine = Self { kernel: Arc::new(Mutex::new(kernel)), running: BTreeMap::new() };
        machine.catch_up()?;
        Ok(machine)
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
        let mut kernel = self.kernel();
        if let Poll::Ready(failure) = polled {
            kernel.fail::<()>(failure);
        }
        let gave_way = kernel.end_slice();
        kernel.serve_isolated()?;
        drop(kernel);
        self.catch_up()?;
        Ok(if gave_way { Step::GaveWay } else { Step::Ran })
    }

    /// Moves a stalled execution on.
    pub fn idle(&mut self) -> Result<()> {
        self.kernel().idle();
        self.catch_up()
    }

    /// Does all that has become due between two slices: timers fire, new processes are loaded and ended ones removed.
    pub fn catch_up(&mut self) -> Result<()> {
        loop {
            let mut kernel = self.kernel.lock();
            if let Some(fault) = kernel.fault.take() {
                return Err(fault);
            }
            kernel.fire_timers();
            if let Some(pid) = kernel.next_ended() {
                kernel.act_for(pid);
                // Dropping a process unwinds its guest, which takes the lock.
                MutexGuard::unlocked(&mut kernel, || drop(self.running.remove(&pid)));
                kernel.remove(pid);
            } else if let Some((pid, start)) = kernel.unstarted.take() {
                kernel.act_for(pid);
                if let Some(replaced) = self.running.remove(&pid) {
                    MutexGuard::unlocked(&mut kernel, || drop(replaced));
                }
                match start::load(&mut kernel, start, self.kernel.clone()) {
                    Ok(running) => drop(self.running.insert(pid, running)),
                    Err(failure) => drop(kernel.fail::<()>(failure)),
                }
            } else {
                return kernel.backstop.check();
            }
        }
    }

    /// What came of the execution, which must be over, and the files as it left them.
    pub fn finish(self) -> (Finished, Vfs) {
        Arc::into_inner(self.kernel).expect("every process has ended").into_inner().finish()
    }
}

/// Hands the thread back to the scheduler, until the current process's next turn.
pub(super) async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|_| if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending })
        .await;
}
