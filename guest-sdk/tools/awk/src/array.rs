//! Associative arrays.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use crate::text::Text;
use crate::value::Value;

/// An array subscript. Subscripts are strings, but a string that spells a plain integer is kept as one, for speed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Integer(i64),
    Text(Text),
}

impl From<Text> for Key {
    fn from(text: Text) -> Self {
        if matches!(text[..], [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..])
            && let Some(integer) = str::from_utf8(&text).ok().and_then(|text| text.parse().ok())
        {
            return Self::Integer(integer);
        }
        Self::Text(text)
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Text::from(text).into()
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Integer(index as i64)
    }
}

impl Key {
    pub fn text(&self) -> Text {
        match self {
            Self::Integer(integer) => itoa::Buffer::new().format(*integer).into(),
            Self::Text(text) => text.clone(),
        }
    }
}

/// A handle to an array. A clone refers to the same elements.
#[derive(Clone, Default)]
pub struct Array(Rc<RefCell<IndexMap<Key, Value, FixedState>>>);

impl Array {
    pub fn len(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.0.borrow().contains_key(key)
    }

    pub fn get(&self, key: &Key) -> Option<Value> {
        self.0.borrow().get(key).cloned()
    }

    /// Calls `action` with an element, which is created if need be.
    pub fn with_element<T>(&self, key: &Key, action: impl FnOnce(&mut Value) -> T) -> T {
        let mut elements = self.0.borrow_mut();
        if let Key::Integer(_) = key {
            return action(elements.entry(key.clone()).or_default());
        }
        match elements.get_mut(key) {
            Some(value) => action(value),
            // Copy the key's bytes, since a key that shared a record's buffer would keep the whole record in memory.
            None => action(elements.entry(Key::Text(key.text()[..].into())).or_default()),
        }
    }

    pub fn insert(&self, key: impl Into<Key>, value: Value) {
        self.0.borrow_mut().insert(key.into(), value);
    }

    pub fn remove(&self, key: &Key) {
        self.0.borrow_mut().swap_remove(key);
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }

    pub fn entries(&self) -> Vec<(Key, Value)> {
        self.0.borrow().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Returns the keys in the order of `for (key in array)`, which POSIX leaves open. All-integer keys ascend, as
    /// scripts for gawk expect. Other keys come as they do from a small array of mawk, which is Debian's `awk`.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys: Vec<Key> = self.0.borrow().keys().rev().cloned().collect();
        let has_only_integers = keys.iter().all(|key| matches!(key, Key::Integer(_)));
        keys.sort_by_cached_key(|key| match key {
            Key::Integer(integer) if has_only_integers => *integer,
            _ => i64::from(fnv_hash(&key.text()) % 64),
        });
        keys
    }
}

fn fnv_hash(bytes: &[u8]) -> u32 {
    bytes.iter().fold(2_166_136_261, |hash: u32, &byte| hash.wrapping_mul(16_777_619) ^ u32::from(byte))
}
