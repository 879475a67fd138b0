//! The temporary folder for a build's intermediate files.

use std::{fs, io};

/// The folder's path in a sealed step. The path is part of the step's cache key, so it is the same in every process.
const SEALED: &str = "/tmp/.cc";

pub struct Scratch {
    dir: String,
}

impl Scratch {
    /// Makes a folder for this process alone, since several compilers may run at once.
    pub fn create() -> io::Result<Self> {
        Self::at(format!("{SEALED}-{}", guest_sdk::process::ids()?.process))
    }

    /// Makes the folder inside a sealed step, which has a `/tmp` of its own.
    pub fn create_sealed() -> io::Result<Self> {
        Self::at(SEALED.into())
    }

    fn at(dir: String) -> io::Result<Self> {
        fs::create_dir_all(&dir)?;
        Ok(Self { dir })
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_dir_all(self.dir)
    }

    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.dir)
    }

    /// Returns the path of the file that each step writes last.
    pub fn output(&self) -> String {
        self.file("output")
    }

    /// Returns an argument as a sealed step gets it: `/tmp/.cc-7/a.o` becomes `/tmp/.cc/a.o`.
    pub fn as_sealed(&self, argument: &str) -> String {
        match argument.strip_prefix(&self.file("")) {
            Some(name) => format!("{SEALED}/{name}"),
            None => argument.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_files_are_renamed_for_a_sealed_step() {
        let scratch = Scratch { dir: "/tmp/.cc-7".into() };
        assert_eq!(scratch.as_sealed(&scratch.output()), "/tmp/.cc/output");
        for other in ["/tmp/.cc-71/output", "a.c", "-O2"] {
            assert_eq!(scratch.as_sealed(other), other);
        }
    }
}
