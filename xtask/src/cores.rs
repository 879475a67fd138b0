//! Chooses the *core* of clang and of the small Python: the functions that usual programs call, which are compiled
//! before the runtime's first use.
//!
//! Each runtime is installed in an empty cache with a module that records its calls, and a training script is run on it.
//! The choice changes only how long a first use takes, and by a little the fuel of a program that leaves the core.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{output_of, repository, target_dir};

const BUNDLED: &str = "host/runtimes/bundled";
pub const RUNTIMES: [&str; 2] = ["python", "clang"];

/// Trains `runtime` and writes its list of core functions. `program` is a build of forkflush from these sources.
pub fn choose(program: &Path, runtime: &str) -> Result<()> {
    let scratch = target_dir().join("cores").join(runtime);
    if scratch.exists() {
        fs::remove_dir_all(&scratch)?;
    }
    // A manifest in the cache takes the place of the bundled one with its name.
    let cache = scratch.join("cache");
    fs::create_dir_all(cache.join("runtimes"))?;
    let manifest = fs::read_to_string(repository().join(format!("{BUNDLED}/{runtime}.toml")))?;
    let key = format!("core_functions = \"bundled:{runtime}-core.xz\"");
    let (before, after) = manifest.split_once(&key).with_context(|| format!("{runtime}.toml has no line `{key}`"))?;
    fs::write(cache.join(format!("runtimes/{runtime}.toml")), format!("{before}records_calls = true{after}"))?;

    let mut train = Command::new(program);
    train.args(["exec", "--time", "3600s", "--memory", "2GiB", "--dir", ".", "--store"]).arg(scratch.join("store"));
    train.args(["--", "bash", &format!("xtask/training/{runtime}.sh")]);
    output_of(train.env("FORKFLUSH_CACHE", &cache).current_dir(repository()))?;

    let called = union(&fs::read_to_string(cache.join("calls"))?)?;
    let mut compressed = liblzma::write::XzEncoder::new(Vec::new(), 9);
    compressed.write_all(&Vec::from_iter(called.iter().flat_map(|word| word.to_le_bytes())))?;
    fs::write(repository().join(format!("{BUNDLED}/{runtime}-core.xz")), compressed.finish()?)?;
    eprintln!("{runtime}: {} functions were called", called.iter().map(|word| word.count_ones()).sum::<u32>());
    Ok(())
}

/// Returns the union of bit sets. Each line has one process's bits, as decimal words of 64 bits.
fn union(lines: &str) -> Result<Vec<u64>> {
    let mut union = Vec::new();
    for line in lines.lines() {
        let words = line.split(' ').map(str::parse).collect::<Result<Vec<u64>, _>>()?;
        union.resize(words.len(), 0);
        for (known, word) in union.iter_mut().zip(words) {
            *known |= word;
        }
    }
    Ok(union)
}
