//! Measures very large jobs. At ten times the size, time must grow no faster than the job, and memory and descriptors
//! must grow far more slowly.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::measure::{Size, row, status_field};
use crate::turns::write_task;
use crate::{Place, Result};

/// The least ratio that counts as linear time. It allows for an index that deepens, and for files that fall out of the
/// system's cache.
const LINEAR: f64 = 0.67;

struct Usage {
    time: Duration,
    memory: Size,
    descriptors: f64,
}

fn usage(place: &Place, line: &str) -> Result<Usage> {
    let (start, out) = (Instant::now(), File::create(place.path("stdout"))?);
    let mut child = place.forkflush(line).stdout(out).stderr(Stdio::null()).spawn()?;
    let (mut memory, mut descriptors) = (Size(0), 0);
    while child.try_wait()?.is_none() {
        memory = status_field(child.id(), "VmHWM:").unwrap_or(memory);
        descriptors = descriptors.max(fs::read_dir(format!("/proc/{}/fd", child.id())).map_or(0, Iterator::count));
        std::thread::sleep(Duration::from_millis(2));
    }
    let usage = Usage { time: start.elapsed(), memory, descriptors: descriptors as f64 };
    if child.wait()?.success() { Ok(usage) } else { Err(format!("`{line}` failed").into()) }
}

/// Prints the rows for a job at a tenth of its size and at its whole size. `measure` is given the size in tenths, and
/// returns each command's name and usage.
fn compare(job: &str, measure: impl Fn(&Place, usize) -> Result<Vec<(&'static str, Usage)>>) -> Result<()> {
    let (small, large) = (measure(&Place::new()?, 1)?, measure(&Place::new()?, 10)?);
    for ((command, small), (_, large)) in small.into_iter().zip(large) {
        row(&format!("`{command}`, {job}: time"), "ten times a tenth", [large.time, small.time * 10], LINEAR);
        row("its peak memory", "a tenth", [large.memory, small.memory], 0.1);
        if command == "run" {
            row("its most descriptors", "a tenth", [large.descriptors, small.descriptors], 0.9);
        }
    }
    Ok(())
}

fn through_the_store(place: &Place) -> Result<Vec<(&'static str, Usage)>> {
    let import = usage(place, "snapshot files --max-file-size 2GiB")?;
    let id = fs::read_to_string(place.path("stdout"))?;
    Ok(vec![
        ("snapshot", import),
        ("export", usage(place, &format!("export {id} copy"))?),
        ("verify", usage(place, "verify")?),
        ("remove", usage(place, "remove --all-snapshots")?),
    ])
}

pub fn large_file(_: &Place) -> Result<()> {
    compare("a file of 1 GB", |place, tenths| {
        place.write("files/large", "")?;
        let (mut file, mut bytes) = (File::create(place.path("files/large"))?, vec![0; 1_000_000]);
        for _ in 0..100 * tenths {
            fastrand::fill(&mut bytes);
            file.write_all(&bytes)?;
        }
        through_the_store(place)
    })
}

pub fn many_files(_: &Place) -> Result<()> {
    compare("a million files", |place, tenths| {
        let write = |number| place.write(&format!("files/{}/{number}", number / 1000), format!("file {number}\n"));
        (0..100_000 * tenths).try_for_each(write)?;
        through_the_store(place)
    })
}

pub fn many_turns(_: &Place) -> Result<()> {
    compare("100,000 turns", |place, tenths| {
        write_task(place, "NUMBER = 1  # tune: 1..1000000000\nprint(NUMBER % 100003)\n")?;
        usage(place, "score task --store warming")?;
        let lines = [
            ("run", format!("run task --budget {}turns", 10_000 * tenths)),
            ("show", "show last".into()),
            ("verify", "verify".into()),
            ("gc", "gc".into()),
        ];
        lines.into_iter().map(|(name, line)| Ok((name, usage(place, &line)?))).collect()
    })
}
