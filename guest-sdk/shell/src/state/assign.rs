//! Setting and unsetting variables.

use bstr::{BString, ByteSlice};

use super::{Attributes, Key, Options, Shell, Value, Variable};
use crate::case;
use crate::stop::{Flow, failure};

/// An expanded item of `name=(…)`.
pub struct Element {
    pub subscript: Option<BString>,
    pub appends: bool,
    pub value: BString,
}

impl Element {
    pub fn next(value: BString) -> Self {
        Self { subscript: None, appends: false, value }
    }
}

impl Shell {
    pub fn set(&mut self, name: &str, value: impl Into<BString>) -> Flow<()> {
        self.assign(name, None, value.into(), false)
    }

    /// Sets the `name` or `name[subscript]` that an argument gives.
    pub fn set_reference(&mut self, reference: &[u8], value: impl Into<BString>) -> Flow<()> {
        let (name, subscript) = self.parse_reference(reference)?;
        self.assign(name, subscript.as_ref().map(|text| text.as_slice()), value.into(), false)
    }

    pub fn set_list(&mut self, name: &str, values: impl IntoIterator<Item = BString>) -> Flow<()> {
        self.assign_array(name, values.into_iter().map(Element::next).collect(), false)
    }

    /// Performs `name[subscript]=value`, or `+=` if `appends` is set.
    pub fn assign(&mut self, name: &str, subscript: Option<&[u8]>, value: BString, appends: bool) -> Flow<()> {
        let (name, referred) = self.follow(name)?;
        if let (Some(_), Some(referred)) = (subscript, &referred) {
            return Err(failure(format!("`{name}[{referred}]': not a valid identifier")));
        }
        let key = match subscript.or(referred.as_ref().map(|text| text.as_slice())) {
            Some(subscript) => Some(self.assigned_key(&name, subscript)?),
            None => None,
        };
        self.store(&name, key, value, appends)
    }

    fn assigned_key(&mut self, name: &str, subscript: &[u8]) -> Flow<Key> {
        let key = self.key(name, subscript)?;
        key.ok_or_else(|| failure(format!("{name}[{}]: bad array subscript", subscript.as_bstr())))
    }

    pub fn check_writable(&self, name: &str) -> Flow<()> {
        match self.variables.get(name) {
            Some(variable) if variable.has(Attributes::READONLY) => Err(failure(format!("{name}: readonly variable"))),
            _ => Ok(()),
        }
    }

    /// Applies the variable's attributes to the value, and stores the result. No reference is followed.
    pub fn store(&mut self, name: &str, key: Option<Key>, mut value: BString, mut appends: bool) -> Flow<()> {
        self.check_writable(name)?;
        let variable = self.variables.get(name);
        let attributes = variable.map_or(Attributes::empty(), |variable| variable.attributes);
        if attributes.contains(Attributes::INTEGER) {
            let earlier = variable.and_then(|variable| variable.element(key.as_ref().unwrap_or(&Key::Index(0))));
            let earlier = match earlier {
                Some(earlier) if appends => earlier.clone(),
                _ => BString::default(),
            };
            value = self.evaluate(&earlier)?.wrapping_add(self.evaluate(&value)?).to_string().into();
            appends = false;
        } else if attributes.contains(Attributes::LOWERCASE) {
            value = case::lower(&value);
        } else if attributes.contains(Attributes::UPPERCASE) {
            value = case::upper(&value);
        }
        self.notice_assignment(name, &value);
        let variable = self.variables.get_or_declare(name);
        if self.options.contains(Options::ALLEXPORT) {
            variable.attributes.insert(Attributes::EXPORTED);
        }
        let slot = variable.slot(key);
        if appends {
            slot.extend_from_slice(&value);
        } else {
            *slot = value;
        }
        Ok(())
    }

    /// Performs `name=(…)`, or `+=` if `appends` is set.
    pub fn assign_array(&mut self, name: &str, elements: Vec<Element>, appends: bool) -> Flow<()> {
        let (name, None) = self.follow(name)? else {
            return Err(failure(format!("{name}: cannot assign list to array member")));
        };
        self.check_writable(&name)?;
        let variable = self.variables.get_or_declare(&name);
        let is_associative = variable.is_associative();
        if !appends {
            variable.value = if is_associative { Value::Associative(Default::default()) } else { Value::list([""; 0]) };
        }
        variable.make_array();
        variable.attributes.remove(Attributes::REFERENCE);
        variable.is_set = true;
        let mut next_index = variable.end();
        if is_associative && elements.first().is_some_and(|first| first.subscript.is_none()) {
            return self.assign_pairs(&name, elements);
        }
        for Element { subscript, appends, value } in elements {
            let key = match subscript {
                Some(subscript) => self.assigned_key(&name, &subscript)?,
                None if is_associative => {
                    self.report(format!("{name}: {value}: must use subscript when assigning associative array"));
                    continue;
                }
                None => Key::Index(next_index),
            };
            if let Key::Index(index) = key {
                next_index = index.wrapping_add(1);
            }
            self.store(&name, Some(key), value, appends)?;
        }
        Ok(())
    }

    /// Performs `name=(key value key value)` on an associative array.
    fn assign_pairs(&mut self, name: &str, elements: Vec<Element>) -> Flow<()> {
        let mut texts = elements.into_iter().map(|element| element.value);
        while let Some(key) = texts.next() {
            let key = self.assigned_key(name, &key)?;
            self.store(name, Some(key), texts.next().unwrap_or_default(), false)?;
        }
        Ok(())
    }

    /// Removes a variable, or one of its elements. No reference is followed.
    pub fn unset(&mut self, name: &str, subscript: Option<&[u8]>) -> Flow<()> {
        let Some(variable) = self.variables.get(name) else { return Ok(()) };
        if variable.has(Attributes::READONLY) {
            return Err(failure(format!("{name}: cannot unset: readonly variable")));
        }
        let key = match subscript {
            None => None,
            Some(b"@" | b"*") if !variable.is_associative() => return self.set_list(name, []),
            Some(subscript) => Some(self.assigned_key(name, subscript)?),
        };
        match (self.variables.get_mut(name), key) {
            (Some(Variable { value: Value::Indexed(items), .. }), Some(Key::Index(index))) => {
                drop(items.remove(&index))
            }
            (Some(Variable { value: Value::Associative(entries), .. }), Some(Key::Name(key))) => entries.remove(&key),
            (_, None | Some(Key::Index(0))) => self.variables.remove(name),
            _ => return Err(failure(format!("{name}: not an array variable"))),
        }
        Ok(())
    }
}
