//! Reading and writing variables, elements and fields.

use std::mem;
use std::rc::Rc;

use super::Machine;
use crate::array::{Array, Key};
use crate::ast::{Expression, Target};
use crate::error::{Result, Stop, fatal};
use crate::text::Text;
use crate::value::{Place, Value};
use crate::{number, special};

/// The limit on the number of fields. Assigning to a field beyond it is surely a mistake, and would exhaust memory.
const MOST_FIELDS: usize = 10_000_000;

impl<'a> Machine<'a> {
    /// Resolves a target to a place, by evaluating its subscripts or its field number.
    #[inline]
    pub(super) fn place(&mut self, target: &'a Target) -> Result<Place> {
        Ok(match target {
            Target::Global(index) => Place::Variable(*index),
            Target::Local(index) => Place::Variable(self.frame + index),
            Target::Element(array, subscripts) => {
                let key = self.key(subscripts)?;
                Place::Element(self.array(array)?, key)
            }
            Target::Field(number) => Place::Field(self.field_number(number)?),
            Target::FieldCount => Place::FieldCount,
        })
    }

    pub(super) fn field_number(&mut self, expression: &'a Expression) -> Result<usize> {
        let number = self.number(expression)?;
        if number <= -1.0 {
            Err(fatal(format!("attempt to access field {}", number as i64)))
        } else {
            Ok(number as usize)
        }
    }

    pub(super) fn key(&mut self, subscripts: &'a [Expression]) -> Result<Key> {
        if let [subscript] = subscripts {
            let value = self.evaluate(subscript)?;
            if let Value::Number(number) = value
                && let Some(integer) = number::as_integer(number)
            {
                return Ok(Key::Integer(integer));
            }
            return Ok(self.text_of(value).into());
        }
        let mut joined = Vec::with_capacity(24);
        for (index, subscript) in subscripts.iter().enumerate() {
            if index > 0 {
                self.variables[special::SUBSEP].write(&mut joined, &self.settings.conversion_format);
            }
            self.evaluate(subscript)?.write(&mut joined, &self.settings.conversion_format);
        }
        Ok(Text::from(joined).into())
    }

    /// The value at a place, which may be an array.
    pub(super) fn load(&mut self, place: &Place) -> Value {
        let value = match place {
            Place::Variable(index) => self.variables[*index].clone(),
            Place::Element(array, key) => array.with_element(key, |value| value.clone()),
            Place::Field(number) => self.field(*number),
            Place::FieldCount => self.record.field_count().into(),
        };
        match value {
            Value::Untyped(argument) => match self.load(&argument) {
                array @ Value::Array(_) => array,
                _ => Value::Unset,
            },
            value => value,
        }
    }

    pub(super) fn load_scalar(&mut self, place: &Place) -> Result<Value> {
        match self.load(place) {
            Value::Array(_) => Err(self.array_as_scalar(place)),
            value => Ok(value),
        }
    }

    pub(super) fn field(&mut self, number: usize) -> Value {
        match number {
            0 if self.record.is_string => Value::String(self.record_text()),
            0 => Value::Input(self.record_text()),
            _ => self.record.field(number),
        }
    }

    pub(super) fn record_text(&mut self) -> Text {
        self.record.text(&self.settings.field_separator, &self.settings.conversion_format).clone()
    }

    pub(super) fn store(&mut self, place: &Place, value: Value) -> Result<()> {
        let put = |slot: &mut Value, value| {
            let is_scalar = !matches!(slot, Value::Array(_));
            if is_scalar {
                *slot = value;
            }
            is_scalar
        };
        let is_stored = match *place {
            Place::Variable(index) => put(&mut self.variables[index], value),
            Place::Element(ref array, ref key) => array.with_element(key, |slot| put(slot, value)),
            _ => return self.store_in_record(place, value),
        };
        match *place {
            _ if !is_stored => Err(self.array_as_scalar(place)),
            Place::Variable(index) if index < special::NAMES.len() => self.apply_special(index),
            _ => Ok(()),
        }
    }

