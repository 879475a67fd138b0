//! Measures Python programs against native CPython of the same version.

use std::path::Path;
use std::time::Duration;

use forkflush::Request;

use crate::measure::{mean_times, pace, race, row, row_of_range};
use crate::place::output;
use crate::{Place, Result, installed};

/// A program's name and its source.
pub type Workload = (&'static str, &'static str);

macro_rules! workload {
    ($folder:literal, $name:literal) => {
        ($name, include_str!(concat!($folder, "/", $name, ".py")))
    };
}

/// The programs to measure. Each is a plain script, so `python` runs it on the small image.
pub const WORKLOADS: [Workload; 11] = [
    workload!("python", "constraints"),
    workload!("python", "fannkuch"),
    workload!("python", "json_records"),
    workload!("python", "nbody"),
    workload!("python", "nqueens"),
    workload!("python", "pidigits"),
    workload!("python", "raytrace"),
    workload!("python", "regex_log"),
    workload!("python", "scheduler"),
    workload!("python", "spectral_norm"),
    workload!("python", "word_counts"),
];
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A program's work, less the interpreter's start and the imports.
struct Measured {
    /// Our time, and the native time.
    times: [Duration; 2],
    /// The virtual seconds for each native second.
    pace: f64,
}

pub fn interpreters(place: &Place) -> Result<()> {
    let (native, mut small) = (installed::peer_of_small_python()?, Vec::new());
    for workload in WORKLOADS {
        let measured = measure(place, "python", &native, workload)?;
        row(&format!("the Python program `{}`", workload.0), "CPython 3.14", measured.times, None);
        small.push(measured);
    }
    summarize("their geometric mean", "CPython 3.14", &small, Some(1.0 / 1.8));

    let native = installed::peer_of_whole_python()?;
    let whole = WORKLOADS.into_iter().map(|workload| measure(place, "python-sci", &native, workload));
    summarize("their geometric mean on the whole Python", "CPython 3.15", &whole.collect::<Result<Vec<_>>>()?, None);
    Ok(())
}

fn summarize(work: &str, peer: &str, all: &[Measured], target: Option<f64>) {
    row(work, peer, mean_times(&Vec::from_iter(all.iter().map(|measured| measured.times))), target);
    let paces = Vec::from_iter(all.iter().map(|measured| measured.pace));
    row_of_range("their virtual seconds for each native one", &paces, None);
}

pub fn numeric(place: &Place) -> Result<()> {
    let rows = [
        ("element-wise work on 100,000 floats", workload!("numeric", "elementwise"), "numpy", 1.0 / 2.0),
        ("products of 500 by 500 floats", workload!("numeric", "matrix_product"), "numpy", 1.0 / 5.0),
        ("SLSQP on 26 circles", workload!("numeric", "slsqp"), "scipy", 1.0 / 2.0),
    ];
    let (native, mut paces) = (installed::peer_of_whole_python()?, Vec::new());
    for (work, workload, peer, target) in rows {
        let measured = measure(place, "python-sci", &native, workload)?;
        row(work, peer, measured.times, target);
        paces.push(measured.pace);
    }
    row_of_range("their virtual seconds for each native one", &paces, None);
    Ok(())
}

fn measure(place: &Place, command: &str, native_python: &Path, (name, source): Workload) -> Result<Measured> {
    let imports = imports_of(source);
    place.write("work.py", source)?;
    place.write("imports.py", &imports)?;
    let run_ours = |source: &str| {
        place.run(&Request::new(place.snapshot_with("work.py", source)?, [command, "work.py"]).time_limit(TIME_LIMIT))
    };
    // With -I, neither the machine's variables nor its user's packages reach the interpreter.
    let run_native = |file: &str| output(place.command(native_python, "-I").arg(file).env("OPENBLAS_NUM_THREADS", "1"));

    let (mut our_result, mut native_result) = (String::new(), String::new());
    let (mut fuel, mut imports_fuel) = (0, 0);
    let [ours, our_imports, native, native_imports] = race([
        (1, &mut |_| {
            let ran = run_ours(source)?;
            (our_result, fuel) = (String::from_utf8(ran.stdout)?, ran.fuel);
            Ok(())
        }),
        (1, &mut |_| {
            imports_fuel = run_ours(&imports)?.fuel;
            Ok(())
        }),
        (1, &mut |_| {
            native_result = run_native("work.py")?;
            Ok(())
        }),
        (1, &mut |_| run_native("imports.py").map(drop)),
    ])?;
    assert_eq!(our_result, native_result, "the results of {name} differ");

    let (Some(ours), Some(native)) = (ours.checked_sub(our_imports), native.checked_sub(native_imports)) else {
        return Err(format!("{name} took less time than its imports alone, so the machine is too busy").into());
    };
    Ok(Measured { times: [ours, native], pace: pace(fuel - imports_fuel, native) })
}

/// A program that only imports what `source` does.
fn imports_of(source: &str) -> String {
    let is_import = |line: &&str| line.starts_with("import ") || line.starts_with("from ");
    source.split_inclusive('\n').filter(is_import).collect()
}
