//! More cores, and too few.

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
    write_task(place, "print(sum(i * i % 7 for i in range(1_000_000)))")?;
    (0..CASES).try_for_each(|case| place.write(&format!("task/cases/scored/{case}.in"), case.to_string()))?;
    // A new store each time, since a store remembers scores.
    let scoring = |jobs: usize| {
        move |call| output(&mut place.forkflush(&format!("score task --jobs {jobs} --store {jobs}-{call}"))).map(drop)
    };
    let times = race([(1, &mut scoring(2)), (1, &mut scoring(1))])?;
    row("`forkflush score` on 16 cases, with two jobs", "one job", times, 1.8);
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
    thread::scope(|scope| {
        let copies = Vec::from_iter((0..COPIES.get()).map(|_| scope.spawn(&length)));
        copies.into_iter().try_fold(0.0, |worst, copy| Ok(f64::max(worst, copy.join().expect("a copy ended")? / idle)))
    })
}
