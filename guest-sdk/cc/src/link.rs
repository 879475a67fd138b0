//! From objects to a program.

use crate::flags::Job;
use crate::setup::{ALWAYS_LINKED, LINKED_ON_DEMAND};
use crate::step::{OUTPUT, SCRATCH, Step};
use crate::{Result, SUPPORT};

const LIBRARY_DIR: &str = "/usr/lib/wasm32-wasip1";
/// The stack comes first, so that overflowing it is a trap. The sandbox leaves this much out of the memory limit.
const LAYOUT: &str = "-m wasm32 --stack-first -z stack-size=268435456 --strip-debug";
const REPLACED: &str = "--wrap=pthread_create --wrap=_ZNSt3__28ios_base15sync_with_stdioEb";
const C_LIBRARIES: &str = "-lc-printscan-long-double -lwasi-emulated-process-clocks -lwasi-emulated-signal \
    -lwasi-emulated-mman -lwasi-emulated-getpid -lc /usr/lib/wasm32-unknown-wasip1/libclang_rt.builtins.a";

pub fn program(job: &Job, objects: Vec<Vec<u8>>) -> Result<Vec<u8>> {
    let words = |line: String| line.split_whitespace().map(String::from).collect::<Vec<_>>();
    let object_path = |source: &str| format!("{SUPPORT}/lib/{source}.o");
    let args = words(format!(
        "wasm-ld {LAYOUT} {REPLACED} -o {OUTPUT} -L{LIBRARY_DIR} {LIBRARY_DIR}/crt1-command.o {}",
        object_path(ALWAYS_LINKED.0)
    ));
    // With flags of its own, the linker may read any file.
    let mut step = Step { args, made: Vec::new(), reads: job.linker_flags.is_empty().then(Vec::new) };
    for (number, (input, object)) in (1..).zip(job.inputs.iter().zip(objects)) {
        let path = format!("{SCRATCH}/{number}/{}.o", input.stem());
        step.args.push(path.clone());
        step.made.push((path.into(), object));
    }
    step.args.extend(job.linker_flags.iter().cloned());
    let own = LINKED_ON_DEMAND.map(|(name, _)| object_path(name)).join(" ");
    let cpp_libraries = if job.links_cpp { "-lc++ -lc++abi" } else { "" };
    step.args.extend(words(format!("--start-lib {own} --end-lib {cpp_libraries} {C_LIBRARIES}")));
    step.run()
}
