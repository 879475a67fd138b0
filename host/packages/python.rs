//! The sandbox's Python, which is what requirements are resolved for.

use pep440_rs::Version;

/// Python itself and each distribution that comes with it, as a name and a version on each line.
pub(super) const DISTRIBUTIONS: &str = include_str!("../runtimes/bundled/python-distributions.txt");

fn listed(name: &str) -> Option<&'static str> {
    DISTRIBUTIONS.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))
}

/// Python's version, such as `3.15.0`.
pub(super) fn full_version() -> &'static str {
    listed("python").expect("the list of distributions starts with Python's version")
}

/// Python's version without its last number, such as `3.15`.
pub(super) fn short_version() -> &'static str {
    full_version().rsplit_once('.').map_or(full_version(), |(short, _)| short)
}

/// The version of a distribution that is part of the sandbox's Python, and is never fetched.
pub(super) fn built_in_version(name: &str) -> Option<Version> {
    listed(name)?.trim().parse().ok()
}

/// The value of one of PEP 508's variables. The names with dots are those of PEP 345, which old wheels use.
pub(super) fn marker_variable(name: &str) -> Option<&'static str> {
    Some(match name.replace('.', "_").as_str() {
        "python_version" => short_version(),
        "python_full_version" | "implementation_version" => full_version(),
        "implementation_name" => "cpython",
        "platform_python_implementation" | "python_implementation" => "CPython",
        "os_name" => "posix",
        "sys_platform" | "platform_system" => "wasi",
        "platform_machine" => "wasm32",
        "platform_release" | "platform_version" => "0.0.0",
        _ => return None,
    })
}
