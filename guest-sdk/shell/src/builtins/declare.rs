//! `declare`, `local`, `export`, `readonly` and `unset`.

use bstr::{BString, ByteSlice};

use super::flags::Flags;
use crate::escapes::double_quote;
use crate::state::{ATTRIBUTE_LETTERS, Attributes, ScopeKind, Shell, Variable};
use crate::stop::{Flow, failure, usage_error};
use crate::syntax::{Parser, as_name, print_function, split_reference};

const DECLARE_LETTERS: &[u8] = b"aAfFgiIlnprtux";

/// What a declaration's options ask for.
#[derive(Default)]
struct Request {
    /// The option letters that were given after a `-`.
    letters: Vec<u8>,
    added: Attributes,
    removed: Attributes,
    makes_local: bool,
    /// Whether a name with a subscript is refused, as `export` and `readonly` apply only to whole variables.
    refuses_elements: bool,
}

impl Request {
    /// Parses the options, and returns the request and the remaining operands.
    fn parse<'a>(mut arguments: &'a [BString], known: &[u8]) -> Flow<(Self, &'a [BString])> {
        let mut request = Self::default();
        while let [argument, rest @ ..] = arguments
            && let [sign @ (b'-' | b'+'), _, ..] = argument[..]
        {
            arguments = rest;
            if argument == "--" {
                break;
            }
            for &letter in &argument[1..] {
                if !known.contains(&letter) {
                    return Err(usage_error(format!("{}{}: invalid option", char::from(sign), char::from(letter))));
                }
                let attribute = ATTRIBUTE_LETTERS.iter().find(|(known, _)| *known == letter).map(|(_, it)| *it);
                if sign == b'-' {
                    request.letters.push(letter);
                    request.added.extend(attribute);
                } else {
                    request.removed.extend(attribute);
                }
            }
        }
        Ok((request, arguments))
    }

    fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }

    /// Returns whether a listing with these options includes the variable.
    fn selects(&self, variable: &Variable) -> bool {
        let is_of_kind =
            self.letters.iter().filter(|letter| b"aA".contains(letter)).all(|it| variable.letters().contains(it));
        is_of_kind && (self.added.is_empty() || variable.attributes.intersects(self.added))
    }
}

pub fn declare(shell: &mut Shell, arguments: &[BString]) -> Flow {
    if arguments.is_empty() {
        return super::options::set(shell, arguments);
    }
    let (mut request, operands) = Request::parse(arguments, DECLARE_LETTERS)?;
    request.makes_local = shell.variables.is_in_function() && !request.has(b'g');
    shell.run_declaration("declare", &request, operands)
}

pub fn local(shell: &mut Shell, arguments: &[BString]) -> Flow {
    if !shell.variables.is_in_function() {
        return Err(failure("can only be used in a function"));
    }
    let (mut request, operands) = Request::parse(arguments, DECLARE_LETTERS)?;
    request.makes_local = !request.has(b'g');
    if operands.is_empty() {
        return shell.list_variables(|name, _| shell.variables.is_local(name));
    }
    let (dashes, names): (Vec<_>, Vec<_>) = operands.iter().cloned().partition(|operand| operand == "-");
    if !dashes.is_empty()
        && let Some(call) = shell.calls.iter_mut().rfind(|call| call.function.is_some())
    {
        call.restored_options.get_or_insert(shell.options);
    }
    if names.is_empty() { Ok(0) } else { shell.run_declaration("local", &request, &names) }
}

pub fn export(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let (mut request, operands) = Request::parse(arguments, b"aAfnp")?;
    let removes = request.has(b'n');
    request.added = if removes { Attributes::empty() } else { Attributes::EXPORTED };
    request.removed = Attributes::EXPORTED - request.added;
    request.letters.retain(|letter| *letter != b'p');
    request.refuses_elements = true;
    shell.run_declaration("export", &request, operands)
}

