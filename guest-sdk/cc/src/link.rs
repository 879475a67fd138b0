//! From objects to a program.

use crate::SUPPORT;
use crate::flags::Job;
use crate::scratch::Scratch;
use crate::step::Step;
use crate::support::{ALWAYS_LINKED, LINKED_ON_DEMAND};

const LIBRARY_DIR: &str = "/usr/lib/wasm32-wasip1";
/// The stack comes first, so that overflowing it is a trap. The sandbox leaves this much out of the memory limit.
const LAYOUT: &str = "-m wasm32 --stack-first -z stack-size=268435456 --strip-debug";
/// Calls of these go to the function in `support/lib` that has `__wrap_` before the name.
const WRAPPED: &str = "pthread_create _ZNSt3__28ios_base15sync_with_stdioEb \
    __wasi_fd_read __wasi_fd_write __wasi_poll_oneoff __wasi_clock_time_get clock_nanosleep sleep \
    __wasilibc_nocwd_openat_nomode __wasilibc_nocwd_faccessat __wasilibc_nocwd_fstatat fstat chmod fchmod fchmodat";
/// `>>` and `<<`, less the letter of an integer type.
const STREAM_OPERATORS: [&str; 2] =
    ["_ZNSt3__213basic_istreamIcNS_11char_traitsIcEEErsER", "_ZNSt3__213basic_ostreamIcNS_11char_traitsIcEEElsE"];
const C_LIBRARIES: &str = "-lc-printscan-long-double -lwasi-emulated-process-clocks -lwasi-emulated-signal \
    -lwasi-emulated-mman -lc /usr/lib/wasm32-unknown-wasip1/libclang_rt.builtins.a";

/// The objects are left out of what it reads, since the same step may make them.
pub fn step(job: &Job, scratch: &Scratch, objects: &[String]) -> Step {
    let words = |line: String| line.split_whitespace().map(String::from).collect::<Vec<_>>();
    let own = |(source, _): &(&str, &str)| format!("{SUPPORT}/lib/{source}.o");
    let startup = own(&ALWAYS_LINKED);
    let on_demand = Vec::from_iter(LINKED_ON_DEMAND.iter().map(own)).join(" ");
    let output = scratch.output();
    let cpp_libraries = if job.links_cpp { "-lc++ -lc++abi" } else { "" };
    let args = [
        &words(format!("wasm-ld {LAYOUT} -o {output} -L{LIBRARY_DIR} {LIBRARY_DIR}/crt1-command.o {startup}")),
        &Vec::from_iter(WRAPPED.split_whitespace().map(|name| format!("--wrap={name}"))),
        &Vec::from_iter(
            STREAM_OPERATORS.iter().flat_map(|name| "ijlmxy".chars().map(move |code| format!("--wrap={name}{code}"))),
        ),
        objects,
        &job.linker_flags,
        &words(format!("--start-lib {on_demand} --end-lib {cpp_libraries} {C_LIBRARIES}")),
    ];
    // With flags of its own, the linker may read any file.
    Step { commands: vec![args.concat()], reads: job.linker_flags.is_empty().then(Vec::new) }
}
