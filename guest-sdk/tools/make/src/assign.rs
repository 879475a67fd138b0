//! Assignments: their syntax, and what each operator does.

use crate::Make;
use crate::error::{Fault, Result};
use crate::options::Flag;
use crate::shell::Trim;
use crate::text;
use crate::variables::{Origin, Scope, Variable};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operator {
    Recursive,
    Simple,
    Append,
    IfUndefined,
    Shell,
}

const OPERATORS: [(&str, Operator); 6] = [
    ("=", Operator::Recursive),
    (":=", Operator::Simple),
    ("::=", Operator::Simple),
    ("+=", Operator::Append),
    ("?=", Operator::IfUndefined),
    ("!=", Operator::Shell),
];

/// Variables that change what GNU make does, and that would have no effect here.
const UNSUPPORTED: [&str; 2] = [".EXTRA_PREREQS", "GPATH"];

#[derive(Debug, Clone)]
pub struct Assignment {
    pub name: String,
    pub operator: Operator,
    pub value: String,
    pub modifiers: Modifiers,
}

#[derive(Debug, Clone, Copy)]
pub struct Modifiers {
    pub origin: Origin,
    pub export: Option<bool>,
    pub is_private: bool,
}

impl Modifiers {
    pub const NONE: Self = Self { origin: Origin::File, export: None, is_private: false };

    /// Takes modifiers such as `override` from a line's start. In `export = 1`, `export` is a name and stays.
    pub fn parse(mut line: &str) -> (Self, &str) {
        let mut modifiers = Self::NONE;
        while Assignment::parse(line).is_none() {
            let (word, rest) = text::first_word(line);
            match word {
                "export" => modifiers.export = Some(true),
                "unexport" => modifiers.export = Some(false),
                "override" => modifiers.origin = Origin::Override,
                "private" => modifiers.is_private = true,
                _ => break,
            }
            line = rest;
        }
        (modifiers, line)
    }
}

impl Assignment {
    /// Reads `NAME = value`, without expanding either side.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim_ascii_start();
        let mut end = 0;
        loop {
            end += text::find_outside_references(&line[end..], b" \t=:+?!")?;
            let rest = line[end..].trim_ascii_start();
            if let Some(&(symbol, operator)) = OPERATORS.iter().find(|(symbol, _)| rest.starts_with(symbol)) {
                let value = rest[symbol.len()..].trim_ascii_start().to_owned();
                return Some(Self { name: line[..end].to_owned(), operator, value, modifiers: Modifiers::NONE });
            }
            if line[end..].starts_with([' ', '\t', ':']) {
                return None;
            }
            end += 1;
        }
    }

    pub fn parse_with_modifiers(line: &str) -> Option<Self> {
        let (modifiers, rest) = Modifiers::parse(line);
        Some(Self { modifiers, ..Self::parse(rest)? })
    }
}

impl Make {
    pub fn assign(&mut self, assignment: &Assignment) -> Result<()> {
        let name = self.variable_name(&assignment.name)?;
        let old = self.variables.get(&name).cloned();
        if let Some(mut variable) = self.evaluate_assignment(assignment, old)? {
            if self.options.has(Flag::EnvironmentOverrides)
                && let Some(old) = self.variables.global.get_mut(&name)
                && old.origin == Origin::Environment
            {
                old.origin = Origin::EnvironmentOverride;
            }
            match self.variables.global.get(&name) {
                Some(old) if old.origin > variable.origin => {}
                old => {
                    variable.export = old.and_then(|old| old.export);
                    self.variables.set(&name, variable);
                }
            }
        }
        if let Some(export) = assignment.modifiers.export {
            self.variables.set_export(&name, export);
        }
        Ok(())
    }

    /// Applies an assignment to a target's variables, and returns the updated scope.
    pub fn assign_in_scope(&mut self, assignment: &Assignment, scope: Scope) -> Result<Scope> {
        self.variables.scopes.push(scope);
        let name = self.variable_name(&assignment.name)?;
        let own = self.variables.scopes.last().and_then(|scope| scope.get(&name)).cloned();
        let is_append = assignment.operator == Operator::Append;
        let old = if is_append { own.clone() } else { self.variables.get(&name).cloned() };
        let result = self.evaluate_assignment(assignment, old);
        let mut scope = self.variables.scopes.pop().unwrap_or_default();
        let Some(mut variable) = result? else { return Ok(scope) };

        if own.as_ref().is_some_and(|own| own.origin > variable.origin) {
            return Ok(scope);
        }
        variable.appends = is_append && own.as_ref().is_none_or(|own| own.appends);
        if let Some(global) = self.variables.global.get(&name)
            && matches!(global.origin, Origin::CommandLine | Origin::EnvironmentOverride)
            && variable.origin != Origin::Override
        {
            variable = global.clone();
        }
        variable.export = assignment.modifiers.export.or(own.and_then(|own| own.export));
        scope.insert(name, variable);
        Ok(scope)
    }

    pub fn variable_name(&mut self, source: &str) -> Result<String> {
        let name = self.expand(source)?.trim_ascii().to_owned();
        if name.is_empty() {
            return Err(self.error(Fault::Syntax("empty variable name")));
        }
        if UNSUPPORTED.contains(&name.as_str()) {
            return Err(self.error(Fault::Unsupported(format!("the variable '{name}'"))));
        }
        Ok(name)
    }

    /// Returns the variable's new state, or `None` if the assignment leaves the variable alone.
    fn evaluate_assignment(&mut self, assignment: &Assignment, old: Option<Variable>) -> Result<Option<Variable>> {
        let Assignment { operator, value, modifiers, .. } = assignment;
        let origin = modifiers.origin;
        let mut variable = match (operator, old) {
            (Operator::IfUndefined, Some(_)) => return Ok(None),
            (Operator::Simple, _) => Variable::simple(&self.expand(value)?, origin),
            (Operator::Shell, _) => {
                let command = self.expand(value)?;
                Variable::recursive(&self.capture(&command, Trim::LastNewline)?, origin)
            }
            (Operator::Append, Some(old)) => {
                let added = if old.is_recursive { value.clone() } else { self.expand(value)? };
                if added.is_empty() {
                    return Ok(None);
                }
                let separator = if old.value.is_empty() { "" } else { " " };
                Variable { value: [&old.value, separator, &added].concat().into(), origin, ..old }
            }
            _ => Variable::recursive(value, origin),
        };
        variable.is_private |= modifiers.is_private;
        variable.location = self.location.clone();
        Ok(Some(variable))
    }
}
