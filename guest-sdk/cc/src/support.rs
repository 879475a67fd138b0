//! The files of `support/`, each as its name and its text.

use crate::SUPPORT;

pub type File = (&'static str, &'static str);

macro_rules! support {
    ($folder:literal, $name:literal) => {
        ($name, include_str!(concat!("../support/", $folder, "/", $name)))
    };
}

pub const ALWAYS_LINKED: File = support!("lib", "startup.c");

pub const LINKED_ON_DEMAND: &[File] = &[
    support!("lib", "rand.c"),
    support!("lib", "clock.c"),
    support!("lib", "integers.cpp"),
    support!("lib", "streams.cpp"),
    support!("lib", "exceptions/report.cpp"),
    support!("lib", "posix/alarm.c"),
    support!("lib", "posix/children.c"),
    support!("lib", "posix/descriptor_table.c"),
    support!("lib", "posix/descriptors.c"),
    support!("lib", "posix/interruptions.c"),
    support!("lib", "posix/jumps.c"),
    support!("lib", "posix/modes.c"),
    support!("lib", "posix/pause.c"),
    support!("lib", "posix/permissions.c"),
    support!("lib", "posix/processes.c"),
    support!("lib", "posix/signal_sets.c"),
    support!("lib", "posix/signals.c"),
    support!("lib", "posix/sleep.c"),
    support!("lib", "posix/spawn.c"),
    support!("lib", "posix/spawn_options.c"),
    support!("lib", "posix/system.c"),
    support!("lib", "posix/temporary_files.c"),
    support!("lib", "posix/wait.c"),
    support!("lib", "threads/atomic_waits.c"),
    support!("lib", "threads/atomics.c"),
    support!("lib", "threads/barriers.c"),
    support!("lib", "threads/c11.c"),
    support!("lib", "threads/conditions.c"),
    support!("lib", "threads/locals.c"),
    support!("lib", "threads/lone_stdio.c"),
    support!("lib", "threads/mutexes.c"),
    support!("lib", "threads/rwlocks.c"),
    support!("lib", "threads/semaphores.c"),
    support!("lib", "threads/threads.c"),
    support!("lib", "threads/waiting.c"),
];

/// For a C++ program that is built without exceptions.
pub const NEVER_CAUGHT: File = support!("lib", "exceptions/never_caught.cpp");
/// For a C++ program that is built with them.
pub const UNCAUGHT: File = support!("lib", "exceptions/uncaught.cpp");
/// For a program that can start a thread.
pub const THREADS: &[File] =
    &[support!("lib", "threads/stacks.c"), support!("lib", "threads/start.c"), support!("lib", "threads/stdio.c")];

/// Only the sources above include these.
pub const PRIVATE_HEADERS: &[File] = &[
    support!("lib", "exceptions/report.h"),
    support!("lib", "threads/internal.h"),
    support!("lib", "posix/imports.h"),
    support!("lib", "posix/internal.h"),
];

/// These are found before the toolchain's own.
pub const HEADERS: &[File] = &[
    support!("include", "__errno.h"),
    support!("include", "__gnu/algorithm.h"),
    support!("include", "__gnu/heap.h"),
    support!("include", "__gnu/random.h"),
    support!("include", "__gnu/sort.h"),
    support!("include", "__posix/reads_modes.h"),
    support!("include", "__posix/wait_status.h"),
    support!("include", "__threads/atomics.h"),
    support!("include", "__threads/checkpoint.h"),
    support!("include", "__typedef_sigset_t.h"),
    support!("include", "bits/stdc++.h"),
    support!("include", "fcntl.h"),
    support!("include", "omp.h"),
    support!("include", "pthread.h"),
    support!("include", "setjmp.h"),
    support!("include", "signal.h"),
    support!("include", "spawn.h"),
    support!("include", "stdio.h"),
    support!("include", "stdlib.h"),
    support!("include", "sys/resource.h"),
    support!("include", "sys/select.h"),
    support!("include", "sys/time.h"),
    support!("include", "sys/wait.h"),
    support!("include", "unistd.h"),
];

/// Where the set-up leaves the object of a source.
pub fn object((name, _): &File) -> String {
    format!("{SUPPORT}/lib/{name}.o")
}
