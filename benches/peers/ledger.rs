//! Measures every host call at its worst: the real seconds that each virtual second takes, including the snapshot
//! afterwards.

use std::time::{Duration, Instant};

use forkflush::{Executor, Outcome, Request, Store, TreeId, Workspace};
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER;

use crate::measure::row;
use crate::place::executor_options;
use crate::{Place, Result};

const SOURCE: &str = include_str!("worst_calls.c");
/// The line of `SOURCE` after which the cases need imports beyond WASI.
const END_OF_WASI: &str = "#ifndef ONLY_WASI";
/// The cases that other cases run as child processes. They are not measured themselves.
const HELPERS: [&str; 2] = ["echo", "nothing"];
const ALLOWANCE: f64 = 10.0;
const TIME: Duration = Duration::from_millis(100);
/// The time limit of cases that compile. It is long enough that compilation is paid for, and not just refused.
const TIME_TO_COMPILE: Duration = Duration::from_secs(1);
const FUEL_PER_SECOND: f64 = 1e10;
const STORED_BYTES: usize = 256 << 20;
const STORED_NAMES: usize = 50_000;
const LIST_ITEMS: usize = 1_000;

pub fn all(place: &Place) -> Result<()> {
    let compile = |flags: &str| -> Result<Vec<u8>> {
        let line = format!("cc -O2 -w {flags} a.c && cat a.out");
        let request = Request::new(place.snapshot_with("a.c", SOURCE)?, ["sh", "-c", &line]);
        Ok(place.run(&request.time_limit(Duration::from_secs(60)))?.stdout)
    };
    let module = compile("")?;
    let plain = compile("-DONLY_WASI -Wl,-z -Wl,stack-size=65536")?;
    let component = wit_component::ComponentEncoder::default()
        .module(&plain)?
        .adapter("wasi_snapshot_preview1", ADAPTER)?
        .encode()?;
    let files = workspace(place, &module)?;
    place.store.keep(files)?;
    place.store.sync()?;

    for case in cases(SOURCE) {
        let ratio = measure(place, files, &module, case)?;
        row(case, "the allowance", [ratio, ALLOWANCE], 1.0);
    }
    let mut worst = (0.0, "");
    // In a component, `sched_yield` never reaches the host.
    for case in cases(SOURCE.split(END_OF_WASI).next().unwrap_or_default()).filter(|case| *case != "sched_yield") {
        let ratio = measure(place, files, &component, case)?;
        if ratio > worst.0 {
            worst = (ratio, case);
        }
    }
    row(&format!("the worst of WASI's in a component: {}", worst.1), "the allowance", [worst.0, ALLOWANCE], 1.0);
    Ok(())
}

fn cases(source: &str) -> impl Iterator<Item = &str> {
    let names = source.split("CASE(\"").skip(1).filter_map(|rest| rest.split('"').next());
    names.filter(|name| !HELPERS.contains(name))
}

/// Runs one case, and returns its real seconds for each virtual second.
///
/// The store and the executor are new, so that no earlier case has left its files in their caches.
fn measure(place: &Place, files: TreeId, program: &[u8], case: &str) -> Result<f64> {
    let store = Store::open(place.path("store"))?;
    let executor = Executor::new(&store, executor_options()?)?;
    let request = |case: &str| Request::new(files, ["worst", case, &fastrand::u16(..).to_string()]).module(program);
    // Mapping a program's code happens once in a process, whatever its guests do.
    executor.run(&request("nothing"))?;
    executor.run(&Request::new(files, ["sh", "-c", "python -c pass; cc -dumpversion"]))?;

    let mut request = request(case).stdin(vec![0; 1 << 20]);
    if case.starts_with("args") {
        let args = ["worst", case].into_iter().chain(std::iter::repeat_n("", LIST_ITEMS));
        request = Request::new(files, args).module(program);
    } else if case.starts_with("environ") {
        request = (0..LIST_ITEMS).fold(request, |request, number| request.env(number.to_string(), ""));
    }
    let compiles = case.starts_with("process_spawn, new");
    let request = request.time_limit(if compiles { TIME_TO_COMPILE } else { TIME });
    let start = Instant::now();
    let ran = executor.run(&request)?;
    let real = start.elapsed();
    if ran.exit_code != 0 && ran.outcome != Outcome::Time {
        return Err(format!("{case}: {}{:?}", String::from_utf8_lossy(&ran.stderr), ran.notice).into());
    }
    Ok(real.as_secs_f64() / (ran.fuel as f64 / FUEL_PER_SECOND))
}

fn workspace(place: &Place, program: &[u8]) -> Result<TreeId> {
    let mut files = Workspace::fork(&place.store, place.empty)?;
    let mut large = vec![0; STORED_BYTES];
    fastrand::fill(&mut large);
    files.write("large", large)?;
    for number in 0..STORED_NAMES {
        // The guest writes a number's digits from the last to the first.
        files.write(
            &format!("wide/{}", String::from_iter(number.to_string().chars().rev())),
            format!("{number:0999}"),
        )?;
    }
    files.write("worst", program)?;
    for (name, text) in modules() {
        files.write(name, wat::parse_str(format!("(module {text})"))?)?;
    }
    Ok(files.snapshot()?)
}

/// The name and the text of each module that the cases start as a child process.
fn modules() -> [(&'static str, String); 9] {
    let start = |body: &str| format!(r#"(func $start (export "_start") {body})"#);
    let touch = |bytes: u32| {
        start(&format!(
            "(local $at i32) (loop $next (i32.store (local.get $at) (i32.const 1))
               (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 4096))) (i32.const {bytes}))))"
        ))
    };
    let each = |count: usize, line: fn(usize) -> String| String::from_iter((0..count).map(line));
    let branching = [
        each(1_000, |_| "(local i32)".into()),
        each(1_000, |at| format!("(if (i32.load (i32.const {at})) (then (local.set {at} (i32.load (i32.const 0)))))")),
        each(1_000, |at| format!("(i32.store (i32.const 0) (local.get {at}))")),
    ];
    let reader = r#"(import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1) (data (i32.const 0) "\08\00\00\00\01")"#;
    let recursion =
        "(func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))";
    [
        ("empty", start("")),
        (
            "empty-reader",
            reader.to_owned() + &start("(drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))"),
        ),
        ("crashing", start("unreachable")),
        ("overflowing", start("(call $start)")),
        ("recursing", recursion.to_owned() + &start("(call $down (i32.const 4000000))")),
        ("touching", "(memory 1024)".to_owned() + &touch(64 << 20)),
        ("touching-stack", r#"(memory 4096) (func (export "forkflush_deep_stack"))"#.to_owned() + &touch(256 << 20)),
        ("invalid", each(500, |at| format!("(func (result i32) (i32.const {at}))")) + &start("(i32.const 0)")),
        ("branching", "(memory 1)".to_owned() + &start(&branching.concat())),
    ]
}
