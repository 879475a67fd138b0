//! An associative array. Its keys are listed in the order that bash gives, since scripts print them unsorted.

use std::cmp::Reverse;

use bstr::BString;
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Associative {
    /// Each value, and how many keys had been added before its own.
    entries: FxHashMap<BString, (BString, u64)>,
    added: u64,
}

impl Associative {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, key: &BString) -> Option<&BString> {
        self.entries.get(key).map(|(value, _)| value)
    }

    /// The value, which is added as an empty one if the key is new.
    pub fn slot(&mut self, key: BString) -> &mut BString {
        self.added += 1;
        &mut self.entries.entry(key).or_insert((BString::default(), self.added)).0
    }

    pub fn remove(&mut self, key: &BString) {
        self.entries.remove(key);
    }

    /// bash has 1,024 buckets at first, chooses one by the FNV-1 hash, and puts the latest key first in its bucket.
    pub fn entries(&self) -> Vec<(&BString, &BString)> {
        let mut buckets = 1024;
        while self.len() > 2 * buckets {
            buckets *= 4;
        }
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_cached_key(|(key, (_, age))| (hash(key) as usize % buckets, Reverse(*age)));
        entries.into_iter().map(|(key, (value, _))| (key, value)).collect()
    }
}

fn hash(key: &[u8]) -> u32 {
    let signed = key.iter().map(|byte| i32::from(byte.cast_signed()).cast_unsigned());
    signed.fold(2_166_136_261, |hash: u32, byte| hash.wrapping_mul(16_777_619) ^ byte)
}