pub fn readonly(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let (mut request, operands) = Request::parse(arguments, b"aAfp")?;
    request.added = Attributes::READONLY;
    request.letters.retain(|letter| *letter != b'p');
    request.refuses_elements = true;
    shell.run_declaration("readonly", &request, operands)
}

pub fn unset(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "fnv")?;
    shell.for_each_operand("unset", flags.operands, |shell, operand| {
        let is_variable = split_reference(operand)
            .is_some_and(|(name, _, rest)| rest.is_empty() && shell.variables.get(name).is_some());
        if flags.has(b'f') || !(is_variable || flags.has(b'v')) {
            if shell.functions.get(operand).is_some_and(|function| function.attributes.contains(Attributes::READONLY)) {
                return Err(failure(format!("{operand}: cannot unset: readonly function")));
            }
            shell.functions.remove(operand);
            return Ok(0);
        }
        let (name, subscript) = shell.parse_reference(operand)?;
        let (name, referred) = if flags.has(b'n') { (name.into(), None) } else { shell.follow(name)? };
        shell.unset(&name, subscript.or(referred).as_ref().map(|text| text.as_slice())).map(|()| 0)
    })
}

impl Shell {
    fn run_declaration(&mut self, builtin: &str, request: &Request, operands: &[BString]) -> Flow {
        if request.has(b'f') || request.has(b'F') {
            return self.declare_functions(builtin, request, operands);
        }
        if operands.is_empty() {
            return self.list_variables(|_, variable| request.selects(variable));
        }
        let array_arguments = std::mem::take(&mut self.array_arguments);
        self.for_each_operand(builtin, operands, |shell, operand| {
            if request.has(b'p') {
                let name = operand.to_str_lossy();
                let variable = shell.variable(&name).ok_or_else(|| failure(format!("{name}: not found")))?;
                let declaration = variable.declaration(&name, double_quote);
                return shell.print_lines([declaration]);
            }
            let name = split_reference(operand).map(|(name, ..)| name).unwrap_or_default();
            let hidden = request.has(b'g').then(|| shell.variables.hide(name));
            let result = shell.declare_variable(request, operand, array_arguments.contains(operand));
            if let Some(hidden) = hidden {
                shell.variables.unhide(name, hidden);
            }
            result.map(|()| 0)
        })
    }

    fn list_variables(&self, is_wanted: impl Fn(&str, &Variable) -> bool) -> Flow {
        let variables = self.variables.visible().into_iter().filter(|(name, variable)| {
            as_name(name.as_bytes()).is_some() && !variable.has(Attributes::COMPUTED) && is_wanted(name, variable)
        });
        self.print_lines(variables.map(|(name, variable)| variable.declaration(name, double_quote)))
    }

    /// Declares one variable. `operand` is a name, perhaps with a subscript and a value.
    fn declare_variable(&mut self, request: &Request, operand: &BString, is_written_as_array: bool) -> Flow<()> {
        let invalid = || failure(format!("`{operand}': not a valid identifier"));
        let (name, subscript, rest) = split_reference(operand).ok_or_else(invalid)?;
        let (value, appends) = match rest {
            _ if subscript.is_some() && request.refuses_elements => return Err(invalid()),
            [] => (None, false),
            [b'=', value @ ..] => (Some(value), false),
            [b'+', b'=', value @ ..] => (Some(value), true),
            _ => return Err(invalid()),
        };
        if request.makes_local && request.added.contains(Attributes::REFERENCE) && value == Some(name.as_bytes()) {
            // No local variable is made, so the name means the caller's variable, as the reference intended.
            self.report(format!("warning: {name}: circular name reference"));
            return Ok(());
        }
        if request.makes_local && !self.variables.is_local(name) {
            self.check_writable(name)?;
            let outer = self.variables.get(name).cloned().unwrap_or_default();
            let fresh = Variable { attributes: outer.attributes & Attributes::EXPORTED, ..Variable::default() };
            let inherits = request.has(b'I') || self.variables.is_of_command(name);
            self.variables.insert(ScopeKind::Function, name, if inherits { outer } else { fresh });
        }
        let concerns_reference = (request.added | request.removed).contains(Attributes::REFERENCE);
        let declared = if concerns_reference { name.into() } else { self.follow(name)?.0 };
        if value.is_some() || request.removed.contains(Attributes::READONLY) {
            self.check_writable(&declared)?;
        }
        if request.added.contains(Attributes::REFERENCE) {
            check_referent(name, value.or(self.variables.text(name).map(|text| text.as_slice())))?;
        }
        let is_array = self.set_kind_and_attributes(&declared, request, subscript.is_some())?;
        match value {
            None => {}
            Some(value) if concerns_reference => self.store(name, None, value.into(), appends)?,
            Some(value @ [b'(', .., b')']) if subscript.is_none() && (is_written_as_array || is_array) => {
                let items = Parser::new(value, self.line).array()?;
                let elements = self.expand_array(&items)?;
                self.assign_array(name, elements, appends)?;
            }
            Some(value) => {
                let subscript = subscript.map(|text| self.expand_subscript(text)).transpose()?;
                self.assign(name, subscript.as_ref().map(|text| text.as_slice()), value.into(), appends)?;
            }
        }
        self.variables.get_or_declare(&declared).attributes.insert(request.added & Attributes::READONLY);
        Ok(())
    }

