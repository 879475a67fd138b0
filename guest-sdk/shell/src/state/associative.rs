//! An associative array. Its keys are listed in the order that bash gives, since scripts print them unsorted.

use std::cmp::Reverse;

use bstr::BString;
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Associative {
    /// Each key's value, with a serial number that shows when the key was added.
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

    /// Returns the key's value for writing. A new key is added with an empty value.
    pub fn slot(&mut self, key: BString) -> &mut BString {
        self.added += 1;
        &mut self.entries.entry(key).or_insert((BString::default(), self.added)).0
    }

    pub fn remove(&mut self, key: &BString) {
        self.entries.remove(key);
    }

    /// Lists the entries in bash's order: by FNV-1 hash into buckets (1,024 at first), latest key first in a bucket.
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
