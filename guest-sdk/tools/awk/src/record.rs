//! `$0` and its fields. The fields are split from `$0`, and `$0` is rebuilt from the fields, only on demand.

use std::ops::Range;

use crate::split::Splitter;
use crate::text::Text;
use crate::value::Value;

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Unsplit,
    /// `places` says where in `text` the fields are.
    Split,
    /// A field has been assigned to. The fields are in `values`, and `text` is out of date.
    Edited,
    /// The fields are in `values`, and `text` has been made from them.
    Joined,
}

#[derive(Default)]
pub struct Record {
    state: State,
    text: Text,
    /// Whether `$0` was assigned a string, in which case `$0` is never compared as a number.
    pub is_string: bool,
    places: Vec<Range<usize>>,
    values: Vec<Value>,
    splitter: Splitter,
    ignores_case: bool,
}

impl Record {
    pub fn set_text(&mut self, bytes: &[u8]) {
        self.values.clear();
        self.text.replace(bytes);
        self.state = State::Unsplit;
        self.is_string = false;
    }

    /// Sets how later records are split. The current record is split first, so that it keeps its fields.
    pub fn set_splitter(&mut self, splitter: Splitter, ignores_case: bool) {
        self.split();
        (self.splitter, self.ignores_case) = (splitter, ignores_case);
    }

    /// Returns `$0`, rebuilt if a field has changed. The arguments are the values of `OFS` and `CONVFMT`.
    pub fn text(&mut self, separator: &[u8], number_format: &[u8]) -> &Text {
        if self.state == State::Edited {
            let mut joined = Vec::with_capacity(self.text.len() + 16);
            for (index, value) in self.values.iter().enumerate() {
                if index > 0 {
                    joined.extend_from_slice(separator);
                }
                value.write(&mut joined, number_format);
            }
            self.text = joined.into();
            self.state = State::Joined;
        }
        &self.text
    }

    pub fn field_count(&mut self) -> usize {
        self.split();
        if self.state == State::Split { self.places.len() } else { self.values.len() }
    }

    /// Returns a field by its number, counting from 1. A field beyond the last is empty.
    pub fn field(&mut self, number: usize) -> Value {
        if number > self.field_count() {
            Value::Input(Text::default())
        } else if self.state == State::Split {
            Value::Input(self.splitter.field(&self.text, self.places[number - 1].clone()))
        } else {
            self.values[number - 1].clone()
        }
    }

    pub fn set_field(&mut self, number: usize, value: Value) {
        let count = self.field_count().max(number);
        self.set_field_count(count);
        self.values[number - 1] = value;
    }

    pub fn set_field_count(&mut self, count: usize) {
        self.split();
        if self.state == State::Split {
            let fields = self.places.iter().map(|place| self.splitter.field(&self.text, place.clone()));
            self.values.extend(fields.map(Value::Input));
        }
        self.values.resize(count, Value::Input(Text::default()));
        self.state = State::Edited;
    }

    fn split(&mut self) {
        if self.state == State::Unsplit {
            self.places.clear();
            self.splitter.split(&self.text, self.ignores_case, &mut self.places);
            self.state = State::Split;
        }
    }
}
