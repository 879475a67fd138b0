//! Variables, and the scopes in which they are looked up.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::error::Location;

/// Where a value came from. An assignment cannot replace a value of a later origin in this list.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Origin {
    Default,
    Environment,
    File,
    EnvironmentOverride,
    CommandLine,
    Override,
    Automatic,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Environment => "environment",
            Self::File => "file",
            Self::EnvironmentOverride => "environment override",
            Self::CommandLine => "command line",
            Self::Override => "override",
            Self::Automatic => "automatic",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Variable {
    pub value: Rc<str>,
    pub origin: Origin,
    /// Whether the value is expanded at each use.
    pub is_recursive: bool,
    /// Whether the value is appended to the outer scopes' value, as after a target-specific `+=`.
    pub appends: bool,
    /// Whether the variable is hidden from the targets that would inherit it.
    pub is_private: bool,
    /// Whether the variable is exported, if `export` or `unexport` has said so.
    pub export: Option<bool>,
    pub location: Option<Location>,
}

impl Variable {
    pub fn simple(value: &str, origin: Origin) -> Self {
        let value = value.into();
        Self { value, origin, is_recursive: false, appends: false, is_private: false, export: None, location: None }
    }

    pub fn recursive(value: &str, origin: Origin) -> Self {
        Self { is_recursive: true, ..Self::simple(value, origin) }
    }
}

pub type Scope = BTreeMap<String, Variable>;

#[derive(Default)]
pub struct Variables {
    pub global: Scope,
    /// The scopes of the targets being made and of the functions being called, with the innermost last.
    pub scopes: Vec<Scope>,
    /// While a target is being made, how many of `scopes` it inherits from the targets that depend on it.
    pub inherited: Option<usize>,
    pub export_all: bool,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.definitions(name).next()
    }

    /// Each visible definition of the name, from the innermost outwards.
    pub fn definitions(&self, name: &str) -> impl Iterator<Item = &Variable> {
        let inherited = self.inherited.unwrap_or(0);
        let local = self.scopes.iter().enumerate().rev().filter_map(move |(depth, scope)| {
            scope.get(name).filter(|variable| !variable.is_private || depth >= inherited)
        });
        let global = self.global.get(name).filter(|variable| !variable.is_private || self.inherited.is_none());
        local.chain(global)
    }

    /// Sets a global variable, whatever its earlier origin.
    pub fn set(&mut self, name: &str, variable: Variable) {
        self.global.insert(name.to_owned(), variable);
    }

    pub fn set_export(&mut self, name: &str, export: bool) {
        let variable = self.global.entry(name.to_owned()).or_insert_with(|| Variable::simple("", Origin::File));
        variable.export = Some(export);
    }

    /// The names of the variables that recipes get in their environment.
    pub fn exported_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.scopes.iter().chain([&self.global]).flat_map(Scope::keys).collect();
        names.sort();
        names.dedup();
        names.into_iter().filter(|name| self.is_exported(name)).cloned().collect()
    }

    fn is_exported(&self, name: &str) -> bool {
        if let Some(export) = self.definitions(name).find_map(|variable| variable.export) {
            return export;
        }
        let suits_the_shell = name != "SHELL"
            && !name.starts_with(|first: char| first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match self.get(name).map(|variable| variable.origin) {
            None | Some(Origin::Default | Origin::Automatic) => false,
            Some(Origin::CommandLine) => suits_the_shell,
            Some(_) => suits_the_shell && self.export_all,
        }
    }
}
