//! Calls built-in functions. The parser has checked the number of arguments.

use std::mem;

use super::{Machine, time, write_error};
use crate::ast::Expression;
use crate::builtin::Builtin;
use crate::error::{Result, fatal, reason};
use crate::value::Value;
use crate::{number, text};

/// A mask of the 53 low bits, which a float holds exactly.
const EXACT_BITS: u64 = (1 << f64::MANTISSA_DIGITS) - 1;

impl<'a> Machine<'a> {
    pub(super) fn call_builtin(&mut self, builtin: Builtin, arguments: &'a [Expression]) -> Result<Value> {
        Ok(match builtin {
            Builtin::Math(function) => function(self.number(&arguments[0])?).into(),
            Builtin::Atan2 => self.number(&arguments[0])?.atan2(self.number(&arguments[1])?).into(),
            Builtin::Rand => self.random.f64().into(),
            Builtin::Srand => self.srand(arguments.first())?.into(),
            Builtin::Bits(combine) => {
                let mut bits = self.bits(&arguments[0])?;
                for argument in &arguments[1..] {
                    bits = combine(bits, self.bits(argument)?);
                }
                (bits as f64).into()
            }
            Builtin::Compl => ((!self.bits(&arguments[0])? & EXACT_BITS) as f64).into(),
            Builtin::Strtonum => match self.evaluate(&arguments[0])? {
                Value::String(text) | Value::Input(text) => {
                    number::literal(text.trim_ascii()).map_or(0.0, |(number, _)| number).into()
                }
                value => value.number().into(),
            },

            Builtin::Length => match self.argument(&arguments[0])? {
                Value::Array(array) => array.len().into(),
                value => text::char_count(&self.text_of(value)).into(),
            },
            Builtin::Index => self.index(arguments)?.into(),
            Builtin::Substr => Value::String(self.substr(arguments)?),
            Builtin::Tolower => Value::string(text::change_case(&self.text(&arguments[0])?, char::to_lowercase)),
            Builtin::Toupper => Value::string(text::change_case(&self.text(&arguments[0])?, char::to_uppercase)),
            Builtin::Sprintf => {
                let mut output = Vec::new();
                self.format(arguments, &mut output)?;
                Value::string(output)
            }
            Builtin::Match => self.find_match(arguments)?.into(),
            Builtin::Sub => self.substitute(arguments, 1)?.into(),
            Builtin::Gsub => self.substitute(arguments, usize::MAX)?.into(),
            Builtin::Gensub => Value::string(self.gensub(arguments)?),
            Builtin::Split => self.split(arguments)?.into(),
            Builtin::Patsplit => self.patsplit(arguments)?.into(),

            Builtin::Asort => self.asort(arguments, false)?.into(),
            Builtin::Asorti => self.asort(arguments, true)?.into(),
            Builtin::Isarray => matches!(self.argument(&arguments[0])?, Value::Array(_)).into(),
            Builtin::Typeof => Value::string(type_name(&self.argument(&arguments[0])?)),

            Builtin::Close => {
                let name = self.text(&arguments[0])?;
                f64::from(self.streams.close(&name).map_err(write_error)?).into()
            }
            Builtin::Fflush => self.fflush(arguments.first())?.into(),
            Builtin::System => {
                let command = self.text(&arguments[0])?;
                let failure = |error| fatal(format!("cannot run `{}': {}", command.shown(), reason(&error)));
                f64::from(self.streams.system(&command).map_err(failure)?).into()
            }

            Builtin::Systime => time::now().into(),
            Builtin::Strftime => self.strftime(arguments)?,
            Builtin::Mktime => self.mktime(arguments)?.into(),
        })
    }

    /// Seeds the random generator, by default from the time, and returns the previous seed.
    fn srand(&mut self, seed: Option<&'a Expression>) -> Result<f64> {
        let seed = match seed {
            Some(seed) => self.number(seed)?.trunc(),
            None => time::now(),
        };
        self.random.seed(seed as i64 as u64);
        Ok(mem::replace(&mut self.seed, seed))
    }

    fn bits(&mut self, argument: &'a Expression) -> Result<u64> {
        let number = self.number(argument)?;
        if number < 0.0 { Err(fatal("negative values are not allowed in bit operations")) } else { Ok(number as u64) }
    }

    fn fflush(&mut self, name: Option<&'a Expression>) -> Result<f64> {
        let name = name.map(|name| self.text(name)).transpose()?.unwrap_or_default();
        let was_open =
            if name.is_empty() { self.streams.flush_all().map(|()| true) } else { self.streams.flush(&name) };
        Ok(if was_open.map_err(write_error)? { 0.0 } else { -1.0 })
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Unset | Value::Untyped(_) => "untyped",
        Value::Number(_) => "number",
        Value::Input(_) if value.numeric().is_some() => "strnum",
        Value::String(_) | Value::Input(_) => "string",
        Value::Array(_) => "array",
    }
}
