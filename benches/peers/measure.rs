//! Measures time, memory and disk space, and prints the rows of the table of results.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::Result;

pub const ROUNDS: usize = 5;
const FUEL_PER_SECOND: f64 = 1e10;

/// One side of a comparison: how many calls to make in each round, and the work, which is given the call's number.
pub type Side<'a, T = ()> = (usize, &'a mut dyn FnMut(usize) -> Result<T>);

/// Returns each side's median time, after one call that warms the caches. The sides take turns, so that a busy moment
/// affects them alike.
pub fn race<const N: usize>(mut sides: [Side<'_>; N]) -> Result<[Duration; N]> {
    take_turns(sides.each_ref().map(|(calls, _)| *calls), |side, call| timed(|| sides[side].1(call)))
}

/// Like [`race`], for work that returns its own time.
pub fn race_self_timed<const N: usize>(mut sides: [Side<'_, Duration>; N]) -> Result<[Duration; N]> {
    take_turns(sides.each_ref().map(|(calls, _)| *calls), |side, call| sides[side].1(call))
}

fn take_turns<const N: usize>(
    calls_in_a_round: [usize; N],
    mut time_of: impl FnMut(usize, usize) -> Result<Duration>,
) -> Result<[Duration; N]> {
    for side in 0..N {
        time_of(side, 0)?;
    }
    let mut times = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for (side, times) in times.iter_mut().enumerate() {
            for _ in 0..calls_in_a_round[side] {
                times.push(time_of(side, times.len() + 1)?);
            }
        }
    }
    Ok(times.map(median))
}

pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

pub fn median<T: Ord + Copy>(mut values: Vec<T>) -> T {
    values.sort();
    values[values.len() / 2]
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

/// The geometric mean of our times, and that of theirs.
pub fn mean_times(rows: &[[Duration; 2]]) -> [Duration; 2] {
    [0, 1].map(|side| Duration::from_secs_f64(geometric_mean(rows.iter().map(|times| times[side].value()))))
}

/// Returns the virtual seconds for each native second.
pub fn pace(fuel: u64, native: Duration) -> f64 {
    fuel as f64 / FUEL_PER_SECOND / native.value()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

pub fn resident(process: u32) -> Result<Size> {
    status_field(process, "VmRSS:")
}

pub fn status_field(process: u32, name: &str) -> Result<Size> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let field = status.split_whitespace().skip_while(|word| *word != name).nth(1).ok_or("the process has ended")?;
    Ok(Size(field.parse::<u64>()? << 10))
}

/// Returns a file's length, or the sum of the lengths of the files below a folder.
pub fn size_of(path: &Path) -> Result<Size> {
    if !path.is_dir() {
        return Ok(Size(path.metadata()?.len()));
    }
    fs::read_dir(path)?.try_fold(Size(0), |sum, entry| Ok(Size(sum.0 + size_of(&entry?.path())?.0)))
}

/// The CPU time of all child processes that have ended, including their own children.
pub fn children_cpu() -> Result<Duration> {
    cpu_in_stat(std::process::id(), 13)
}

pub fn own_cpu(process: u32) -> Result<Duration> {
    cpu_in_stat(process, 11)
}

/// Reads a CPU time from `/proc`. Counting from after the process's name, the field at `index` is the time in user
/// mode, and the next field is the time in the kernel.
fn cpu_in_stat(process: u32, index: usize) -> Result<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    after_name.split_whitespace().skip(index).take(2).map(|ticks| Ok(TICK * ticks.parse()?)).sum()
}

/// A measured value that a row of the table can show.
pub trait Figure: Copy {
    fn value(self) -> f64;
    fn shown(self) -> String;
}

impl Figure for Duration {
    fn value(self) -> f64 {
        self.as_secs_f64()
    }

    fn shown(self) -> String {
        in_units(self.value() * 1e6, 1000.0, ["µs", "ms", "s"])
    }
}

impl Figure for Size {
    fn value(self) -> f64 {
        self.0 as f64
    }

    fn shown(self) -> String {
        in_units(self.value() / 1024.0, 1024.0, ["KiB", "MiB", "GiB"])
    }
}

impl Figure for f64 {
    fn value(self) -> f64 {
        self
    }

    fn shown(self) -> String {
        format!("{self:.*}", usize::from(self < 100.0) + usize::from(self < 10.0))
    }
}

fn in_units(value: f64, step: f64, units: [&str; 3]) -> String {
    let index = (value.log(step) as usize).min(units.len() - 1);
    format!("{} {}", (value / step.powi(index as i32)).shown(), units[index])
}

pub fn heading() {
    println!("| Work | Ours | Peer | Theirs | Theirs / ours | Target |\n|---|---|---|---|---|---|");
}

/// Returns their figure divided by ours. A ratio above 1 is in our favour.
pub fn ratio<F: Figure>([ours, theirs]: [F; 2]) -> f64 {
    theirs.value() / ours.value()
}

/// Prints a row for two figures of which less is better. `target` is the least [`ratio`] that counts as met.
pub fn row<F: Figure>(work: &str, peer: &str, [ours, theirs]: [F; 2], target: impl Into<Option<f64>>) {
    let ratio = ratio([ours, theirs]);
    let target = target.into().map(|least| target_cell(least.shown(), ratio >= least));
    let cells = [ours.shown(), peer.into(), theirs.shown(), ratio.shown(), target.unwrap_or_default()];
    println!("| {work} | {} |", cells.join(" | "));
}

/// Prints a row with the least, the most and the mean of some values. `target` is met if it contains them all.
pub fn row_of_range(work: &str, values: &[f64], target: Option<RangeInclusive<f64>>) {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let most = values.iter().copied().fold(0.0, f64::max);
    let mean = geometric_mean(values.iter().copied());
    let target = target.map(|range| {
        let is_met = range.contains(&least) && range.contains(&most);
        target_cell(format!("{} to {}", range.start().shown(), range.end().shown()), is_met)
    });
    let ours = format!("{} to {}; mean {}", least.shown(), most.shown(), mean.shown());
    println!("| {work} | {ours} | | | | {} |", target.unwrap_or_default());
}

fn target_cell(target: String, is_met: bool) -> String {
    if is_met { target } else { format!("{target}, missed") }
}

pub fn row_without_peer(work: &str, ours: &str) {
    println!("| {work} | {ours} | | | | |");
}
