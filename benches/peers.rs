//! Times the product beside the native tool that does the same job, in one run: `cargo bench --bench peers`.
//!
//! It needs git, python3 and g++ on the host. Runtimes are kept in `FORKFLUSH_CACHE`, or else under `target`.

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use forkflush::{Execution, Executor, ExecutorOptions, Request, Store, Workspace};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const COPY_INTEGERS: &str = r#"#include <bits/stdc++.h>
int main() {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);
    for (int number; std::cin >> number;) std::cout << number + 1 << '\n';
}"#;

struct Bench {
    dir: PathBuf,
    store: Store,
    executor: Executor,
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let default_cache = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let cache = std::env::var_os("FORKFLUSH_CACHE").map_or_else(default_cache, PathBuf::from);
    let store = Store::open(folder.path().join("store"))?;
    let executor = Executor::new(&store, ExecutorOptions::new(cache))?;
    let bench = Bench { dir: folder.path().into(), store, executor };
    println!("| Work | Ours | Peer | Its time | Peer / ours |\n|---|---|---|---|---|");
    bench.branching()?;
    bench.python()?;
    bench.cpp()
}

/// The median, after one call that warms the caches. The work is told which call it is.
fn time(calls: usize, mut work: impl FnMut(usize) -> Result<()>) -> Result<Duration> {
    work(0)?;
    let timed = (1..=calls).map(|call| {
        let start = Instant::now();
        work(call).map(|()| start.elapsed())
    });
    let mut times = timed.collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[calls / 2])
}

fn report(work: &str, ours: Duration, peer: &str, theirs: Duration) {
    println!("| {work} | {ours:.2?} | {peer} | {theirs:.2?} | {:.2} |", theirs.div_duration_f64(ours));
}

fn native(dir: &Path, program: &str, args: &[&str], stdin: Stdio) -> Result<Vec<u8>> {
    let output = Command::new(program).args(args).current_dir(dir).stdin(stdin).output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

impl Bench {
    fn run(&self, request: &Request) -> Result<Execution> {
        let ran = self.executor.run(request)?;
        if ran.exit_code == 0 { Ok(ran) } else { Err(String::from_utf8_lossy(&ran.stderr).into()) }
    }

    fn new_folder(&self, name: &str) -> Result<PathBuf> {
        fs::create_dir(self.dir.join(name))?;
        Ok(self.dir.join(name))
    }

    fn branching(&self) -> Result<()> {
        let project = self.new_folder("project")?;
        let path = |number: usize| format!("dir{}/file{}.txt", number % 100, number / 100 % 100);
        for number in 0..10_000 {
            fs::create_dir_all(project.join(path(number)).with_file_name(""))?;
            fs::write(project.join(path(number)), format!("line {number}\n").repeat(100))?;
        }
        let git = |line: &str| native(&project, "git", &Vec::from_iter(line.split(' ')), Stdio::null()).map(drop);
        ["init", "add .", "-c user.name=bench -c user.email= -c gc.auto=0 commit -m start"]
            .into_iter()
            .try_for_each(git)?;
        let parent = self.store.import(&project)?;
        self.store.keep(parent)?;
        let ours = time(1000, |call| {
            let mut branch = Workspace::fork(&self.store, parent)?;
            branch.write(&path(call * 37), format!("edit {call}"))?;
            Ok(self.store.keep(branch.snapshot()?)?)
        })?;
        let theirs = time(5, |call| git(&format!("worktree add --detach ../tree{call}")))?;
        report("fork 10,000 files, edit one, snapshot and commit", ours, "`git worktree add`", theirs);
        Ok(())
    }

    fn python(&self) -> Result<()> {
        let dir = self.new_folder("python")?;
        // Not the launcher that a version manager may have put in front of it.
        let interpreter = native(&dir, "python3", &["-c", "import sys; print(sys.executable, end='')"], Stdio::null())?;
        let interpreter = String::from_utf8(interpreter)?;
        let empty = self.store.import(&dir)?;
        for (work, script, calls) in
            [("`python -c pass`", "pass", 200), ("a Python loop", "sum(i * i % 7 for i in range(3_000_000))", 5)]
        {
            let ours = time(calls, |_| self.run(&Request::new(empty, ["python", "-c", script])).map(drop))?;
            let theirs = time(calls, |_| native(&dir, &interpreter, &["-S", "-c", script], Stdio::null()).map(drop))?;
            report(work, ours, "native `python3 -S`", theirs);
        }
        Ok(())
    }

    fn cpp(&self) -> Result<()> {
        let dir = self.new_folder("cpp")?;
        // New on each run, so that no cache has seen it.
        let first_edit = std::time::UNIX_EPOCH.elapsed()?.as_secs() as usize * 100;
        let edited = |call: usize| {
            format!("{COPY_INTEGERS}\nstruct Edit {{ Edit() {{ errno = {}; }} }} edit;", (first_edit + call) as i32)
        };
        let mut built = self.store.import(&dir)?;
        let ours = time(5, |call| {
            let mut branch = Workspace::fork(&self.store, built)?;
            branch.write("a.cpp", edited(call))?;
            built = self.run(&Request::new(branch.snapshot()?, ["sh", "-c", "c++ -O2 a.cpp && ./a.out"]))?.snapshot;
            Ok(())
        })?;
        let theirs = time(5, |call| {
            fs::write(dir.join("a.cpp"), edited(call))?;
            native(&dir, "sh", &["-c", "g++ -O2 a.cpp && ./a.out"], Stdio::null()).map(drop)
        })?;
        report("edit, compile and start a small C++ program", ours, "`g++ -O2`", theirs);

        let input: String =
            (0..1_000_000_u64).map(|number| format!("{}\n", number * 2_654_435_761 % 1_000_000_007)).collect();
        fs::write(dir.join("input"), &input)?;
        let request = Request::new(built, ["./a.out"]).stdin(&input);
        let copy_natively =
            || native(&dir, &dir.join("a.out").to_string_lossy(), &[], File::open(dir.join("input"))?.into());
        assert!(self.run(&request)?.stdout == copy_natively()?, "the outputs differ");
        let (ours, theirs) = (time(5, |_| self.run(&request).map(drop))?, time(5, |_| copy_natively().map(drop))?);
        report("a million integers through `cin` and `cout`", ours, "`g++ -O2`", theirs);
        Ok(())
    }
}
