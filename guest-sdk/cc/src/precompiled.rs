//! The standard library as a precompiled header, one for each of the usual standards.
//!
//! Each header is made by the set-up of a command that does nothing. The sandbox runs that set-up when the command is
//! first needed, outside any program's time, and mounts the header wherever the command starts.

use crate::compile::base_args;
use crate::features::Features;
use crate::flags::Language;
use crate::step::llvm;
use crate::{INCLUDE_DIR, Result};

pub const STANDARDS: [&str; 3] = ["17", "20", "23"];
/// The prefix of the commands that mount a precompiled header. The standard follows, as in `cc-mount-17`.
pub const MOUNT_COMMAND: &str = "cc-mount-";

pub fn path(standard: &str) -> String {
    format!("/usr/precompiled/{standard}/library.pch")
}

pub fn make(standard: &str) -> Result<()> {
    let mut args = base_args(Language::Cpp, Some(standard), Features::Basic);
    // Instantiating the templates that the library itself uses now saves each compile a quarter of its time.
    let flags = "-O2 -w -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header";
    args.extend(flags.split(' ').map(String::from));
    args.extend([format!("{INCLUDE_DIR}/bits/stdc++.h"), "-o".into(), path(standard)]);
    llvm(&args, &[]).map(drop)
}
