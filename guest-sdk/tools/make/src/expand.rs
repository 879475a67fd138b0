//! Replacing references such as `$(CC)` and `$(SOURCES:.c=.o)` by their values.

use crate::error::{Error, Fault, Result};
use crate::options::Flag;
use crate::pattern::Pattern;
use crate::variables::{Scope, Variable};
use crate::{Make, functions, text};

impl Make {
    pub fn expand(&mut self, mut source: &str) -> Result<String> {
        let mut result = String::new();
        while let Some(dollar) = source.find('$') {
            result.push_str(&source[..dollar]);
            let rest = &source[dollar + 1..];
            let (value, length) = match rest.chars().next() {
                None => ("$".to_owned(), 0),
                Some('$') => ("$".to_owned(), 1),
                Some('(') => self.expand_bracketed(rest, ')')?,
                Some('{') => self.expand_bracketed(rest, '}')?,
                Some(name) => (self.value_of(&rest[..name.len_utf8()])?, name.len_utf8()),
            };
            result.push_str(&value);
            source = &rest[length..];
        }
        result.push_str(source);
        Ok(result)
    }

    /// Returns the expanded value of a variable, or an empty string if the variable is undefined.
    pub fn value_of(&mut self, name: &str) -> Result<String> {
        if name == ".VARIABLES" {
            return Ok(text::join(self.variables.global.keys()));
        }
        let mut parts: Vec<Variable> = Vec::new();
        for variable in self.variables.definitions(name) {
            parts.push(variable.clone());
            if !variable.appends {
                break;
            }
        }
        let Some(innermost) = parts.first() else {
            if self.options.has(Flag::WarnUndefined) {
                self.warn(&format!("warning: undefined variable '{name}'"));
            }
            return Ok(String::new());
        };
        if !innermost.is_recursive {
            return Ok(innermost.value.to_string());
        }
        if !self.expanding.insert(name.to_owned()) {
            let location = innermost.location.clone().or_else(|| self.location.clone());
            return Err(Error::Fatal(location, Fault::SelfReference(name.to_owned())));
        }
        let outer_definition = self.definition.clone();
        self.definition = innermost.location.clone().or(self.definition.take());
        let value = self.expand_parts(&parts);
        self.definition = outer_definition;
        self.expanding.remove(name);
        value
    }

    /// Runs `action` while the variables of `scope` are visible.
    pub fn with_scope<T>(&mut self, scope: Scope, action: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.scopes.push(scope);
        let result = action(self);
        self.variables.scopes.pop();
        result
    }

    fn expand_parts(&mut self, parts: &[Variable]) -> Result<String> {
        let mut value = String::new();
        for part in parts.iter().rev() {
            if !value.is_empty() {
                value.push(' ');
            }
            if part.is_recursive {
                value += &self.expand(&part.value)?;
            } else {
                value += &part.value;
            }
        }
        Ok(value)
    }

    /// The value of the reference whose opening bracket starts `source`, and the reference's length.
    fn expand_bracketed(&mut self, source: &str, closer: char) -> Result<(String, usize)> {
        let balanced_end = text::closing_bracket(source);
        if let Some((function, name_length)) = functions::find_at_start(&source[1..]) {
            let Some(end) = balanced_end else {
                return Err(self.error(Fault::UnterminatedCall { function: function.name.to_owned(), closer }));
            };
            let arguments = function.split_arguments(source[1 + name_length..end].trim_ascii_start(), closer);
            return Ok((self.call_function(function, &arguments)?, end + 1));
        }

        let Some(mut end) = source.find(closer) else {
            return Err(self.error(Fault::Syntax("unterminated variable reference")));
        };
        // Brackets nest only where the name holds another reference.
        if source[..end].contains('$') {
            end = balanced_end.unwrap_or(end);
        }
        let reference = self.expand(&source[1..end])?;
        Ok((self.value_of_reference(&reference)?, end + 1))
    }

    fn value_of_reference(&mut self, reference: &str) -> Result<String> {
        if let Some((name, substitution)) = reference.split_once(':')
            && let Some((from, to)) = substitution.split_once('=')
        {
            let value = self.value_of(name)?;
            let pattern = Pattern::new(from);
            if pattern.has_wildcard() {
                return Ok(pattern.substitute(&Pattern::new(to), &value));
            }
            return Ok(Pattern::ending_in(&pattern.prefix).substitute(&Pattern::ending_in(to), &value));
        }
        self.value_of(reference)
    }
}
