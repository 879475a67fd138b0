//! The host's four targets, in one program since it is slow to link. `FUZZ_TARGET` names one.

#![no_main]

use std::sync::LazyLock;

use forkflush::fuzzing;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("objects") => fuzzing::objects,
    Ok("replies") => fuzzing::replies,
    Ok("settings") => fuzzing::settings,
    Ok("wasi") => fuzzing::wasi,
    _ => panic!("set FUZZ_TARGET to objects, replies, settings or wasi"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
