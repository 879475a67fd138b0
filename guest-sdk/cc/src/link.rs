//! From objects to a program.

use crate::SUPPORT;
use crate::flags::Job;
use crate::setup::{ALWAYS_LINKED, LINKED_ON_DEMAND};
use crate::step::{OUTPUT, Step};

const LIBRARY_DIR: &str = "/usr/lib/wasm32-wasip1";
/// The stack comes first, so that overflowing it is a trap. The sandbox leaves this much out of the memory limit.
const LAYOUT: &str = "-m wasm32 --stack-first -z stack-size=268435456 --strip-debug";
const REPLACED: &str = "--wrap=pthread_create --wrap=_ZNSt3__28ios_base15sync_with_stdioEb";
/// `>>` and `<<`, less the letter of an integer type.
const STREAM_OPERATORS: [&str; 2] =
    ["_ZNSt3__213basic_istreamIcNS_11char_traitsIcEEErsER", "_ZNSt3__213basic_ostreamIcNS_11char_traitsIcEEElsE"];
const C_LIBRARIES: &str = "-lc-printscan-long-double -lwasi-emulated-process-clocks -lwasi-emulated-signal \
    -lwasi-emulated-mman -lwasi-emulated-getpid -lc /usr/lib/wasm32-unknown-wasip1/libclang_rt.builtins.a";

/// The objects are left out of what it reads, since the same step may make them.
pub fn step(job: &Job, objects: &[String]) -> Step {
    let words = |line: String| line.split_whitespace().map(String::from).collect::<Vec<_>>();
    let own = |(source, _): (&str, &str)| format!("{SUPPORT}/lib/{source}.o");
    let (startup, on_demand) = (own(ALWAYS_LINKED), LINKED_ON_DEMAND.map(own).join(" "));
    let cpp_libraries = if job.links_cpp { "-lc++ -lc++abi" } else { "" };
    let args = [
        &words(format!(
            "wasm-ld {LAYOUT} {REPLACED} -o {OUTPUT} -L{LIBRARY_DIR} {LIBRARY_DIR}/crt1-command.o {startup}"
        )),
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
