//! Forks a workspace into 1,000 branches, runs a command in each, and reports the best.
//!
//! `cargo run --release --example thousand_branches -- CACHE_FOLDER`

use std::error::Error;
use std::time::Instant;

use forkflush::{Executor, ExecutorOptions, Request, Store, TreeId, Workspace};
use rayon::prelude::*;

const BRANCHES: u32 = 1000;
const COLLATZ: &str = "
number, steps = int(open('start').read()), 0
while number > 1:
    number, steps = 3 * number + 1 if number % 2 else number // 2, steps + 1
open('steps', 'w').write(str(steps))
";

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let cache = std::env::args_os().nth(1).map_or_else(|| folder.path().join("cache"), Into::into);
    let project = folder.path().join("project");
    std::fs::create_dir(&project)?;
    std::fs::write(project.join("collatz.py"), COLLATZ)?;

    let store = Store::open(folder.path().join("store"))?;
    let executor = Executor::new(&store, ExecutorOptions::new(cache))?;
    let parent = store.import(&project)?;
    eprintln!("starting Python; a new cache folder has to fetch and compile it first");
    executor.run(&Request::new(parent, ["python", "-c", "pass"]))?;

    let began = Instant::now();
    let run_branch = |start: u32| -> Result<(u32, u32, TreeId)> {
        let mut branch = Workspace::fork(&store, parent)?;
        branch.write("start", start.to_string())?;
        let ran = executor.run(&Request::new(branch.snapshot()?, ["python", "collatz.py"]))?;
        let steps = String::from_utf8(Workspace::fork(&store, ran.snapshot)?.read("steps")?)?;
        Ok((steps.parse()?, start, ran.snapshot))
    };
    let results = (1..=BRANCHES).into_par_iter().map(run_branch).collect::<Result<Vec<_>>>()?;
    let (steps, start, best) = results.into_iter().max_by_key(|(steps, ..)| *steps).ok_or("there was no branch")?;

    println!("{BRANCHES} branches in {:.2?}; the longest starts at {start} and takes {steps} steps", began.elapsed());
    for change in store.diff(parent, best)? {
        println!("{:?} {}", change.kind(), change.path);
    }
    Ok(())
}
