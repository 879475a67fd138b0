//! The command line, and `MAKEFLAGS`, which passes it on to other `make`s.

use std::collections::VecDeque;

use crate::assign::Assignment;
use crate::error::{Error, Result};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flag {
    AlwaysMake,
    EnvironmentOverrides,
    Help,
    IgnoreErrors,
    KeepGoing,
    DryRun,
    Question,
    NoBuiltinRules,
    NoBuiltinVariables,
    Silent,
    Touch,
    Version,
    PrintDirectory,
    NoPrintDirectory,
    WarnUndefined,
}

#[derive(Clone, Copy)]
enum Effect {
    Set(Flag),
    Clear(Flag),
    /// The option takes a value, which is added to a list.
    Push(fn(&mut Options) -> &mut Vec<String>),
    Jobs,
    /// The option tunes parallel builds, so it has no effect here. Its value is optional.
    Tuning,
}

/// Each option's letter and long names, in the order of `MAKEFLAGS`.
const OPTIONS: &[(Option<char>, &[&str], Effect)] = &[
    (Some('B'), &["always-make"], Effect::Set(Flag::AlwaysMake)),
    (Some('e'), &["environment-overrides"], Effect::Set(Flag::EnvironmentOverrides)),
    (Some('h'), &["help"], Effect::Set(Flag::Help)),
    (Some('i'), &["ignore-errors"], Effect::Set(Flag::IgnoreErrors)),
    (Some('k'), &["keep-going"], Effect::Set(Flag::KeepGoing)),
    (Some('n'), &["dry-run", "just-print", "recon"], Effect::Set(Flag::DryRun)),
    (Some('q'), &["question"], Effect::Set(Flag::Question)),
    (Some('r'), &["no-builtin-rules"], Effect::Set(Flag::NoBuiltinRules)),
    (Some('R'), &["no-builtin-variables"], Effect::Set(Flag::NoBuiltinVariables)),
    (Some('s'), &["silent", "quiet"], Effect::Set(Flag::Silent)),
    (Some('t'), &["touch"], Effect::Set(Flag::Touch)),
    (Some('v'), &["version"], Effect::Set(Flag::Version)),
    (Some('w'), &["print-directory"], Effect::Set(Flag::PrintDirectory)),
    (None, &["no-print-directory"], Effect::Set(Flag::NoPrintDirectory)),
    (None, &["warn-undefined-variables"], Effect::Set(Flag::WarnUndefined)),
    (None, &["no-silent"], Effect::Clear(Flag::Silent)),
    (Some('S'), &["no-keep-going", "stop"], Effect::Clear(Flag::KeepGoing)),
    (Some('C'), &["directory"], Effect::Push(|options| &mut options.directories)),
    (Some('E'), &["eval"], Effect::Push(|options| &mut options.evals)),
    (Some('f'), &["file", "makefile"], Effect::Push(|options| &mut options.makefiles)),
    (Some('I'), &["include-dir"], Effect::Push(|options| &mut options.include_directories)),
    (Some('o'), &["old-file", "assume-old"], Effect::Push(|options| &mut options.old_files)),
    (Some('W'), &["what-if", "new-file", "assume-new"], Effect::Push(|options| &mut options.new_files)),
    (Some('j'), &["jobs"], Effect::Jobs),
    (Some('l'), &["load-average", "max-load"], Effect::Tuning),
    (Some('O'), &["output-sync"], Effect::Tuning),
];

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub flags: Vec<Flag>,
    pub directories: Vec<String>,
    pub evals: Vec<String>,
    pub makefiles: Vec<String>,
    pub include_directories: Vec<String>,
    pub old_files: Vec<String>,
    pub new_files: Vec<String>,
    pub assignments: Vec<String>,
    pub goals: Vec<String>,
    /// The value of `-j`, which is only passed on in `MAKEFLAGS`.
    jobs: Option<String>,
}

impl Options {
    pub fn has(&self, flag: Flag) -> bool {
        let is_on = |flag| self.flags.contains(&flag);
        match flag {
            Flag::PrintDirectory => is_on(flag) && !is_on(Flag::NoPrintDirectory),
            Flag::NoBuiltinRules => is_on(flag) || is_on(Flag::NoBuiltinVariables),
            _ => is_on(flag),
        }
    }

    pub fn set(&mut self, flag: Flag) {
        self.flags.push(flag);
    }

    pub fn clear(&mut self, flag: Flag) {
        self.flags.retain(|&other| other != flag);
    }

    pub fn parse(&mut self, arguments: impl IntoIterator<Item = String>) -> Result<()> {
        let mut arguments: VecDeque<_> = arguments.into_iter().collect();
        let mut options_ended = false;
        while let Some(argument) = arguments.pop_front() {
            if options_ended || !argument.starts_with('-') {
                self.add_operand(argument);
            } else if argument == "--" {
                options_ended = true;
            } else if let Some(option) = argument.strip_prefix("--") {
                self.parse_long(option, &mut arguments)?;
            } else {
                self.parse_letters(&argument[1..], &mut arguments)?;
            }
        }
        Ok(())
    }

