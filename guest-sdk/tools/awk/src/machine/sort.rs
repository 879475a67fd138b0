//! gawk's orders of elements, for `asort`, `asorti` and `PROCINFO["sorted_in"]`.

use std::cmp::Ordering;

use super::Machine;
use crate::array::{Array, Key};
use crate::ast::{Expression, Function};
use crate::error::{Result, fatal};
use crate::number;
use crate::special::PROCINFO;
use crate::text::Text;
use crate::value::{Place, Value};

type Entry = (Key, Value);

/// The values that a predefined order compares, in order of priority.
struct SortKey {
    /// The rank of the element's type: numbers come before strings, and strings before arrays.
    rank: u8,
    number: f64,
    text: Text,
    index: Text,
}

impl<'a> Machine<'a> {
    pub(super) fn keys_in_order(&mut self, array: &Array) -> Result<Vec<Key>> {
        let order = self.array_at(&Place::Variable(PROCINFO))?.get(&"sorted_in".into());
        match &*self.text_of(order.unwrap_or_default()).shown() {
            "" | "@unsorted" => Ok(array.keys()),
            order => Ok(self.sorted(array, order)?.into_iter().map(|(key, _)| key).collect()),
        }
    }

    pub(super) fn asort(&mut self, arguments: &'a [Expression], takes_keys: bool) -> Result<usize> {
        let source = self.array_argument(&arguments[0])?;
        let destination = self.array_argument(arguments.get(1).unwrap_or(&arguments[0]))?;
        let mut order = arguments.get(2).map(|order| self.text(order)).transpose()?.unwrap_or_default();
        if order.is_empty() {
            order = if takes_keys { "@ind_str_asc" } else { "@val_type_asc" }.into();
        }
        let entries = self.sorted(&source, &order.shown())?;
        destination.clear();
        for (index, (key, value)) in entries.into_iter().enumerate() {
            destination.insert(index + 1, if takes_keys { Value::String(key.text()) } else { value });
        }
        Ok(destination.len())
    }

    /// Returns the entries sorted by `order`, a predefined name such as `@val_num_desc` or a function's name.
    fn sorted(&mut self, array: &Array, order: &str) -> Result<Vec<Entry>> {
        if let Some(function) = self.program.functions.iter().find(|function| function.name == order) {
            return self.merge_sort(array.entries(), function);
        }
        let unknown = || fatal(format!("sort comparison function `{order}' is not defined"));
        let Some((kind, direction @ ("asc" | "desc"))) = order.rsplit_once('_') else { return Err(unknown()) };
        let mut entries = Vec::new();
        for entry in array.entries() {
            entries.push((self.sort_key(&entry, kind).ok_or_else(unknown)?, entry));
        }
        entries.sort_unstable_by(|(left, _), (right, _)| left.compare(right));
        if direction == "desc" {
            entries.reverse();
        }
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }

    fn sort_key(&self, (key, value): &Entry, kind: &str) -> Option<SortKey> {
        let index = key.text();
        let text = || self.text_of(value.clone());
        let (rank, number, text) = match (kind, value.numeric()) {
            ("@ind_str", _) => (0, 0.0, index.clone()),
            ("@ind_num", _) => (0, number::leading(&index), index.clone()),
            ("@val_num" | "@val_str" | "@val_type", _) if matches!(value, Value::Array(_)) => (2, 0.0, text()),
            ("@val_num", _) => (0, value.number(), text()),
            ("@val_type", Some(number)) => (0, number, Text::default()),
            ("@val_str" | "@val_type", _) => (1, 0.0, text()),
            _ => return None,
        };
        Some(SortKey { rank, number, text: self.folded(text), index })
    }

    /// Sorts by a user's function. Rust's own sorts do not allow a comparison to fail or to contradict itself.
    fn merge_sort(&mut self, mut entries: Vec<Entry>, function: &'a Function) -> Result<Vec<Entry>> {
        if entries.len() < 2 {
            return Ok(entries);
        }
        let second_half = entries.split_off(entries.len() / 2);
        let mut left = self.merge_sort(entries, function)?.into_iter().peekable();
        let mut right = self.merge_sort(second_half, function)?.into_iter().peekable();
        let mut merged = Vec::new();
        while let (Some(first), Some(second)) = (left.peek(), right.peek()) {
            let frame = self.variables.len();
            for (key, value) in [first, second] {
                self.variables.extend([Value::String(key.text()), value.clone()]);
            }
            let is_in_order = self.run_function(function, frame)?.number() <= 0.0;
            merged.extend(if is_in_order { left.next() } else { right.next() });
        }
        merged.extend(left.chain(right));
        Ok(merged)
    }
}

impl SortKey {
    fn compare(&self, other: &Self) -> Ordering {
        let by_number = self.rank.cmp(&other.rank).then(self.number.total_cmp(&other.number));
        by_number.then_with(|| self.text.cmp(&other.text)).then_with(|| self.index.cmp(&other.index))
    }
}
