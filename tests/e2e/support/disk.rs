//! A disk that fails on demand.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Folder, Ran};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("failing_disk.so");
    let (built, source) =
        (library.with_extension(std::process::id().to_string()), include_bytes!("../fixtures/failing_disk.c"));
    Ran::of(Command::new("cc").args(["-shared", "-fPIC", "-x", "c", "-", "-o"]).arg(&built), source).expect(0);
    std::fs::rename(built, &library).unwrap();
    library
});

impl Folder {
    /// `failing_disk.c` lists the faults. Temporary files meet them too.
    pub fn on_failing_disk(&self, fault: &str, line: &str) -> Command {
        let (mut command, folder) = (self.command(line), self.path("").canonicalize().unwrap());
        command.env("LD_PRELOAD", &*LIBRARY).env("DISK_FAULT", fault).env("DISK_FOLDER", &folder).env("TMPDIR", folder);
        command
    }
}

/// Calls `trial` with the fault at each write in turn, until it says that the fault was not reached. Returns how many were.
pub fn at_each_write(kind: &str, stride: usize, trial: impl Fn(&str) -> Ran) -> usize {
    let is_reached = |number: &usize| {
        let fault = format!("{kind}:{number}");
        println!("{fault}");
        let ran = trial(&fault);
        super::assert_lacks(&ran.stderr, "panicked");
        ran.stderr.contains("[fault]")
    };
    (1..).step_by(stride).take_while(is_reached).count()
}
