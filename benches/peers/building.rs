//! The CPU time of a release build from nothing, against that of the checkout that `FORKFLUSH_EARLIER_SOURCE` names.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::measure::{children_cpu, row};
use crate::place::output;
use crate::{Place, Result};

const EARLIER: &str = "FORKFLUSH_EARLIER_SOURCE";

pub fn release(_: &Place) -> Result<()> {
    let earlier = std::env::var_os(EARLIER).ok_or(format!("set {EARLIER} to the folder of an earlier checkout"))?;
    let times = [cpu_of_build(Path::new(env!("CARGO_MANIFEST_DIR")))?, cpu_of_build(Path::new(&earlier))?];
    row("CPU time of a release build", "the earlier checkout", times, 1.0);
    Ok(())
}

fn cpu_of_build(checkout: &Path) -> Result<Duration> {
    output(Command::new("cargo").args(["fetch", "--locked"]).current_dir(checkout))?;
    let target = tempfile::tempdir()?;
    let mut build = Command::new("cargo");
    build.args(["build", "--release", "--locked", "--bin", "forkflush", "--target-dir"]).arg(target.path());
    // An empty wrapper turns off a compiler cache such as sccache.
    build.current_dir(checkout).env("RUSTC_WRAPPER", "");
    let before = children_cpu()?;
    output(&mut build)?;
    Ok(children_cpu()? - before)
}
