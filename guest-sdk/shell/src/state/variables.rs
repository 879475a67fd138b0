//! Variables and their scopes. What an assignment means is in `assign`.

use std::collections::BTreeMap;

use bstr::BString;
use rustc_hash::FxHashMap;

use super::associative::Associative;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Attributes: u8 {
        const INTEGER = 1;
        const REFERENCE = 1 << 1;
        const READONLY = 1 << 2;
        const TRACED = 1 << 3;
        const EXPORTED = 1 << 4;
        const LOWERCASE = 1 << 5;
        const UPPERCASE = 1 << 6;
        /// The shell computes the variable's value whenever the variable is read.
        const COMPUTED = 1 << 7;
    }
}

/// The letter of each attribute, in the order in which `declare -p` prints them.
pub const ATTRIBUTE_LETTERS: [(u8, Attributes); 7] = [
    (b'i', Attributes::INTEGER),
    (b'n', Attributes::REFERENCE),
    (b'r', Attributes::READONLY),
    (b't', Attributes::TRACED),
    (b'x', Attributes::EXPORTED),
    (b'l', Attributes::LOWERCASE),
    (b'u', Attributes::UPPERCASE),
];

#[derive(Clone, Default)]
pub struct Variable {
    pub value: Value,
    /// Whether the variable has a value. A variable that is only declared has just a kind and attributes.
    pub is_set: bool,
    pub attributes: Attributes,
}

#[derive(Clone)]
pub enum Value {
    Scalar(BString),
    Indexed(BTreeMap<i64, BString>),
    Associative(Associative),
}

pub enum Key {
    Index(i64),
    Name(BString),
}

impl Default for Value {
    fn default() -> Self {
        Self::Scalar(BString::default())
    }
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = impl Into<BString>>) -> Self {
        Self::Indexed((0..).zip(items.into_iter().map(Into::into)).collect())
    }
}

impl Variable {
    pub fn new(value: Value, attributes: Attributes) -> Self {
        Self { value, is_set: true, attributes }
    }

    pub fn has(&self, attribute: Attributes) -> bool {
        self.attributes.contains(attribute)
    }

    pub fn is_array(&self) -> bool {
        !matches!(self.value, Value::Scalar(_))
    }

    pub fn is_associative(&self) -> bool {
        matches!(self.value, Value::Associative(_))
    }

    /// Returns the value of `$name`, which for an array is the element 0.
    pub fn scalar(&self) -> Option<&BString> {
        self.element(&Key::Index(0))
    }

    pub fn element(&self, key: &Key) -> Option<&BString> {
        match (&self.value, key) {
            (Value::Scalar(text), Key::Index(0)) => self.is_set.then_some(text),
            (Value::Indexed(items), Key::Index(index)) => items.get(index),
            (Value::Associative(entries), Key::Name(name)) => entries.get(name),
            (Value::Associative(entries), Key::Index(index)) => entries.get(&index.to_string().into()),
            _ => None,
        }
    }

    /// Returns an element for writing, and adds it if it is missing. Without a key, a scalar stays a scalar.
    pub fn slot(&mut self, key: Option<Key>) -> &mut BString {
        if key.is_some() {
            self.make_array();
        }
        self.is_set = true;
        match (&mut self.value, key) {
            (Value::Scalar(text), _) => text,
            (Value::Indexed(items), Some(Key::Index(index))) => items.entry(index).or_default(),
            (Value::Indexed(items), _) => items.entry(0).or_default(),
            (Value::Associative(entries), Some(Key::Name(name))) => entries.slot(name),
            (Value::Associative(entries), _) => entries.slot("0".into()),
        }
    }

    /// Turns a scalar into an indexed array, with the old value as the element 0.
    pub fn make_array(&mut self) {
        if !self.is_array() {
            self.value = Value::list(self.scalar().cloned());
        }
    }

    pub fn make_associative(&mut self) {
        if !self.is_array() {
            let mut entries = Associative::default();
            if let Some(text) = self.scalar() {
                entries.slot("0".into()).clone_from(text);
            }
            self.value = Value::Associative(entries);
        }
    }

    pub fn count(&self) -> usize {
        match &self.value {
            Value::Scalar(_) => self.is_set.into(),
            Value::Indexed(items) => items.len(),
            Value::Associative(entries) => entries.len(),
        }
    }

    /// Returns one more than the highest index.
    pub fn end(&self) -> i64 {
        match &self.value {
            Value::Indexed(items) => items.last_key_value().map_or(0, |(index, _)| index.saturating_add(1)),
            _ => self.count() as i64,
        }
    }

    pub fn values(&self) -> Vec<BString> {
        match &self.value {
            Value::Scalar(_) => self.scalar().into_iter().cloned().collect(),
            Value::Indexed(items) => items.values().cloned().collect(),
            Value::Associative(entries) => entries.entries().into_iter().map(|(_, value)| value.clone()).collect(),
        }
    }

    pub fn keys(&self) -> Vec<BString> {
        match &self.value {
            Value::Scalar(_) => self.scalar().map(|_| "0".into()).into_iter().collect(),
            Value::Indexed(items) => items.keys().map(|index| index.to_string().into()).collect(),
            Value::Associative(entries) => entries.entries().into_iter().map(|(key, _)| key.clone()).collect(),
        }
    }