    pub fn parse_makeflags(&mut self, makeflags: &str) -> Result<()> {
        let mut words = split_makeflags(makeflags);
        if let Some(first) = words.first_mut()
            && !first.starts_with('-')
            && !first.contains('=')
        {
            first.insert(0, '-');
        }
        let goal_count = self.goals.len();
        self.parse(words)?;
        self.goals.truncate(goal_count);
        Ok(())
    }

    /// The options as `MAKEFLAGS` holds them, such as `ks -j2 --no-print-directory`.
    pub fn to_makeflags(&self) -> String {
        let mut letters = String::new();
        let mut long_names = String::new();
        for &(letter, names, effect) in OPTIONS {
            if matches!(effect, Effect::Set(flag) if self.has(flag)) {
                match letter {
                    Some(letter) => letters.push(letter),
                    None => long_names += &format!(" --{}", names[0]),
                }
            }
        }
        let mut makeflags = letters;
        for directory in &self.include_directories {
            makeflags += &format!(" -I{}", quote(directory));
        }
        if let Some(jobs) = &self.jobs {
            makeflags += &format!(" -j{jobs}");
        }
        makeflags += &long_names;
        for eval in &self.evals {
            makeflags += &format!(" --eval={}", quote(eval));
        }
        makeflags
    }

    fn add_operand(&mut self, operand: String) {
        if Assignment::parse(&operand).is_some() {
            self.assignments.push(operand);
        } else {
            self.goals.push(text::strip_current_directory(&operand).to_owned());
        }
    }

    fn parse_long(&mut self, option: &str, rest: &mut VecDeque<String>) -> Result<()> {
        let (name, value) = match option.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (option, None),
        };
        match OPTIONS.iter().find(|(_, names, _)| names.contains(&name)) {
            Some((_, _, Effect::Set(_) | Effect::Clear(_))) if value.is_some() => {
                Err(Error::Usage(format!("option '--{name}' doesn't allow an argument")))
            }
            Some(&(_, _, effect)) => self.apply(effect, &format!("--{name}"), value, rest),
            None => Err(Error::Usage(format!("option '--{name}' is not supported"))),
        }
    }

    fn parse_letters(&mut self, letters: &str, rest: &mut VecDeque<String>) -> Result<()> {
        for (index, letter) in letters.char_indices() {
            let name = format!("-{letter}");
            let Some(&(_, _, effect)) = OPTIONS.iter().find(|option| option.0 == Some(letter)) else {
                return Err(Error::Usage(format!("option '{name}' is not supported")));
            };
            if !matches!(effect, Effect::Set(_) | Effect::Clear(_)) {
                let value = Some(&letters[index + 1..]).filter(|value| !value.is_empty());
                return self.apply(effect, &name, value, rest);
            }
            self.apply(effect, &name, None, rest)?;
        }
        Ok(())
    }

    fn apply(&mut self, effect: Effect, name: &str, value: Option<&str>, rest: &mut VecDeque<String>) -> Result<()> {
        let value = value.map(str::to_owned);
        match effect {
            Effect::Set(flag) => self.set(flag),
            Effect::Clear(flag) => self.clear(flag),
            Effect::Push(list) => {
                let Some(value) = value.or_else(|| rest.pop_front()) else {
                    return Err(Error::Usage(format!("option '{name}' requires an argument")));
                };
                list(self).push(value);
            }
            Effect::Jobs => {
                let count = value.or_else(|| take_number(rest));
                if count.as_ref().is_some_and(|count| !matches!(count.parse::<u32>(), Ok(1..))) {
                    return Err(Error::Usage("the '-j' option requires a positive integer argument".to_owned()));
                }
                self.jobs = Some(count.unwrap_or_default());
            }
            Effect::Tuning if value.is_none() => drop(take_number(rest)),
            Effect::Tuning => {}
        }
        Ok(())
    }
}

fn take_number(arguments: &mut VecDeque<String>) -> Option<String> {
    arguments.pop_front_if(|next| next.starts_with(|first: char| first.is_ascii_digit()) && next.parse::<f32>().is_ok())
}

/// Makes one word of `MAKEFLAGS` out of any text.
pub fn quote(text: &str) -> String {
    text.replace('\\', "\\\\").replace(' ', "\\ ").replace('\t', "\\\t").replace('$', "$$")
}

fn split_makeflags(makeflags: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut characters = makeflags.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            ' ' | '\t' => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.iter().filter(|word| !word.is_empty()).map(|word| word.replace("$$", "$")).collect()
}
