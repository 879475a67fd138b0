//! Links object files into a program.

use std::collections::HashSet;

use crate::features::Features;
use crate::flags::Job;
use crate::scratch::Scratch;
use crate::step::{Step, llvm};
use crate::{Failure, Result};

pub const LINKER: &str = "wasm-ld";
const MAX_ERROR_LINES: usize = 20;
const LIBRARY_DIR: &str = "/usr/lib/wasm32-wasip1";
/// The folder of objects and archives that `xtask/src/cc_support.rs` builds from `support/lib`.
const SUPPORT_DIR: &str = "/usr/libsupport";
/// Flags for the memory layout. The stack comes first, so an overflow traps. The memory limit excludes the stack.
const LAYOUT: &str = "-m wasm32 --stack-first -z stack-size=268435456 --strip-debug";
/// Functions whose calls go to the function in `support/lib` that has `__wrap_` before the same name.
const WRAPPED: &str = "_ZNSt3__28ios_base15sync_with_stdioEb __funcs_on_exit \
    __wasi_fd_read __wasi_fd_write __wasi_poll_oneoff __wasi_clock_time_get __wasi_sched_yield clock_nanosleep sleep \
    __wasilibc_nocwd_openat_nomode __wasilibc_nocwd_faccessat __wasilibc_nocwd_fstatat fstat chmod fchmod fchmodat";
/// The mangled names of `>>` and `<<`, without the final letter that stands for an integer type or `double`.
const STREAM_OPERATORS: [&str; 2] =
    ["_ZNSt3__213basic_istreamIcNS_11char_traitsIcEEErsER", "_ZNSt3__213basic_ostreamIcNS_11char_traitsIcEEElsE"];
const C_LIBRARIES: &str = "-lc-printscan-long-double -lwasi-emulated-process-clocks -lwasi-emulated-signal \
    -lwasi-emulated-mman -lsetjmp -lc /usr/lib/wasm32-unknown-wasip1/libclang_rt.builtins.a";

const WRAPPED_FOR_EXCEPTIONS: &str = "_Unwind_RaiseException __cxa_begin_catch _ZSt9terminatev";

/// Flags for the memory layout with threads. The first thread keeps 64 MiB of the stack, and `threads/stacks.c` shares
/// out the rest. The single-threaded C library is safe as threads run one at a time, so the linker must not refuse it.
const THREADS_LAYOUT: &str = "-z stack-size=67108864 --global-base=268435456 --shared-memory --max-memory=4294967296 \
    --import-memory --export-memory --export=__stack_pointer --no-check-features";
const WRAPPED_FOR_THREADS: &str = "vfprintf vfwprintf fwrite puts fputc putc putchar fputwc fputws vfscanf fread fgets \
    getdelim fgetc getc getchar ungetc fgetwc fflush fseek fseeko getc_unlocked putc_unlocked";
/// A final argument that lets [`run`] add threads. It is not passed to the linker.
const THREADS_IF_NEEDED: &str = "--threads-if-needed";

/// Returns the step that links the objects. Its `reads` leaves the objects out, since the same step may make them.
pub fn step(job: &Job, features: Features, scratch: &Scratch, objects: &[String]) -> Step {
    let has_exceptions = job.links_cpp && features == Features::All;
    let mut args = words(&format!("{LINKER} {LAYOUT} --error-limit=0 -o {} -L{LIBRARY_DIR}", scratch.output()));
    if has_exceptions {
        args.push(format!("{SUPPORT_DIR}/uncaught.o"));
        args.extend(wrap(WRAPPED_FOR_EXCEPTIONS));
    } else {
        args.push(format!("{LIBRARY_DIR}/crt1-command.o"));
    }
    args.push(format!("{SUPPORT_DIR}/startup.o"));
    args.extend(wrap(WRAPPED));
    for name in STREAM_OPERATORS {
        args.extend("ijlmxyd".chars().map(|code| format!("--wrap={name}{code}")));
    }
    // The C library's reference to `main(argc, argv)` is weak, so it would not pull `main` from, say, gtest_main.
    args.push("--undefined=__main_argc_argv".into());
    args.extend_from_slice(objects);
    args.extend_from_slice(&job.linker_flags);

    args.push(format!("{SUPPORT_DIR}/on_demand.a"));
    if features == Features::Basic {
        args.push(format!("{SUPPORT_DIR}/never_caught.a"));
    }
    if job.links_cpp {
        args.push(if has_exceptions { "/usr/libcxx/all.a" } else { "/usr/libcxx/basic.a" }.into());
        args.push("-lc++abi".into());
    }
    args.extend(words(C_LIBRARIES));
    if features == Features::All {
        args.push(THREADS_IF_NEEDED.into());
    }
    // If the user gave linker flags, the linker may read any file.
    Step { commands: vec![args], reads: job.linker_flags.is_empty().then(Vec::new) }
}

/// Runs the linker, first without threads. It drops unreachable code, so it knows best whether a thread can start.
pub fn run(args: &[String]) -> Result<()> {
    let (args, may_add_threads) = match args {
        [args @ .., last] if last == THREADS_IF_NEEDED => (args, true),
        args => (args, false),
    };
    let mut linked = llvm(args, &[]);
    if may_add_threads && linked.as_ref().is_err_and(misses_threads) {
        let mut args = [args, &words(THREADS_LAYOUT)].concat();
        args.extend(words(&format!("--whole-archive {SUPPORT_DIR}/threads.a --no-whole-archive")));
        args.extend(wrap(WRAPPED_FOR_THREADS));
        linked = llvm(&args, &[]);
    }
    linked.map(drop).map_err(|failure| Failure { message: shortened(&failure.message), ..failure })
}

/// Drops repeated and excess errors. The linker reports each use of a missing symbol, and aborts at its own limit.
fn shortened(errors: &str) -> String {
    let mut seen = HashSet::new();
    let distinct = Vec::from_iter(errors.lines().filter(|line| seen.insert(*line)));
    let mut text = String::from_iter(distinct.iter().take(MAX_ERROR_LINES).map(|line| format!("{line}\n")));
    if distinct.len() > MAX_ERROR_LINES {
        text.push_str(&format!("and {} more lines\n", distinct.len() - MAX_ERROR_LINES));
    }
    text
}

pub fn misses_threads(failure: &Failure) -> bool {
    failure.message.contains("undefined symbol: __forkflush_start_thread")
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

fn wrap(names: &str) -> impl Iterator<Item = String> {
    names.split_whitespace().map(|name| format!("--wrap={name}"))
}
