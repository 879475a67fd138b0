//! Splits a command line as GNU's `getopt_long` does, with its messages.

use crate::error::{Error, Result, bail};
use crate::text::lossy;

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    No,
    Required,
    /// The value counts only if it is attached, as in `-i.bak` or `--color=always`.
    Optional,
}

/// An option's letters, its long name, and whether it takes a value. A name that starts with a dash cannot be typed.
/// The letter `#` stands for a number that is given as an option, as in `grep -5`.
pub type Spec = (&'static str, &'static str, Value);

#[derive(PartialEq)]
pub enum Order {
    Mixed,
    /// The first operand ends the options.
    OptionsFirst,
}

#[derive(Default)]
pub struct CommandLine {
    /// The long name and the value of each option that was given.
    pub options: Vec<(&'static str, Option<Vec<u8>>)>,
    pub operands: Vec<Vec<u8>>,
}

type Args = std::vec::IntoIter<Vec<u8>>;

pub fn parse(args: Vec<Vec<u8>>, specs: &[Spec], order: Order) -> Result<CommandLine> {
    let mut line = CommandLine::default();
    let mut args = args.into_iter();
    while let Some(arg) = args.next() {
        match &arg[..] {
            b"--" => break,
            [b'-', b'-', option @ ..] => line.add_long(option, specs, &mut args)?,
            [b'-', letters @ ..] if !letters.is_empty() => line.add_short(letters, specs, &mut args)?,
            _ => {
                line.operands.push(arg);
                if order == Order::OptionsFirst {
                    break;
                }
            }
        }
    }
    line.operands.extend(args);
    Ok(line)
}

impl CommandLine {
    fn add_long(&mut self, option: &[u8], specs: &[Spec], args: &mut Args) -> Result<()> {
        let mut parts = option.splitn(2, |&byte| byte == b'=');
        let typed = lossy(parts.next().unwrap_or_default());
        let mut value = parts.next().map(<[u8]>::to_vec);
        let mut candidates: Vec<_> = specs.iter().filter(|(_, name, _)| name.starts_with(&*typed)).collect();
        if candidates.iter().any(|(_, name, _)| *name == typed) {
            candidates.retain(|(_, name, _)| *name == typed);
        }
        let &(_, name, takes) = match candidates[..] {
            [spec] if !typed.starts_with('-') => spec,
            [] | [_] => bail!("unrecognized option '--{}'", lossy(option)),
            _ => bail!("option '--{typed}' is ambiguous"),
        };
        if takes == Value::No && value.is_some() {
            bail!("option '--{name}' doesn't allow an argument");
        }
        if takes == Value::Required && value.is_none() {
            value = Some(args.next().ok_or_else(|| Error::new(format!("option '--{name}' requires an argument")))?);
        }
        self.options.push((name, value));
        Ok(())
    }

    fn add_short(&mut self, mut letters: &[u8], specs: &[Spec], args: &mut Args) -> Result<()> {
        while let [letter, rest @ ..] = letters {
            let digits = letters.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if digits > 0
                && let Some((_, name, _)) = specs.iter().find(|(known, ..)| known.contains('#'))
            {
                self.options.push((name, Some(letters[..digits].to_vec())));
                letters = &letters[digits..];
                continue;
            }
            let letter = char::from(*letter);
            let Some(&(_, name, takes)) = specs.iter().find(|(known, ..)| letter != '#' && known.contains(letter))
            else {
                bail!("invalid option -- '{letter}'");
            };
            let value = match takes {
                Value::No => None,
                _ if !rest.is_empty() => Some(rest.to_vec()),
                Value::Optional => None,
                Value::Required => match args.next() {
                    None => bail!("option requires an argument -- '{letter}'"),
                    value => value,
                },
            };
            letters = if value.is_some() { &[] } else { rest };
            self.options.push((name, value));
        }
        Ok(())
    }
}

/// Returns the text of `--help`.
pub fn help(usage: &str, specs: &[Spec]) -> String {
    let mut text = format!("{usage}\n\nThese options have the same meaning as in GNU's program:\n");
    for (letters, name, takes) in specs {
        let mut forms: Vec<_> = letters.chars().map(|letter| format!("-{letter}").replace('#', "NUM")).collect();
        if !name.starts_with('-') {
            forms.push(format!("--{name}"));
        }
        let value = match takes {
            Value::No => "",
            Value::Required => "=VALUE",
            Value::Optional => "[=VALUE]",
        };
        text += &format!("  {}{value}\n", forms.join(", "));
    }
    text
}