    /// Returns the letters of the variable's kind and attributes, as `declare` takes them.
    pub fn letters(&self) -> Vec<u8> {
        let kind = self.is_array().then_some(if self.is_associative() { b'A' } else { b'a' });
        let attributes = ATTRIBUTE_LETTERS.iter().filter(|(_, attribute)| self.has(*attribute));
        kind.into_iter().chain(attributes.map(|(letter, _)| *letter)).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ScopeKind {
    Global,
    Function,
    /// The scope of the assignments before a command, as in `IFS=, read a b`.
    Command,
}

type Table = FxHashMap<String, Variable>;

/// The stack of scopes. A name is looked up from the innermost outwards, so a function sees its callers' variables.
pub struct Variables {
    scopes: Vec<(ScopeKind, Table)>,
}

impl Default for Variables {
    fn default() -> Self {
        Self { scopes: vec![(ScopeKind::Global, Table::with_capacity_and_hasher(56, Default::default()))] }
    }
}

impl Variables {
    pub fn enter(&mut self, kind: ScopeKind) {
        self.scopes.push((kind, Table::default()));
    }

    pub fn leave(&mut self) {
        self.scopes.pop();
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.scopes.iter().rev().find_map(|(_, table)| table.get(name))
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Variable> {
        self.scopes.iter_mut().rev().find_map(|(_, table)| table.get_mut(name))
    }

    /// Returns a variable's value without following references, for the shell's own settings such as `IFS`.
    pub fn text(&self, name: &str) -> Option<&BString> {
        self.get(name)?.scalar()
    }

    /// Returns the variable with this name, after declaring it as a global variable if there is none.
    pub fn get_or_declare(&mut self, name: &str) -> &mut Variable {
        match self.scopes.iter().rposition(|(_, table)| table.contains_key(name)) {
            Some(depth) => self.scopes[depth].1.get_mut(name).expect("it was just found"),
            None => self.scopes[0].1.entry(name.into()).or_default(),
        }
    }

    fn innermost(&self, kind: ScopeKind) -> Option<usize> {
        self.scopes.iter().rposition(|(other, _)| *other == kind)
    }

    pub fn is_in_function(&self) -> bool {
        self.innermost(ScopeKind::Function).is_some()
    }

    pub fn is_local(&self, name: &str) -> bool {
        self.innermost(ScopeKind::Function).is_some_and(|depth| self.scopes[depth].1.contains_key(name))
    }

    /// Returns whether an assignment before a command, as in `name=value function`, gave the variable its value.
    pub fn is_of_command(&self, name: &str) -> bool {
        self.scopes
            .iter()
            .rfind(|(_, table)| table.contains_key(name))
            .is_some_and(|(kind, _)| *kind == ScopeKind::Command)
    }

    /// Puts a variable in the innermost scope of a kind, in place of any that is there.
    pub fn insert(&mut self, kind: ScopeKind, name: &str, variable: Variable) {
        let depth = self.innermost(kind).unwrap_or(0);
        self.scopes[depth].1.insert(name.into(), variable);
    }

    /// Takes the variables of this name out of all scopes but the global one, until they are given to `unhide`.
    pub fn hide(&mut self, name: &str) -> Vec<Option<Variable>> {
        self.scopes[1..].iter_mut().map(|(_, table)| table.remove(name)).collect()
    }

    pub fn unhide(&mut self, name: &str, hidden: Vec<Option<Variable>>) {
        for ((_, table), variable) in self.scopes[1..].iter_mut().zip(hidden) {
            table.extend(variable.map(|variable| (name.into(), variable)));
        }
    }

    /// Unsets a variable. A local of the current function stays local. Any other uncovers the variable that it hid.
    pub fn remove(&mut self, name: &str) {
        let Some(depth) = self.scopes.iter().rposition(|(_, table)| table.contains_key(name)) else { return };
        if self.innermost(ScopeKind::Function) == Some(depth) {
            self.scopes[depth].1.insert(name.into(), Variable::default());
        } else {
            self.scopes[depth].1.remove(name);
        }
    }

    /// Returns all variables that are not hidden by an inner scope, by name.
    pub fn visible(&self) -> BTreeMap<&str, &Variable> {
        let all = self.scopes.iter().flat_map(|(_, table)| table);
        all.map(|(name, variable)| (name.as_str(), variable)).collect()
    }

    /// Returns the variables of the global scope, hidden or not.
    pub fn globals(&self) -> BTreeMap<&str, &Variable> {
        let mut globals = BTreeMap::new();
        for (name, variable) in &self.scopes[0].1 {
            globals.insert(name.as_str(), variable);
        }
        globals
    }

    /// Returns the variables that programs are given. An unexported variable does not hide an exported variable.
    pub fn exported(&self) -> BTreeMap<&str, &BString> {
        let all = self.scopes.iter().flat_map(|(_, table)| table);
        let exported = all.filter(|(_, variable)| variable.has(Attributes::EXPORTED) && !variable.is_array());
        exported.filter_map(|(name, variable)| Some((name.as_str(), variable.scalar()?))).collect()
    }
}
