//! Measures compiling and running C++ against `g++ -O2`.

use std::fs::File;

use forkflush::{Request, TreeId};

use crate::measure::{mean_times, pace, race, ratio, row, row_of_range};
use crate::place::output;
use crate::{Place, Result};

macro_rules! solver {
    ($name:literal) => {
        ($name, concat!(include_str!("solvers/common.h"), include_str!(concat!("solvers/", $name, ".cpp"))))
    };
}

const SOLVERS: [(&str, &str); 8] = [
    solver!("annealing"),
    solver!("beam"),
    solver!("diffusion"),
    solver!("dijkstra"),
    solver!("elimination"),
    solver!("knapsack"),
    solver!("queens"),
    solver!("walksat"),
];
pub const TIME_LIMITED: &str = solver!("time_limited").1;
const COPY_INTEGERS: &str = r#"#include <bits/stdc++.h>
int main() {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);
    for (int number; std::cin >> number;) std::cout << number + 1 << '\n';
}"#;
const PEER: &str = "`g++ -O2`";

pub fn all(place: &Place) -> Result<()> {
    edit(place)?;
    compute(place)?;
    streams(place)
}

pub fn solver_source(name: &str) -> &'static str {
    SOLVERS.iter().find(|(known, _)| *known == name).expect("it is one of the solvers").1
}

fn build_ours(place: &Place, source: &str) -> Result<TreeId> {
    Ok(place.run(&Request::new(place.snapshot_with("a.cpp", source)?, ["c++", "-O2", "a.cpp"]))?.snapshot)
}

fn build_native(place: &Place, source: &str) -> Result<()> {
    place.write("a.cpp", source).and_then(|()| place.native("g++", "-O2 a.cpp"))
}

/// Builds `source` twice. Leaves the native `a.out` in the working folder, and returns a request that runs our build.
pub fn build_both(place: &Place, source: &str) -> Result<Request> {
    build_native(place, source)?;
    Ok(Request::new(build_ours(place, source)?, ["./a.out"]))
}

/// Measures the time from an edit to the program's start. Each edit is new to every cache, and makes the program end
/// before `main`.
fn edit(place: &Place) -> Result<()> {
    let (now, source) = (std::time::UNIX_EPOCH.elapsed()?.as_secs(), solver_source("beam"));
    let edited = |call| format!("{source}\nvolatile auto edit = {now}{call}LL;\nint quit = (edit && (exit(0), 0), 0);");
    let times = race([
        (1, &mut |call| place.run(&Request::new(build_ours(place, &edited(call))?, ["./a.out"])).map(drop)),
        (1, &mut |call| build_native(place, &edited(call)).and_then(|()| place.native(place.path("a.out"), ""))),
    ])?;
    row("from an edit of the solver `beam` to its first instruction", PEER, times, 2.5);
    Ok(())
}

fn compute(place: &Place) -> Result<()> {
    let (mut measured, mut paces) = (Vec::new(), Vec::new());
    for (name, source) in SOLVERS {
        let (request, mut native) = (build_both(place, source)?, place.command(place.path("a.out"), ""));
        let ran = place.run(&request)?;
        assert_eq!(String::from_utf8_lossy(&ran.stdout), output(&mut native)?, "the results of {name} differ");
        let times = race([(1, &mut |_| place.run(&request).map(drop)), (1, &mut |_| output(&mut native).map(drop))])?;
        row(&format!("the solver `{name}`"), PEER, times, None);
        measured.push(times);
        paces.push(pace(ran.fuel, times[1]));
    }
    row("their geometric mean", PEER, mean_times(&measured), 1.0);
    measured.sort_by(|first, second| ratio(*first).total_cmp(&ratio(*second)));
    row("the worst of them", PEER, measured[0], 1.0 / 1.25);
    row_of_range("their virtual seconds for each native one", &paces, Some(1.0 / 1.5..=1.5));
    Ok(())
}

fn streams(place: &Place) -> Result<()> {
    let input = String::from_iter((0..1_000_000_u64).map(|at| format!("{}\n", at * 2_654_435_761 % 1_000_000_007)));
    place.write("input", &input)?;
    let request = build_both(place, COPY_INTEGERS)?.stdin(&input);
    let native = || output(place.command(place.path("a.out"), "").stdin(File::open(place.path("input"))?));
    assert!(place.run(&request)?.stdout == native()?.as_bytes(), "the outputs differ");
    let times = race([(1, &mut |_| place.run(&request).map(drop)), (1, &mut |_| native().map(drop))])?;
    row("a million integers through `cin` and `cout`", PEER, times, 1.0);
    Ok(())
}
