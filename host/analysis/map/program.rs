//! The program in a snapshot: its source files, without the data, models, logs and notes beside them.

use std::collections::HashMap;

use crate::common::Result;
use crate::store::{Blob, Entry, Store, TreeId};

const MAX_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_SOURCES: usize = 32;
const SOURCE_ENDINGS: &str =
    "awk bash c cc cjs cpp cts cxx go h hh hpp hxx java jq js lua mjs mts php pl py rb rs sh sql ts wat zig";

/// Each source file's path and content. Snapshots that differ only in other files have equal programs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Program(Vec<(String, Blob)>);

impl Program {
    /// The program in a snapshot. A solution with no source file is its data, so then all its files but its notes are
    /// taken.
    pub fn of(store: &Store, snapshot: TreeId) -> Result<Self> {
        let mut sources = Vec::new();
        let mut others = Vec::new();
        for (path, entry) in store.files(snapshot, MAX_FILES)? {
            let Some(blob) = entry.as_blob().filter(|blob| blob.size <= MAX_FILE_BYTES) else { continue };
            if is_source(&path, &entry) {
                sources.push((path, blob));
            } else if !path.ends_with(".md") {
                others.push((path, blob));
            }
        }
        Ok(Self(if sources.is_empty() { others } else { sources }))
    }
}

fn is_source(path: &str, entry: &Entry) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    match name.rsplit_once('.') {
        Some((_, ending)) => SOURCE_ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)),
        None => name.eq_ignore_ascii_case("makefile") || is_script(entry),
    }
}

/// Whether a file is a small executable. A compiled program is executable too, but larger.
fn is_script(entry: &Entry) -> bool {
    matches!(entry, Entry::File { executable: true, blob } if blob.size <= 16 << 10)
}

/// For each program, the paths and texts of its files. Binary files, and files that all the programs share, are left
/// out.
pub(super) fn texts_of(store: &Store, programs: &[Program]) -> Result<Vec<Vec<(String, String)>>> {
    let mut counts = HashMap::<_, usize>::new();
    for file in programs.iter().flat_map(|program| &program.0) {
        *counts.entry(file).or_default() += 1;
    }
    let mut all_texts = Vec::new();
    for program in programs {
        let mut texts = Vec::new();
        for (path, blob) in program.0.iter().filter(|file| counts[file] < programs.len()).take(MAX_SOURCES) {
            let text = store.read_text(*blob)?;
            if !text.contains('\0') {
                texts.push((path.clone(), text));
            }
        }
        all_texts.push(texts);
    }
    Ok(all_texts)
}
