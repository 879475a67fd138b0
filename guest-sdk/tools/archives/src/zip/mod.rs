//! `zip` and `unzip`, with Info-ZIP's options and messages.

mod archive;
mod list;
mod pack;
mod unpack;

pub use pack::main as zip;
pub use unpack::main as unzip;

/// Whether a name matches a wildcard pattern, in which `*` also matches a slash.
fn matches(pattern: &str, name: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), name.into(), gix_glob::wildmatch::Mode::empty())
}
