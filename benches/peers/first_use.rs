//! How long a new user waits for a first result, against the program that `FORKFLUSH_EARLIER` names.
//!
//! Each side starts with an empty cache, and is given the command that a user would type. `runtime install` would not
//! do, since it also compiles code that the first program never reaches.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::cpp::solver_source;
use crate::measure::{median, row, timed};
use crate::place::output;
use crate::{Place, Result};

const EARLIER: &str = "FORKFLUSH_EARLIER";
const PEER: &str = "the earlier build";

struct Language {
    name: &'static str,
    file: &'static str,
    command: &'static [&'static str],
    /// Two programs to run in turn. The second shows the cost of code that is compiled only when it is first reached.
    programs: [&'static str; 2],
    rounds: usize,
    target: f64,
}

pub fn all(place: &Place) -> Result<()> {
    python(place)?;
    cpp(place)
}

pub fn python(place: &Place) -> Result<()> {
    let earlier = earlier_program()?;
    let package = pinned_package(include_str!("../../host/runtimes/bundled/python.toml"), "crate")?;
    output(place.command("cargo", "info --registry crates-io").arg(package))?;
    let language = Language {
        name: "Python",
        file: "main.py",
        command: &["python", "main.py"],
        programs: [include_str!("first_use/tour.py"), include_str!("first_use/report.py")],
        rounds: 3,
        target: 3.0,
    };
    compare(&language, &earlier)
}

fn cpp(place: &Place) -> Result<()> {
    let earlier = earlier_program()?;
    let package = pinned_package(include_str!("../../host/runtimes/bundled/clang.toml"), "npm")?;
    output(place.command("npm", "cache add").arg(package))?;
    let language = Language {
        name: "C++",
        file: "main.cpp",
        command: &["sh", "-c", "c++ -O2 main.cpp && ./a.out"],
        programs: [solver_source("beam"), solver_source("diffusion")],
        rounds: 1,
        target: 4.0,
    };
    compare(&language, &earlier)
}

fn earlier_program() -> Result<PathBuf> {
    let path = std::env::var_os(EARLIER).ok_or(format!("set {EARLIER} to the path of an earlier `forkflush`"))?;
    Ok(std::path::absolute(path)?)
}

/// The `name@version` of a runtime's package. `key` is the manifest's key for the name.
fn pinned_package(manifest: &str, key: &str) -> Result<String> {
    let manifest: toml::Table = manifest.parse()?;
    let field = |key: &str| manifest["package"][key].as_str().ok_or("the manifest's form has changed");
    Ok(format!("{}@{}", field(key)?, field("version")?))
}

fn compare(language: &Language, earlier: &Path) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..language.rounds {
        let ours = as_new_user(language, Path::new(env!("CARGO_BIN_EXE_forkflush")))?;
        let theirs = as_new_user(language, earlier)?;
        assert_eq!(ours.printed, theirs.printed, "the results differ");
        rounds.push([ours.times, theirs.times]);
    }
    let medians = |program: usize| [0, 1].map(|side| median(rounds.iter().map(|round| round[side][program]).collect()));
    row(&format!("the first {} result from an empty cache", language.name), PEER, medians(0), language.target);
    row("a second, different program after it", PEER, medians(1), None);
    Ok(())
}

/// How long each of a language's programs took, and what each printed.
#[derive(Default)]
struct Session {
    times: Vec<Duration>,
    printed: Vec<String>,
}

fn as_new_user(language: &Language, forkflush: &Path) -> Result<Session> {
    let folder = tempfile::tempdir()?;
    let project = folder.path().join("project");
    std::fs::create_dir(&project)?;

    let mut exec = Command::new(forkflush);
    exec.args(["exec", "--dir", ".", "--"]).args(language.command).current_dir(&project);
    exec.env("FORKFLUSH_CACHE", folder.path().join("cache"));
    // The packages are in cargo's and npm's own caches by now. If one is not, the run fails and times no download.
    exec.env("CARGO_NET_OFFLINE", "true").env("npm_config_offline", "true");

    let mut session = Session::default();
    for source in language.programs {
        std::fs::write(project.join(language.file), source)?;
        let time = timed(|| output(&mut exec).map(|printed| session.printed.push(printed)))?;
        session.times.push(time);
    }
    Ok(session)
}
