//! Hints that say what to do instead of something that cannot work in the sandbox.

pub const NO_CMAKE: &str = "There is no cmake in this sandbox. Call the compiler itself, as in \
    `c++ -O2 -o solve *.cpp`, or write a Makefile. Sources that have not changed are not compiled again.\n";

/// Each hint, as the words in an error message that reveal the cause, and the advice to print.
const HINTS: [(&[&str], &str); 8] = [
    (
        &[
            "'_mm",
            "'__m128",
            "'__m256",
            "'__m512",
            "rdtsc",
            "__builtin_ia32",
            "_pdep_",
            "_pext_",
            "_tzcnt_",
            "_lzcnt_",
            "in asm",
            "arm_neon",
        ],
        "x86 and ARM intrinsics and inline assembly do not exist in WebAssembly. Write plain loops, use \
         __builtin_popcountll and its like, time with std::chrono, or use <wasm_simd128.h> with -msimd128.",
    ),
    (
        &["'fork'", "'vfork'", "'execv", "'execl", "symbol: fork", "symbol: vfork", "symbol: execv", "symbol: execl"],
        "there is no fork or exec here. Start a program with posix_spawn (<spawn.h>), popen or system.",
    ),
    (&["'ITIMER_VIRTUAL'", "'ITIMER_PROF'"], "the only timer here is ITIMER_REAL, which sends SIGALRM."),
    (
        &["'pthread_cancel'", "'pthread_kill'", "'pthread_sigmask'", "symbol: pthread_kill", "symbol: pthread_sigmask"],
        "a thread cannot be cancelled here, and has no signals of its own. Set an atomic flag that it looks at.",
    ),
    (
        &["'EXPECT_DEATH'", "'ASSERT_DEATH'", "'EXPECT_EXIT'", "'ASSERT_EXIT'"],
        "GoogleTest's death tests need fork, which is absent here. EXPECT_DEATH_IF_SUPPORTED skips them.",
    ),
    (
        &["ext/pb_ds", "ext/rope"],
        "this library is libc++, which lacks GNU's containers. Use a Fenwick tree or a treap of your own.",
    ),
    (
        &["variable-sized object may not be initialized"],
        "clang cannot initialise an array whose size is a variable. Use std::vector.",
    ),
    (
        &["vs. 'long')", "('long' vs.", "'unsigned long') vs.", "(aka 'unsigned long'))"],
        "long and size_t have 32 bits here, and int64_t is long long. Name the type, as in max<long long>(a, b).",
    ),
];

pub fn for_errors(errors: &str) -> String {
    let fitting = HINTS.iter().filter(|(words, _)| words.iter().any(|word| errors.contains(word)));
    fitting.map(|(_, advice)| format!("hint: {advice}\n")).collect()
}
