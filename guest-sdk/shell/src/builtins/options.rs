//! `set` and `shopt`.

use bstr::{BString, ByteSlice};

use super::flags::Flags;
use crate::escapes::quote_if_needed;
use crate::state::{Attributes, Options, SET_OPTIONS, SHELL_OPTIONS, Shell};
use crate::stop::{Flow, failure, usage_error};
use crate::syntax::{as_name, print_function};

pub fn set(shell: &mut Shell, mut arguments: &[BString]) -> Flow {
    if arguments.is_empty() {
        return list_definitions(shell);
    }
    let mut options = shell.options;
    let mut sets_positional = false;
    while let [argument, rest @ ..] = arguments
        && let [sign @ (b'-' | b'+'), letters @ ..] = argument.as_slice()
    {
        arguments = rest;
        sets_positional = argument == "--";
        if argument == "-" {
            options.remove(Options::XTRACE | Options::VERBOSE);
        }
        if sets_positional || argument == "-" {
            break;
        }
        let is_on = *sign == b'-';
        for &letter in letters {
            if letter != b'o' {
                options.set_by_letter(letter, is_on).map_err(usage_error)?;
            } else if let Some(name) = arguments.split_off_first() {
                options.set_by_name(name, is_on).map_err(usage_error)?;
            } else {
                let style = Style { is_of_set: true, is_command: !is_on };
                shell.print_lines(SET_OPTIONS.map(|(name, _, option)| style.line(name, options.contains(option))))?;
            }
        }
    }
    shell.options = options;
    if sets_positional || !arguments.is_empty() {
        shell.positional = arguments.to_vec();
    }
    Ok(0)
}

fn list_definitions(shell: &Shell) -> Flow {
    let variables = shell.variables.visible().into_iter().filter(|(name, variable)| {
        variable.is_set && !variable.has(Attributes::COMPUTED) && as_name(name.as_bytes()).is_some()
    });
    let quote = |text: &[u8]| if text.is_empty() { BString::default() } else { quote_if_needed(text) };
    let variables =
        variables.map(|(name, variable)| [name.as_bytes(), b"=", &variable.quoted_value(quote)].concat().into());
    let functions = shell.functions.iter().map(|(name, function)| print_function(name, &function.body));
    shell.print_lines(variables.chain(functions))
}

/// How an option's state is shown.
#[derive(Clone, Copy)]
struct Style {
    is_of_set: bool,
    /// Whether the state is shown as the command that would restore it.
    is_command: bool,
}

impl Style {
    fn line(self, name: &str, is_on: bool) -> String {
        match (self.is_command, self.is_of_set) {
            (false, _) => format!("{name:15}\t{}", if is_on { "on" } else { "off" }),
            (true, true) => format!("set {}o {name}", if is_on { '-' } else { '+' }),
            (true, false) => format!("shopt -{} {name}", if is_on { 's' } else { 'u' }),
        }
    }
}

pub fn shopt(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "opqsu")?;
    let wanted = flags.last_of(b"su").map(|letter| letter == b's');
    let style = Style { is_of_set: flags.has(b'o'), is_command: flags.has(b'p') };
    if flags.operands.is_empty() {
        let all =
            if style.is_of_set { SET_OPTIONS.map(|(name, _, it)| (name, it)).to_vec() } else { SHELL_OPTIONS.to_vec() };
        let states = all.into_iter().map(|(name, option)| (name, shell.options.contains(option)));
        let shown = states.filter(|(_, is_on)| wanted.is_none_or(|wanted| wanted == *is_on) && !flags.has(b'q'));
        return shell.print_lines(shown.map(|(name, is_on)| style.line(name, is_on)));
    }
    shell.for_each_operand("shopt", flags.operands, |shell, name| {
        let option =
            if style.is_of_set { Options::named(name) } else { Options::shell_option(name) }.map_err(failure)?;
        if let Some(is_on) = wanted {
            shell.options.set(option, is_on);
            return Ok(0);
        }
        let is_on = shell.options.contains(option);
        shell.print_lines((!flags.has(b'q')).then(|| style.line(&name.to_str_lossy(), is_on)))?;
        Ok((!is_on).into())
    })
}
