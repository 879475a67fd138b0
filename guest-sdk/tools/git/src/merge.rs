//! Three-way merges. A conflict is an error that changes nothing, so a merge is never left half done.

use std::collections::BTreeSet;

use crate::diff::{self, lines};
use crate::error::Result;
use crate::object::{Entry, Files, mode};
use crate::paths;
use crate::store::Store;

pub struct Merged {
    pub files: Files,
    /// The paths that both sides changed.
    pub combined: Vec<String>,
}

pub fn merge(store: &Store, base: &Files, ours: &Files, theirs: &Files) -> Result<Merged> {
    let mut sides = [base.clone(), ours.clone(), theirs.clone()];
    let mut conflicts = BTreeSet::new();
    // A file that one side renamed is renamed everywhere, so that the other side's edits follow it.
    for (side, other) in [(1, 2), (2, 1)] {
        for change in diff::find_renames(store, diff::compare(&sides[0], &sides[side]))? {
            if change.similarity.is_none() {
                continue;
            }
            // The other side deleted the file, or put a file of its own under the new name.
            if sides[other].contains_key(&change.old_path) == sides[other].contains_key(&change.path) {
                conflicts.insert(change.old_path.clone());
            }
            for files in [0, other] {
                if let Some(entry) = sides[files].remove(&change.old_path) {
                    sides[files].insert(change.path.clone(), entry);
                }
            }
        }
    }
    let mut merged = Merged { files: Files::new(), combined: Vec::new() };
    for path in sides.iter().flat_map(Files::keys).collect::<BTreeSet<_>>() {
        let [base, ours, theirs] = [0, 1, 2].map(|side| sides[side].get(path).copied());
        if let Some(entry) = pick(base, ours, theirs) {
            merged.files.extend(entry.map(|entry| (path.clone(), entry)));
        } else if let (Some(base), Some(ours), Some(theirs)) = (base, ours, theirs)
            && let Some(entry) = merge_file(store, [base, ours, theirs])?
        {
            merged.files.insert(path.clone(), entry);
            merged.combined.push(path.clone());
        } else {
            conflicts.insert(path.clone());
        }
    }
    let folders = merged.files.keys().flat_map(|path| paths::parents(path));
    conflicts.extend(folders.filter(|folder| merged.files.contains_key(*folder)).map(String::from));
    if !conflicts.is_empty() {
        let list: String = conflicts.iter().map(|path| format!("CONFLICT in {path}\n")).collect();
        refuse!(
            "a merge with conflicts is not supported by this git, so nothing was changed\n{list}\
             hint: read each side with 'git show <revision>:<path>', and edit the files yourself"
        );
    }
    Ok(merged)
}

/// Returns the value of the side that changed, or `None` if both sides changed in different ways.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == theirs || theirs == base {
        Some(ours)
    } else if ours == base {
        Some(theirs)
    } else {
        None
    }
}

fn merge_file(store: &Store, sides: [Entry; 3]) -> Result<Option<Entry>> {
    let [base, ours, theirs] = sides;
    let Some(mode) = pick(base.mode, ours.mode, theirs.mode) else { return Ok(None) };
    if !sides.iter().all(|side| matches!(side.mode, mode::FILE | mode::EXECUTABLE)) {
        return Ok(None);
    }
    if let Some(id) = pick(base.id, ours.id, theirs.id) {
        return Ok(Some(Entry { mode, id }));
    }
    let texts = [store.content(Some(base))?, store.content(Some(ours))?, store.content(Some(theirs))?];
    if texts.iter().any(|text| lines::is_binary(text)) {
        return Ok(None);
    }
    Ok(merge_text(&texts).map(|text| Entry { mode, id: store.hold(text) }))
}

/// Applies both sides' edits to the base. Returns `None` if two edits overlap or touch.
fn merge_text(texts: &[Vec<u8>; 3]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = texts.each_ref().map(|text| lines::split(text));
    let mut edits = Vec::new();
    for side in [&ours, &theirs] {
        let found = lines::edits(&base, side, lines::Whitespace::Exact);
        edits.extend(found.into_iter().map(|edit| (edit.old, &side[edit.new])));
    }
    edits.sort_by_key(|(old, _)| old.start);
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].0.end >= pair[1].0.start) {
        return None;
    }
    let mut result = base.clone();
    for (old, new) in edits.into_iter().rev() {
        result.splice(old, new.iter().copied());
    }
    Some(result.concat())
}