    fn store_in_record(&mut self, place: &Place, value: Value) -> Result<()> {
        match *place {
            Place::Field(0) => {
                let is_string = matches!(value, Value::String(_));
                self.record.set_text(&self.text_of(value));
                self.record.is_string = is_string;
            }
            Place::Field(number @ ..MOST_FIELDS) => self.record.set_field(number, value),
            Place::FieldCount if (0.0..MOST_FIELDS as f64).contains(&value.number()) => {
                self.record.set_field_count(value.number() as usize);
            }
            _ => return Err(fatal("the number of fields is out of range")),
        }
        Ok(())
    }

    /// Applies `change` to a target's number, and returns the old number and the new number.
    #[inline]
    pub(super) fn update(&mut self, target: &'a Target, change: impl Fn(f64) -> f64) -> Result<(f64, f64)> {
        let change_number = |slot: &mut Value| match slot {
            Value::Number(number) => Some((mem::replace(number, change(*number)), *number)),
            _ => None,
        };
        let changed = match *target {
            Target::Global(index) if index >= special::NAMES.len() => change_number(&mut self.variables[index]),
            Target::Local(index) => change_number(&mut self.variables[self.frame + index]),
            _ => None,
        };
        if let Some(numbers) = changed {
            return Ok(numbers);
        }
        let place = self.place(target)?;
        if let Place::Element(array, key) = &place
            && let Some(numbers) = array.with_element(key, change_number)
        {
            return Ok(numbers);
        }
        let old = self.load_scalar(&place)?.number();
        self.store(&place, Value::Number(change(old)))?;
        Ok((old, change(old)))
    }

    pub(super) fn array(&mut self, target: &'a Target) -> Result<Array> {
        let place = self.place(target)?;
        self.array_at(&place)
    }

    /// Returns the array at a place. An unset variable or element becomes an empty array.
    pub(super) fn array_at(&mut self, place: &Place) -> Result<Array> {
        let make_array = |slot: &mut Value| {
            if let Value::Unset = slot {
                *slot = Value::Array(Array::default());
            }
            slot.clone()
        };
        let value = match place {
            Place::Variable(index) => make_array(&mut self.variables[*index]),
            Place::Element(array, key) => array.with_element(key, make_array),
            _ => Value::Unset,
        };
        match value {
            Value::Array(array) => Ok(array),
            Value::Untyped(argument) => self.array_at(&argument),
            _ => Err(fatal(format!("attempt to use scalar `{}' as an array", self.name_of(place)))),
        }
    }

    /// Evaluates a function's argument, which may be an array, or an unset variable that the function makes an array.
    pub(super) fn argument(&mut self, expression: &'a Expression) -> Result<Value> {
        let Expression::Read(target) = expression else { return self.evaluate(expression) };
        let place = self.place(target)?;
        Ok(match self.load(&place) {
            Value::Unset => Value::Untyped(Rc::new(place)),
            value => value,
        })
    }

    /// Evaluates an argument that must be an array.
    pub(super) fn array_argument(&mut self, expression: &'a Expression) -> Result<Array> {
        match expression {
            Expression::Read(target) => self.array(target),
            _ => Err(fatal("an argument of a built-in function is not an array")),
        }
    }

    fn array_as_scalar(&self, place: &Place) -> Stop {
        fatal(format!("attempt to use array `{}' in a scalar context", self.name_of(place)))
    }

    fn name_of(&self, place: &Place) -> String {
        match place {
            Place::Variable(index) => {
                let parameter = || self.function?.parameters.get(index.checked_sub(self.frame)?);
                self.program.globals.get(*index).or_else(parameter).cloned().unwrap_or_default()
            }
            Place::Element(_, key) => format!("[\"{}\"]", key.text().shown()),
            Place::Field(number) => format!("${number}"),
            Place::FieldCount => "NF".into(),
        }
    }
}
