//! Functions that choose, repeat, look at variables or have effects.

use crate::error::{Error, Fault, Result};
use crate::shell::Trim;
use crate::variables::{Origin, Scope, Variable};
use crate::{Make, text};

pub fn if_else(make: &mut Make, arguments: &[&str]) -> Result<String> {
    let is_true = !make.expand(arguments[0].trim_ascii())?.is_empty();
    let branch = arguments.get(if is_true { 1 } else { 2 });
    make.expand(branch.unwrap_or(&""))
}

pub fn or(make: &mut Make, arguments: &[&str]) -> Result<String> {
    for argument in arguments {
        let value = make.expand(argument.trim_ascii())?;
        if !value.is_empty() {
            return Ok(value);
        }
    }
    Ok(String::new())
}

pub fn and(make: &mut Make, arguments: &[&str]) -> Result<String> {
    let mut value = String::new();
    for argument in arguments {
        value = make.expand(argument.trim_ascii())?;
        if value.is_empty() {
            break;
        }
    }
    Ok(value)
}

pub fn foreach(make: &mut Make, arguments: &[&str]) -> Result<String> {
    let name = make.expand(arguments[0])?;
    let mut results = Vec::new();
    for word in make.expand(arguments[1])?.split_ascii_whitespace() {
        let scope = Scope::from([(name.trim_ascii().to_owned(), Variable::simple(word, Origin::Automatic))]);
        results.push(make.with_scope(scope, |make| make.expand(arguments[2]))?);
    }
    Ok(text::join(results))
}

pub fn call(make: &mut Make, arguments: &[&str]) -> Result<String> {
    let name = arguments[0].trim_ascii();
    if let Some(function) = super::find(name) {
        return make.run_function(function, &arguments[1..]);
    }
    let mut scope = Scope::new();
    for number in 0.. {
        let parameter = number.to_string();
        let is_outer_argument = make.variables.get(&parameter).is_some_and(|outer| outer.origin == Origin::Automatic);
        let value = match arguments.get(number) {
            Some(_) if number == 0 => name,
            Some(argument) => argument,
            // Hide an enclosing call's extra arguments, which would otherwise be visible in this call.
            None if is_outer_argument => "",
            None => break,
        };
        scope.insert(parameter, Variable::simple(value, Origin::Automatic));
    }
    // Unlike a plain reference, a call may recurse.
    let was_expanding = make.expanding.remove(name);
    let result = make.with_scope(scope, |make| make.value_of(name));
    if was_expanding {
        make.expanding.insert(name.to_owned());
    }
    result
}

pub fn eval(make: &mut Make, arguments: &[&str]) -> Result<String> {
    make.read_text(arguments[0])?;
    Ok(String::new())
}

pub fn value(make: &mut Make, arguments: &[&str]) -> Result<String> {
    Ok(make.variables.get(arguments[0]).map_or("", |variable| &variable.value).to_owned())
}

pub fn origin(make: &mut Make, arguments: &[&str]) -> Result<String> {
    Ok(make.variables.get(arguments[0]).map_or("undefined", |variable| variable.origin.name()).to_owned())
}

pub fn flavor(make: &mut Make, arguments: &[&str]) -> Result<String> {
    let flavor = match make.variables.get(arguments[0]) {
        None => "undefined",
        Some(variable) if variable.is_recursive => "recursive",
        Some(_) => "simple",
    };
    Ok(flavor.to_owned())
}

pub fn shell(make: &mut Make, arguments: &[&str]) -> Result<String> {
    make.capture(arguments[0], Trim::AllNewlines)
}

pub fn info(make: &mut Make, arguments: &[&str]) -> Result<String> {
    make.console.print(&arguments.join(", "));
    Ok(String::new())
}

pub fn warning(make: &mut Make, arguments: &[&str]) -> Result<String> {
    make.warn(&arguments.join(", "));
    Ok(String::new())
}

pub fn error(make: &mut Make, arguments: &[&str]) -> Result<String> {
    Err(Error::Fatal(make.location.clone(), Fault::Custom(arguments.join(", "))))
}
