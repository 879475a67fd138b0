//! Makes the headers of clang's library behave as g++'s do. This runs once, when clang is installed.

use std::fs;
use std::path::Path;

use crate::{Failure, INCLUDE_DIR, Result, write_with_parents};

macro_rules! header {
    ($name:literal) => {
        ($name, include_str!(concat!("../support/include/", $name)))
    };
}

/// The name and text of each header that we supply. These headers are found before the toolchain's own.
const HEADERS: &[(&str, &str)] = &[
    header!("__errno.h"),
    header!("__gnu/algorithm.h"),
    header!("__gnu/heap.h"),
    header!("__gnu/random.h"),
    header!("__gnu/sort.h"),
    header!("__plain_streams.h"),
    header!("__posix/reads_modes.h"),
    header!("__posix/wait_status.h"),
    header!("__threads/atomics.h"),
    header!("__threads/checkpoint.h"),
    header!("__typedef_sigset_t.h"),
    header!("bits/stdc++.h"),
    header!("fcntl.h"),
    header!("omp.h"),
    header!("pthread.h"),
    header!("setjmp.h"),
    header!("signal.h"),
    header!("spawn.h"),
    header!("stdio.h"),
    header!("stdlib.h"),
    header!("sys/resource.h"),
    header!("sys/select.h"),
    header!("sys/time.h"),
    header!("sys/wait.h"),
    header!("unistd.h"),
];

/// Headers that are often included but not used, so they are made empty. Using an intrinsic gives an error with a hint.
const EMPTY_HEADERS: &str = "immintrin x86intrin xmmintrin emmintrin pmmintrin tmmintrin smmintrin nmmintrin";

/// Edits to the toolchain's headers, as (header, old text, new text). The toolchain is pinned by its hash.
const EDITS: &[(&str, &str, &str)] = &[
    ("c++/v1/algorithm", "#endif // _LIBCPP_ALGORITHM", "#include <__gnu/algorithm.h>\n#endif"),
    ("c++/v1/__numeric/gcd_lcm.h", "__gcd(", "__binary_gcd("),
    ("c++/v1/__algorithm/shuffle.h", "#if _LIBCPP_STD_VER <= 14 ||", "#if 0 //"),
    ("c++/v1/__algorithm/shuffle.h", "if (__d > 1) {\n    _Dp __uid;", include_str!("../support/edits/shuffle.inc")),
    (
        "c++/v1/__random/uniform_int_distribution.h",
        "_LIBCPP_PUSH_MACROS",
        "#include <__gnu/random.h>\n_LIBCPP_PUSH_MACROS",
    ),
    ("c++/v1/__random/uniform_int_distribution.h", "if (__rp == 1)", include_str!("../support/edits/uniform_int.inc")),
    ("c++/v1/__algorithm/sort.h", "_LIBCPP_PUSH_MACROS", "#include <__gnu/sort.h>\n_LIBCPP_PUSH_MACROS"),
    (
        "c++/v1/__algorithm/sort.h",
        "std::__sort_impl<_ClassicAlgPolicy>(std::move(__first), std::move(__last), __comp);",
        include_str!("../support/edits/sort.inc"),
    ),
    ("c++/v1/__algorithm/pop_heap.h", "_LIBCPP_PUSH_MACROS", "#include <__gnu/heap.h>\n_LIBCPP_PUSH_MACROS"),
    (
        "c++/v1/__algorithm/pop_heap.h",
        "std::__pop_heap<_ClassicAlgPolicy>(std::move(__first), std::move(__last), __comp, __len);",
        "std::__gnu::__pop_heap(__first, __len, __comp);",
    ),
    ("c++/v1/__algorithm/make_heap.h", "_LIBCPP_PUSH_MACROS", "#include <__gnu/heap.h>\n_LIBCPP_PUSH_MACROS"),
    (
        "c++/v1/__algorithm/make_heap.h",
        "std::__make_heap<_ClassicAlgPolicy>(std::move(__first), std::move(__last), __comp);",
        "std::__gnu::__make_heap(__first, __last - __first, __comp);",
    ),
    ("c++/v1/bitset", "bool none() const _NOEXCEPT { return !any(); }", include_str!("../support/edits/bitset.inc")),
    (
        "c++/v1/__string/char_traits.h",
        "template <class _CharT>\nstruct char_traits;",
        include_str!("../support/edits/char_traits.inc"),
    ),
    ("c++/v1/ios", "_LIBCPP_PUSH_MACROS", "#include <__plain_streams.h>\n_LIBCPP_PUSH_MACROS"),
    ("wasm32-wasip1/__header_time.h", "((clock_t)1000000000)", "((clock_t)1000000)"),
    ("c++/v1/__config_site", "#endif // _LIBCPP___CONFIG_SITE", "#include <__threads/atomics.h>\n#endif"),
    // No thread can interrupt another, so a shared_ptr needs no atomic instructions.
    ("c++/v1/__memory/shared_count.h", "#if _LIBCPP_HAS_BUILTIN_ATOMIC_SUPPORT && _LIBCPP_HAS_THREADS", "#if 0"),
    // With one CPU, it is no use to spin before waiting.
    ("c++/v1/__thread/poll_with_backoff.h", "__libcpp_polling_count = 64", "__libcpp_polling_count = 0"),
    ("c++/v1/__atomic/atomic_sync.h", "__elapsed > chrono::microseconds(4)", "__elapsed.count() >= 0"),
    (
        "c++/v1/barrier",
        "std::__libcpp_thread_poll_with_backoff(__test_fn, __libcpp_timed_backoff_policy());",
        "while (!__test_fn()) __phase_.wait(__old_phase, memory_order_acquire);",
    ),
    ("c++/v1/__atomic/atomic_ref.h", "__atomic_load(__ptr_,", "__FORKFLUSH_CHECKPOINT(), __atomic_load(__ptr_,"),
];

