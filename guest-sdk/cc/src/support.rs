//! The files of `support/`, each as its name and its text.

macro_rules! support {
    ($folder:literal, $name:literal) => {
        ($name, include_str!(concat!("../support/", $folder, "/", $name)))
    };
}

pub const ALWAYS_LINKED: (&str, &str) = support!("lib", "startup.c");

pub const LINKED_ON_DEMAND: &[(&str, &str)] = &[
    support!("lib", "rand.c"),
    support!("lib", "clock.c"),
    support!("lib", "integers.cpp"),
    support!("lib", "streams.cpp"),
    support!("lib", "throw.cpp"),
    support!("lib", "posix/alarm.c"),
    support!("lib", "posix/children.c"),
    support!("lib", "posix/descriptor_table.c"),
    support!("lib", "posix/descriptors.c"),
    support!("lib", "posix/interruptions.c"),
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
    support!("lib", "posix/wait.c"),
];

/// Only the sources above include these.
pub const PRIVATE_HEADERS: &[(&str, &str)] = &[support!("lib", "posix/imports.h"), support!("lib", "posix/internal.h")];

/// These are found before the toolchain's own.
pub const HEADERS: &[(&str, &str)] = &[
    support!("include", "__gnu/algorithm.h"),
    support!("include", "__gnu/heap.h"),
    support!("include", "__gnu/random.h"),
    support!("include", "__gnu/sort.h"),
    support!("include", "__posix/reads_modes.h"),
    support!("include", "__posix/wait_status.h"),
    support!("include", "__typedef_sigset_t.h"),
    support!("include", "bits/stdc++.h"),
    support!("include", "fcntl.h"),
    support!("include", "omp.h"),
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