    /// Applies all options but `-r`, which must wait for the value. Returns whether the variable is an array.
    fn set_kind_and_attributes(&mut self, name: &str, request: &Request, has_subscript: bool) -> Flow<bool> {
        let variable = self.variables.get_or_declare(name);
        if request.has(b'A') {
            if variable.is_array() && !variable.is_associative() {
                return Err(failure(format!("{name}: cannot convert indexed to associative array")));
            }
            variable.make_associative();
        } else if request.has(b'a') && variable.is_associative() {
            return Err(failure(format!("{name}: cannot convert associative to indexed array")));
        } else if request.has(b'a') || has_subscript {
            variable.make_array();
        }
        let cases = Attributes::LOWERCASE | Attributes::UPPERCASE;
        if request.added.intersects(cases) {
            variable.attributes.remove(cases);
        }
        variable.attributes.insert(request.added - Attributes::READONLY);
        variable.attributes.remove(request.removed);
        Ok(variable.is_array())
    }

    fn declare_functions(&mut self, builtin: &str, request: &Request, names: &[BString]) -> Flow {
        if names.is_empty() {
            let mut lines = Vec::new();
            for (name, function) in self.functions.iter().filter(|(_, it)| it.attributes.contains(request.added)) {
                let letters = Variable { attributes: function.attributes, ..Variable::default() }.letters();
                if !request.has(b'F') {
                    lines.push(print_function(name, &function.body));
                }
                if request.has(b'F') || !letters.is_empty() {
                    lines.push(format!("declare -f{} {name}", letters.as_bstr()).into());
                }
            }
            return self.print_lines(lines);
        }
        let only_prints = (request.added | request.removed).is_empty();
        self.for_each_operand(builtin, names, |shell, name| match shell.functions.get_mut(name) {
            None if only_prints => Ok(1),
            None => Err(failure(format!("{name}: not a function"))),
            Some(_) if only_prints && request.has(b'F') => shell.print_lines([name]),
            Some(function) if only_prints => {
                let text = print_function(name, &function.body);
                shell.print_lines([text])
            }
            Some(function) => {
                function.attributes = (function.attributes | request.added) - request.removed;
                Ok(0)
            }
        })
    }
}

fn check_referent(name: &str, referent: Option<&[u8]>) -> Flow<()> {
    match referent {
        Some(referent) if referent == name.as_bytes() => {
            Err(failure(format!("{name}: nameref variable self references not allowed")))
        }
        Some(referent) if !matches!(split_reference(referent), Some((_, _, []))) => {
            Err(failure(format!("`{}': invalid variable name for name reference", referent.as_bstr())))
        }
        _ => Ok(()),
    }
}
