//! Measures how scoring scales with more cores, and whether a score changes on an overloaded machine.

use std::num::NonZeroUsize;
use std::thread;

use forkflush::Executor;

use crate::cpp::{TIME_LIMITED, build_both};
use crate::measure::{race, row};
use crate::place::{executor_options, output};
use crate::turns::write_task;
use crate::{Place, Result};

const CASES: usize = 16;
const COPIES: NonZeroUsize = NonZeroUsize::new(16).unwrap();

pub fn all(place: &Place) -> Result<()> {
    scaling(place)?;
    spread(place)
}

fn scaling(place: &Place) -> Result<()> {
    write_task(place, "print(sum(i * i % 7 for i in range(2_000_000)))")?;
    (0..CASES).try_for_each(|case| place.write(&format!("task/cases/scored/{case}.in"), case.to_string()))?;
    // Each call gets a new store, since a store remembers scores.
    let scoring = |jobs: usize| {
        move |call| output(&mut place.forkflush(&format!("score task --jobs {jobs} --store {jobs}-{call}"))).map(drop)
    };
    // Native Python shows what the machine allows, since two cores may share their units, or a host.
    let python = &place.python()?;
    let natively = |jobs: usize| {
        let share = move || (0..CASES / jobs).try_for_each(|_| place.native(python, "-S task/start/solve.py"));
        move |_| at_once(jobs, share).map(drop)
    };
    let [two, one, native_two, native_one] =
        race([(1, &mut scoring(2)), (1, &mut scoring(1)), (1, &mut natively(2)), (1, &mut natively(1))])?;
    row("`forkflush score` on 16 cases, with two jobs", "one job", [two, one], 1.85);
    row("for scale: native Python on those, two at a time", "one at a time", [native_two, native_one], None);
    Ok(())
}

fn spread(place: &Place) -> Result<()> {
    let request = build_both(place, TIME_LIMITED)?;
    let executor = Executor::new(&place.store, executor_options()?.jobs(COPIES))?;
    let ours = worst_to_idle(|| Ok(String::from_utf8(executor.run(&request)?.stdout)?.parse()?))?;
    let native = worst_to_idle(|| Ok(output(&mut place.command(place.path("a.out"), ""))?.parse()?))?;
    assert_eq!(ours, 1.0, "a score depended on the load");
    row("a time-limited solver's worst tour of 16 at once, over its tour alone", "`g++ -O2`", [ours, native], None);
    Ok(())
}

fn worst_to_idle(length: impl Fn() -> Result<f64> + Sync) -> Result<f64> {
    let idle = length()?;
    Ok(at_once(COPIES.get(), length)?.into_iter().fold(0.0, f64::max) / idle)
}

fn at_once<T: Send>(count: usize, work: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let copies = Vec::from_iter((0..count).map(|_| scope.spawn(&work)));
        copies.into_iter().map(|copy| copy.join().expect("a copy ended")).collect()
    })
}
