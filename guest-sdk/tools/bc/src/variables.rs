//! Variables, arrays and settings. Scope is dynamic: a function sees the locals of its callers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::code::{Name, Place};
use crate::number::Number;

pub type Array = Rc<RefCell<BTreeMap<u32, Number>>>;

/// A name with the variable or array that it stands for.
pub enum Binding {
    Variable(Name, Number),
    Array(Name, Array),
}

#[derive(Default)]
pub struct Variables {
    numbers: BTreeMap<Name, Number>,
    arrays: BTreeMap<Name, Array>,
    pub scale: u32,
    pub input_base: u32,
    pub output_base: u32,
    pub last: Number,
}

impl Variables {
    pub fn new() -> Self {
        Self { input_base: 10, output_base: 10, ..Self::default() }
    }

    pub fn array(&mut self, name: Name) -> &Array {
        self.arrays.entry(name).or_default()
    }

    /// Binds a name, and returns the earlier binding that is now hidden.
    pub fn bind(&mut self, binding: Binding) -> Binding {
        match binding {
            Binding::Variable(name, value) => {
                Binding::Variable(name, self.numbers.insert(name, value).unwrap_or_default())
            }
            Binding::Array(name, array) => Binding::Array(name, self.arrays.insert(name, array).unwrap_or_default()),
        }
    }

    /// Returns the value at a place. `index` matters only for an array element.
    pub fn load(&mut self, place: Place, index: u32) -> Number {
        match place {
            Place::Variable(name) => self.numbers.get(&name).cloned().unwrap_or_default(),
            Place::Element(name) => self.array(name).borrow().get(&index).cloned().unwrap_or_default(),
            Place::Scale => Number::integer(self.scale),
            Place::InputBase => Number::integer(self.input_base),
            Place::OutputBase => Number::integer(self.output_base),
            Place::Last => self.last.clone(),
        }
    }

    pub fn store(&mut self, place: Place, index: u32, value: Number) {
        match place {
            Place::Variable(name) => drop(self.numbers.insert(name, value)),
            Place::Element(name) => drop(self.array(name).borrow_mut().insert(index, value)),
            Place::Scale => self.scale = clamp_setting("scale", &value, 0, i32::MAX),
            Place::InputBase => self.input_base = clamp_setting("ibase", &value, 2, 36),
            Place::OutputBase => self.output_base = clamp_setting("obase", &value, 2, i32::MAX),
            Place::Last => self.last = value,
        }
    }
}

fn clamp_setting(name: &str, value: &Number, lowest: i32, highest: i32) -> u32 {
    let wanted = value.to_i64();
    let allowed = wanted.clamp(lowest.into(), highest.into());
    if allowed != wanted {
        eprintln!("Runtime warning: {name} too {}, set to {allowed}", if wanted < allowed { "small" } else { "large" });
    }
    allowed as u32
}