/// Fast paths to try before a function's body, as (toolchain header, first line of the definition, code to insert).
const SHORT_CUTS: &[(&str, &str, &str)] = &[
    (
        "istream",
        "operator>>(basic_istream<_CharT, _Traits>& __is, _CharT& __c) {",
        "if (__plain::__read(__is, __c)) return __is;",
    ),
    (
        "istream",
        "operator>>(basic_istream<_CharT, _Traits>& __is, basic_string<_CharT, _Traits, _Allocator>& __str) {",
        "if (__plain::__read(__is, __str)) return __is;",
    ),
    (
        "istream",
        "getline(basic_istream<_CharT, _Traits>& __is, basic_string<_CharT, _Traits, _Allocator>& __str, _CharT __dlm) {",
        "if (__plain::__read_line(__is, __str, __dlm)) return __is;",
    ),
    (
        "istream",
        "getline(basic_istream<_CharT, _Traits>& __is, basic_string<_CharT, _Traits, _Allocator>& __str) {",
        "if (__plain::__read_line(__is, __str, '\\n')) return __is;",
    ),
    (
        "__ostream/put_character_sequence.h",
        "__put_character_sequence(basic_ostream<_CharT, _Traits>& __os, const _CharT* __str, size_t __len) {",
        "if (__plain::__write(__os, __str, __len)) return __os;",
    ),
    (
        "__ostream/basic_ostream.h",
        "endl(basic_ostream<_CharT, _Traits>& __os) {",
        "if (__plain::__write(__os, \"\\n\", 1)) return __os.flush();",
    ),
];

pub fn run() -> Result<()> {
    let include = Path::new(INCLUDE_DIR);
    for (name, text) in HEADERS {
        write_with_parents(&include.join(name), text.as_bytes())?;
    }
    for name in EMPTY_HEADERS.split(' ') {
        fs::write(include.join(name).with_extension("h"), "")?;
    }
    for (header, old, new) in EDITS {
        edit(header, old, new)?;
    }
    for (header, first_line, short_cut) in SHORT_CUTS {
        edit(&format!("c++/v1/{header}"), first_line, &format!("{first_line}\n  {short_cut}"))?;
    }
    Ok(())
}

/// Replaces `old` with `new` in our copy of a toolchain header. Makes the copy if there is none yet.
fn edit(header: &str, old: &str, new: &str) -> Result<()> {
    let copy = Path::new(INCLUDE_DIR).join(header.trim_start_matches("c++/v1/").trim_start_matches("wasm32-wasip1/"));
    let text = fs::read_to_string(&copy).or_else(|_| fs::read_to_string(Path::new("/usr/include").join(header)))?;
    if !text.contains(old) {
        return Err(Failure::error(format!("{header} has no `{old}`")));
    }
    Ok(write_with_parents(&copy, text.replace(old, new).as_bytes())?)
}
