//! Compiles SQLite and its shell from the crate `sqlite3-src`, whose edited copy `cargo xtask guests` provides.

use std::env;
use std::path::Path;

#[path = "../../start/link.rs"]
mod start;

/// The features are those of Debian's build that the shell can use.
const OPTIONS: &str = "ENABLE_DBSTAT_VTAB ENABLE_EXPLAIN_COMMENTS ENABLE_FTS3_PARENTHESIS ENABLE_FTS4 ENABLE_FTS5 \
    ENABLE_MATH_FUNCTIONS ENABLE_RTREE LIKE_DOESNT_MATCH_BLOBS SOUNDEX USE_URI WASI";

fn main() {
    start::main();
    println!("cargo::rerun-if-changed=src/wasi_shell.c");
    println!("cargo::rerun-if-env-changed=EDITED_SQLITE3_SRC");
    // Without the sources, the Rust code can still be checked.
    let Some(copy) = env::var_os("EDITED_SQLITE3_SRC") else { return };
    let source = Path::new(&copy).join("source");
    println!("cargo::rerun-if-changed={}", source.display());

    let mut build = cc::Build::new();
    for option in OPTIONS.split_whitespace() {
        build.define(&format!("SQLITE_{option}"), "1");
    }
    // The edits give this file system the locks of `src/locks.rs`.
    build.define("SQLITE_DEFAULT_UNIX_VFS", "\"unix-none\"");
    build.define("SQLITE_MAX_VARIABLE_NUMBER", "250000").define("HAVE_LOCALTIME_R", "1");
    build.include(&source).file(source.join("sqlite3.c")).file("src/wasi_shell.c");
    build.warnings(false).compile("sqlite3");
}
