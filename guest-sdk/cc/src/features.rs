//! Decides whether a program is built with exceptions and threads, which cost a little time even when unused.

use std::fs;
use std::path::Path;

use crate::flags::{Goal, Job};
use crate::sources;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Features {
    /// A throw ends the program, and no thread can be started.
    Basic,
    /// Exceptions, `setjmp` and threads all work.
    All,
}

/// Names that a program needs to catch, jump or start a thread. With the later names, the library catches for it.
const NEED_ALL: &str = "catch setjmp _setjmp sigsetjmp longjmp _longjmp siglongjmp \
    thread jthread async pthread_create thrd_create \
    packaged_task promise exception_ptr make_exception_ptr current_exception rethrow_exception throw_with_nested \
    unhandled_exception set_terminate streambuf basic_streambuf stringbuf filebuf";

impl Features {
    /// Returns the features that a job needs. `Basic` is only possible if the job has all of the program's sources.
    pub fn needed_by(job: &Job) -> Self {
        let is_whole_program = job.goal == Goal::Program
            && job.linker_flags.is_empty()
            && job.inputs.iter().all(|input| input.language.is_some() && input.path != "-");
        let flags_ask = job.compiler_flags.iter().any(|flag| flag == "-fexceptions" || needs_all(flag));
        if !is_whole_program || flags_ask || job.forces_includes() {
            return Self::All;
        }
        if job.inputs.iter().any(|input| source_needs_all(job, Path::new(&input.path))) {
            Self::All
        } else {
            Self::Basic
        }
    }

    pub fn compiler_flags(self) -> &'static str {
        match self {
            // Nothing unwinds, so no code for unwinding is needed.
            Self::Basic => "-fignore-exceptions",
            // Without -matomics, clang makes thread_local variables plain globals.
            Self::All => "-matomics -fwasm-exceptions -mllvm -wasm-use-legacy-eh=false -mllvm -wasm-enable-sjlj",
        }
    }
}

fn source_needs_all(job: &Job, path: &Path) -> bool {
    // The compile will report a source that cannot be read.
    let Ok(bytes) = fs::read(path) else { return false };
    let text = String::from_utf8_lossy(&bytes);
    sources::any_text(&text, sources::included_by(path, &text, &job.include_dirs).as_deref(), needs_all)
}

fn needs_all(text: &str) -> bool {
    let is_word = |found: Option<char>| found.is_some_and(|c| c.is_ascii_alphanumeric() || c == '_');
    NEED_ALL.split_whitespace().any(|name| {
        // `contains` is much faster than a search for positions, and most texts have none of the names.
        text.contains(name)
            && text.match_indices(name).any(|(start, _)| {
                let (before, after) = (&text[..start], &text[start + name.len()..]);
                // Contest solutions include every header that they can think of.
                let is_header = before.ends_with('<') && after.starts_with('>') && includes_header(before);
                !is_word(before.chars().next_back()) && !is_word(after.chars().next()) && !is_header
            })
    })
}

/// Returns whether the text ends with `#include <`.
fn includes_header(before: &str) -> bool {
    before.trim_end_matches('<').trim_end().ends_with("include")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_outside_includes_need_all_features() {
        for text in ["try {} catch(...) {}", "std::thread t;", "vector<thread> all;", "-DON_ERROR=catch"] {
            assert!(needs_all(text), "{text}");
        }
        for text in ["#include <thread>\nthread_local int catches;", "throw 1;", "this_thread::yield();"] {
            assert!(!needs_all(text), "{text}");
        }
    }
}
