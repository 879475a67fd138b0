//! Two executions whose outputs are each other's inputs. Each has its own files, limits and clock.
//!
//! One side keeps the thread until it waits for the other or ends. So neither is charged for the other's thinking, and
//! what each read returns never depends on the host.

use std::sync::Arc;

use super::execution::Sandbox;
use super::finished::Finished;
use super::kernel::{Kernel, OpenFile, PipeEnd};
use super::program::Launch;
use super::scheduler::{Scheduler, Step};
use super::setup::ExecutionSetup;
use crate::common::Result;
use crate::vfs::Vfs;

pub(crate) struct FinishedDialogue {
    pub sides: [(Finished, Vfs); 2],
    /// The side that ended first, unless each side waited for the other.
    pub first_to_end: Option<usize>,
}

impl Sandbox {
    /// Runs two executions to their ends on this thread. The first execution has the first turn.
    pub fn converse(self: &Arc<Self>, [first, second]: [(ExecutionSetup, Launch); 2]) -> Result<FinishedDialogue> {
        let start = |(setup, launch): (ExecutionSetup, Launch), stdin, stdout| {
            let mut kernel = Kernel::capturing(setup);
            kernel.add_first_process(
                launch,
                [OpenFile::of_pipe(stdin), OpenFile::of_pipe(stdout), OpenFile::of_output(1)],
            );
            self.schedule(kernel, None)
        };
        let [first_reads, second_writes] = PipeEnd::pair(true);
        let [second_reads, first_writes] = PipeEnd::pair(true);
        let mut sides = [start(first, first_reads, first_writes)?, start(second, second_reads, second_writes)?];
        let first_to_end = take_turns(&mut sides)?;
        for side in &mut sides {
            side.kernel().backstop.resume();
            side.run_due_work()?;
            side.run_until(u64::MAX)?;
        }
        Ok(FinishedDialogue { sides: sides.map(Scheduler::finish), first_to_end })
    }
}

/// Returns the side that ends first. In a deadlock there is none, and both are stopped.
fn take_turns(sides: &mut [Scheduler; 2]) -> Result<Option<usize>> {
    let mut turn = 0;
    loop {
        let side = &mut sides[turn];
        side.kernel().backstop.resume();
        take_turn(side)?;
        if side.is_over() {
            return Ok(Some(turn));
        }
        turn = 1 - turn;
        if !sides.iter().all(|side| side.kernel().waits_for_other_side()) {
            continue;
        }
        if let Some(sleeper) = first_to_wake(sides) {
            turn = sleeper;
            sides[turn].kernel().backstop.resume();
            sides[turn].idle()?;
        } else if let Some(side) = sides.iter().position(|side| side.kernel().give_up_one_wait_for_room()) {
            turn = side;
        } else {
            // With no timer left, this ends each side and says what it waited for.
            sides.iter().for_each(|side| side.kernel().idle());
            return Ok(None);
        }
    }
}

/// Runs a side until it ends, gives way, or can only be woken by the other side or by a timer.
fn take_turn(side: &mut Scheduler) -> Result<()> {
    while !side.is_over() {
        match side.step()? {
            Step::Ran => {}
            Step::Stalled if !side.kernel().waits_for_other_side() => side.idle()?,
            Step::Stalled | Step::GaveWay => break,
        }
    }
    Ok(())
}

/// Returns the side that has the shortest wait for a timer.
fn first_to_wake(sides: &[Scheduler; 2]) -> Option<usize> {
    let waits = sides.iter().enumerate().filter_map(|(number, side)| {
        let kernel = side.kernel();
        Some((kernel.next_timer()?.saturating_sub(kernel.now()), number))
    });
    waits.min().map(|(_, number)| number)
}
