//! Reading variables: through references, and by subscripts.

use std::borrow::Cow;

use bstr::{BString, ByteSlice};

use super::{Attributes, Key, Shell, Variable};
use crate::escapes;
use crate::stop::{Flow, failure};
use crate::syntax::{leading_name, split_reference};

const MAX_REFERENCES: usize = 8;

impl Shell {
    /// Returns the variable with exactly this name. A computed variable is brought up to date first.
    pub fn variable(&mut self, name: &str) -> Option<&Variable> {
        if name.starts_with(|first: char| !first.is_ascii_lowercase())
            && self.variables.get(name)?.has(Attributes::COMPUTED)
        {
            self.compute(name);
        }
        self.variables.get(name)
    }

    /// Follows variables made by `declare -n`. Returns the name at the end, and its subscript if it has one.
    pub fn follow<'a>(&mut self, name: &'a str) -> Flow<(Cow<'a, str>, Option<BString>)> {
        let mut current = Cow::Borrowed(name);
        for _ in 0..MAX_REFERENCES {
            let reference = self.variables.get(&current).filter(|variable| variable.has(Attributes::REFERENCE));
            let Some(target) = reference.and_then(Variable::scalar).filter(|target| !target.is_empty()).cloned() else {
                return Ok((current, None));
            };
            let (next, subscript) = self.parse_reference(&target)?;
            current = Cow::Owned(next.to_owned());
            if subscript.is_some() {
                return Ok((current, subscript));
            }
        }
        Err(failure(format!("{name}: circular name reference")))
    }

    /// Reads `name` or `name[subscript]` from an argument, and expands the subscript.
    pub fn parse_reference<'a>(&mut self, text: &'a [u8]) -> Flow<(&'a str, Option<BString>)> {
        // `unset map["$key"]` hands over a key that has been expanded already, and may have any characters.
        let name = leading_name(text);
        if let [b'[', key @ .., b']'] = &text[name.len()..]
            && self.variables.get(name).is_some_and(|variable| variable.element(&Key::Name(key.into())).is_some())
        {
            return Ok((name, Some(key.into())));
        }
        match split_reference(text) {
            Some((name, subscript, [])) => Ok((name, subscript.map(|text| self.expand_subscript(text)).transpose()?)),
            _ => Err(failure(format!("`{}': not a valid identifier", text.as_bstr()))),
        }
    }

    /// Turns an expanded subscript into a key of this variable, if valid. A negative index counts from the end.
    pub fn key(&mut self, name: &str, subscript: &[u8]) -> Flow<Option<Key>> {
        if self.variables.get(name).is_some_and(Variable::is_associative) {
            return Ok((!subscript.is_empty()).then(|| Key::Name(subscript.into())));
        }
        let mut index = self.evaluate(subscript)?;
        if index < 0 {
            index += self.variable(name).map_or(0, Variable::end);
        }
        Ok((index >= 0).then_some(Key::Index(index)))
    }

    /// Returns the value of `name` or `name[subscript]`.
    pub fn value(&mut self, name: &str, subscript: Option<&[u8]>) -> Flow<Option<BString>> {
        let (name, referred) = self.follow(name)?;
        let key = match subscript.or(referred.as_ref().map(|text| text.as_slice())) {
            Some(subscript) => self.key(&name, subscript)?,
            None => Some(Key::Index(0)),
        };
        let Some(key) = key else {
            self.report(format!("{name}: bad array subscript"));
            return Ok(None);
        };
        Ok(self.variable(&name).and_then(|variable| variable.element(&key)).cloned())
    }

    /// Returns whether `name`, `name[subscript]` or a positional parameter has a value, as `test -v` asks.
    pub fn is_set(&mut self, text: &[u8]) -> Flow<bool> {
        if let Ok(number) = text.to_str_lossy().parse::<usize>() {
            return Ok(number <= self.positional.len());
        }
        if !matches!(split_reference(text), Some((_, _, []))) {
            return Ok(false);
        }
        let (name, subscript) = self.parse_reference(text)?;
        let (array, _) = self.follow(name)?;
        match (subscript.as_ref().map(|text| text.as_slice()), self.variable(&array)) {
            (Some(b"@" | b"*"), variable) if !variable.is_some_and(Variable::is_associative) => {
                Ok(variable.is_some_and(|variable| variable.count() > 0))
            }
            (subscript, _) => Ok(self.value(name, subscript)?.is_some()),
        }
    }

    /// Returns the characters at which fields are split.
    pub fn separators(&self) -> &[u8] {
        self.variables.text("IFS").map_or(b" \t\n", |text| text)
    }

    /// Returns whether the locale uses UTF-8, so that lengths count characters. In the C locale they count bytes.
    pub fn is_utf8_locale(&self) -> bool {
        let mut settings = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|name| self.variables.text(name));
        settings.find(|setting| !setting.is_empty()).is_some_and(|setting| setting.ends_with(b"8"))
    }
}

impl Variable {
    /// Returns the variable's value as `declare -p` and `set` print it. `quote` is only used for a scalar.
    pub fn quoted_value(&self, quote: fn(&[u8]) -> BString) -> BString {
        if !self.is_array() {
            return self.scalar().map(|text| quote(text)).unwrap_or_default();
        }
        let items = self.keys().into_iter().zip(self.values()).map(|(key, value)| {
            let key = if escapes::needs_quotes(&key) || key == "@" { escapes::double_quote(&key) } else { key };
            [b"[", &key[..], b"]=", &escapes::double_quote(&value)].concat()
        });
        let padding: &[u8] = if self.is_associative() && self.count() > 0 { b" " } else { b"" };
        [b"(", &bstr::join(" ", items)[..], padding, b")"].concat().into()
    }

    /// Returns the `declare` command that recreates the variable.
    pub fn declaration(&self, name: &str, quote: fn(&[u8]) -> BString) -> BString {
        let letters = Some(self.letters()).filter(|letters| !letters.is_empty()).unwrap_or_else(|| b"-".into());
        let mut text = BString::from(format!("declare -{} {name}", letters.as_bstr()));
        if self.is_set {
            text.push(b'=');
            text.extend(self.quoted_value(quote).iter());
        }
        text
    }
}
