//! Pairs deleted files with added files of similar content.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{Change, lines};
use crate::error::Result;
use crate::object::mode;
use crate::paths::file_name;
use crate::store::Store;

const LEAST_SIMILARITY: u64 = 50;
/// The most pairs of files to compare. With more, only renames of unchanged files are recognised, as in git.
const MOST_PAIRS: usize = 1000 * 1000;

pub fn find_renames(store: &Store, mut changes: Vec<Change>) -> Result<Vec<Change>> {
    let mut sources = HashSet::new();
    pair_up(&mut changes, &mut sources, |changes, deleted, added| Ok(identical_pairs(changes, deleted, added)))?;
    pair_up(&mut changes, &mut sources, |changes, deleted, added| similar_pairs(store, changes, deleted, added))?;
    Ok(changes.into_iter().enumerate().filter(|(at, _)| !sources.contains(at)).map(|(_, change)| change).collect())
}

/// A possible rename, given by the indices of its deletion and its addition among the changes.
struct Pair {
    deleted: usize,
    added: usize,
    similarity: u64,
}

/// Turns the best pairs that `find` proposes into renames, and adds their deletions' indices to `sources`.
fn pair_up(
    changes: &mut [Change],
    sources: &mut HashSet<usize>,
    find: impl Fn(&[Change], &[usize], &[usize]) -> Result<Vec<Pair>>,
) -> Result {
    let unpaired = |letter| -> Vec<usize> {
        (0..changes.len()).filter(|at| changes[*at].letter() == letter && !sources.contains(at)).collect()
    };
    let mut pairs = find(changes, &unpaired('D'), &unpaired('A'))?;
    pairs.sort_by_key(|pair| {
        Reverse((pair.similarity, file_name(&changes[pair.deleted].path) == file_name(&changes[pair.added].path)))
    });
    for Pair { deleted, added, similarity } in pairs {
        if changes[added].similarity.is_none() && sources.insert(deleted) {
            changes[added].old_path = changes[deleted].path.clone();
            changes[added].old = changes[deleted].old;
            changes[added].similarity = Some(similarity);
        }
    }
    Ok(())
}

fn identical_pairs(changes: &[Change], deleted: &[usize], added: &[usize]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for &added in added {
        for &deleted in deleted {
            if changes[deleted]
                .old
                .zip(changes[added].new)
                .is_some_and(|(old, new)| old.id == new.id && old.has_type_of(new))
            {
                pairs.push(Pair { deleted, added, similarity: 100 });
            }
        }
    }
    pairs
}

fn similar_pairs(store: &Store, changes: &[Change], deleted: &[usize], added: &[usize]) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    if !(1..=MOST_PAIRS).contains(&deleted.len().saturating_mul(added.len())) {
        return Ok(pairs);
    }
    let fingerprint = |at: usize| {
        let entry = changes[at].old.or(changes[at].new);
        store.content(entry.filter(|entry| matches!(entry.mode, mode::FILE | mode::EXECUTABLE))).map(Fingerprint::new)
    };
    let sources = deleted.iter().map(|&at| fingerprint(at)).collect::<Result<Vec<_>>>()?;
    for &added in added {
        let target = fingerprint(added)?;
        for (&deleted, source) in deleted.iter().zip(&sources) {
            let similarity = source.similarity(&target);
            if similarity >= LEAST_SIMILARITY {
                pairs.push(Pair { deleted, added, similarity });
            }
        }
    }
    Ok(pairs)
}

/// How many of a file's bytes lie in each distinct piece: a line, or 64 bytes of a longer line.
struct Fingerprint {
    size: u64,
    pieces: HashMap<Vec<u8>, u64>,
}

impl Fingerprint {
    fn new(data: Vec<u8>) -> Fingerprint {
        let is_text = !lines::is_binary(&data);
        let mut pieces = HashMap::new();
        for line in lines::split(&data) {
            let line = match line.strip_suffix(b"\r\n") {
                Some(text) if is_text => [text, b"\n"].concat(),
                _ => line.to_vec(),
            };
            for piece in line.chunks(64) {
                *pieces.entry(piece.to_vec()).or_default() += piece.len() as u64;
            }
        }
        Fingerprint { size: data.len() as u64, pieces }
    }

    fn similarity(&self, other: &Fingerprint) -> u64 {
        let shared: u64 =
            self.pieces.iter().filter_map(|(piece, bytes)| Some(*bytes.min(other.pieces.get(piece)?))).sum();
        shared * 100 / self.size.max(other.size).max(1)
    }
}
