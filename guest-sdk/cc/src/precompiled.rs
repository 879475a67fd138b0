//! The standard library as a precompiled header, one for each of the usual standards.
//!
//! Each is the set-up of a command that does nothing. The sandbox makes it when that command is first wanted, outside
//! any program's time, and mounts it wherever the command starts.

use crate::compile::base_args;
use crate::features::Features;
use crate::flags::Language;
use crate::step::llvm;
use crate::{INCLUDE_DIR, Result};

pub const STANDARDS: [&str; 3] = ["17", "20", "23"];
/// With a standard after it, the name of the command that mounts that standard's header.
pub const MOUNT_COMMAND: &str = "cc-mount-";

pub fn path(standard: &str) -> String {
    format!("/usr/precompiled/{standard}/library.pch")
}

pub fn make(standard: &str) -> Result<()> {
    let mut args = base_args(Language::Cpp, Some(standard), Features::Basic);
    // Instantiating what the library itself uses now saves each compile a quarter of its time.
    let flags = "-O2 -w -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header";
    args.extend(flags.split(' ').map(String::from));
    args.extend([format!("{INCLUDE_DIR}/bits/stdc++.h"), "-o".into(), path(standard)]);
    llvm(&args, &[]).map(drop)
}
