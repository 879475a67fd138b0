//! Builtins that say, or choose, what a command's name means.

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::flags::{Flags, after_dashes};
use super::{BUILTINS, find};
use crate::escapes::single_quote;
use crate::run::DEFAULT_PATH;
use crate::state::{Attributes, ScopeKind, Shell, Value, Variable};
use crate::stop::{Flow, failure, usage_error};
use crate::syntax::{KEYWORDS, print_function};
use crate::sys;

enum Meaning {
    Alias(BString),
    Keyword,
    Function(BString),
    Builtin,
    File(BString),
}

impl Meaning {
    fn kind(&self) -> &'static str {
        match self {
            Self::Alias(_) => "alias",
            Self::Keyword => "keyword",
            Self::Function(_) => "function",
            Self::Builtin => "builtin",
            Self::File(_) => "file",
        }
    }

    fn sentence(&self, name: &BString) -> BString {
        match self {
            Self::Alias(value) => format!("{name} is aliased to `{value}'").into(),
            Self::Function(text) => [&name[..], b" is a function\n", text].concat().into(),
            Self::File(path) => format!("{name} is {path}").into(),
            Self::Keyword | Self::Builtin => format!("{name} is a shell {}", self.kind()).into(),
        }
    }
}

impl Shell {
    /// Returns all that a command's name could mean. The meaning that would be run comes first.
    fn meanings(&self, name: &BString) -> Vec<Meaning> {
        let mut meanings = Vec::new();
        meanings.extend(self.dialect().aliases.and_then(|aliases| aliases.get(name).cloned()).map(Meaning::Alias));
        meanings.extend(KEYWORDS.iter().any(|keyword| name == keyword).then_some(Meaning::Keyword));
        meanings
            .extend(self.functions.get(name).map(|function| Meaning::Function(print_function(name, &function.body))));
        meanings.extend(find(name).map(|_| Meaning::Builtin));
        meanings.extend(self.find_programs(name).into_iter().map(Meaning::File));
        meanings
    }
}

pub fn type_of(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "afptP")?;
    let style = flags.last_of(b"ptP");
    shell.for_each_operand("type", flags.operands, |shell, name| {
        let mut meanings = shell.meanings(name);
        meanings.retain(|meaning| match meaning {
            Meaning::File(_) => true,
            Meaning::Function(_) if flags.has(b'f') => false,
            _ => !flags.has(b'P'),
        });
        if meanings.is_empty() {
            return if style.is_some() { Ok(1) } else { Err(failure(format!("{name}: not found"))) };
        }
        meanings.truncate(if flags.has(b'a') { usize::MAX } else { 1 });
        shell.print_lines(meanings.into_iter().filter_map(|meaning| match (style, meaning) {
            (None, meaning) => Some(meaning.sentence(name)),
            (Some(b't'), meaning) => Some(meaning.kind().into()),
            (_, Meaning::File(path)) => Some(path),
            _ => None,
        }))
    })
}

pub fn command(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "pvV")?;
    if flags.operands.is_empty() {
        return Ok(0);
    }
    shell.variables.enter(ScopeKind::Command);
    if flags.has(b'p') {
        let path = Variable::new(Value::Scalar(DEFAULT_PATH.into()), Attributes::empty());
        shell.variables.insert(ScopeKind::Command, "PATH", path);
    }
    let result = match flags.last_of(b"vV") {
        Some(style) => describe_commands(shell, flags.operands, style == b'V'),
        None => shell.run_builtin_or_program(flags.operands, false),
    };
    shell.variables.leave();
    result
}

/// Runs `command -v` or `command -V`, which succeeds if any of the names is known.
fn describe_commands(shell: &Shell, names: &[BString], in_sentences: bool) -> Flow {
    let mut status = 1;
    for name in names {
        let line = match shell.meanings(name).into_iter().next() {
            Some(meaning) if in_sentences => meaning.sentence(name),
            Some(Meaning::Alias(value)) => alias_definition(name, &value),
            Some(Meaning::File(path)) => path,
            Some(_) => name.clone(),
            None if in_sentences => {
                shell.report(format!("command: {name}: not found"));
                continue;
            }
            None => continue,
        };
        status = shell.print_lines([line])?;
    }
    Ok(status)
}

pub fn builtin(shell: &mut Shell, arguments: &[BString]) -> Flow {
    match after_dashes(arguments) {
        [] => Ok(0),
        [name, ..] if find(name).is_none() => Err(failure(format!("{name}: not a shell builtin"))),
        fields => shell.run_builtin_or_program(fields, false),
    }
}

pub fn hash(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "rdtp:")?;
    if flags.has(b'r') {
        shell.hashed.clear();
    } else if flags.operands.is_empty() {
        let title = if shell.hashed.is_empty() { "hash: hash table empty" } else { "hits\tcommand" };
        let rows = shell.hashed.values().map(|(path, hits)| format!("{hits:4}\t{path}"));
        return shell.print_lines([title.into()].into_iter().chain(rows));
    }
    shell.for_each_operand("hash", flags.operands, |shell, name| {
        let not_found = || failure(format!("{name}: not found"));
        if let Some(path) = flags.value(b'p') {
            shell.hashed.insert(name.clone(), (path.into(), 0));
        } else if flags.has(b'd') {
            shell.hashed.remove(name).ok_or_else(not_found)?;
        } else if flags.has(b't') {
            shell.print_lines([&shell.hashed.get(name).ok_or_else(not_found)?.0])?;
        } else if find(name).is_none() && !shell.functions.contains_key(name) {
            shell.locate_hashed(name, 0).ok_or_else(not_found)?;
        }
        Ok(0)
    })
}

fn alias_definition(name: &[u8], value: &[u8]) -> BString {
    [b"alias ", name, b"=", &single_quote(value)].concat().into()
}

pub fn alias(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "p")?;
    if flags.operands.is_empty() {
        return shell.print_lines(shell.aliases.iter().map(|(name, value)| alias_definition(name, value)));
    }
    shell.for_each_operand("alias", flags.operands, |shell, operand| match operand.split_once_str("=") {
        Some((name, _)) if name.is_empty() || name.find_byteset(b" \t\n/$`'\"\\;&|()<>").is_some() => {
            Err(failure(format!("`{}': invalid alias name", name.as_bstr())))
        }
        Some((name, value)) => {
            Rc::make_mut(&mut shell.aliases).insert(name.into(), value.into());
            Ok(0)
        }
        None => {
            let value = shell.aliases.get(operand).ok_or_else(|| failure(format!("{operand}: not found")))?;
            shell.print_lines([alias_definition(operand, value)])
        }
    })
}

pub fn unalias(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "a")?;
    if flags.has(b'a') {
        shell.aliases = Rc::default();
        return Ok(0);
    }
    if flags.operands.is_empty() {
        return Err(usage_error("usage: unalias [-a] name [name ...]"));
    }
    shell.for_each_operand("unalias", flags.operands, |shell, name| {
        Rc::make_mut(&mut shell.aliases).remove(name).map(|_| 0).ok_or_else(|| failure(format!("{name}: not found")))
    })
}

/// The names of the kinds that `compgen -A` lists, with the letters that stand for them.
const KINDS: [(&str, Option<u8>); 9] = [
    ("alias", Some(b'a')),
    ("builtin", Some(b'b')),
    ("command", Some(b'c')),
    ("directory", Some(b'd')),
    ("export", Some(b'e')),
    ("file", Some(b'f')),
    ("function", None),
    ("keyword", Some(b'k')),
    ("variable", Some(b'v')),
];

/// `compgen`, with which scripts list commands, variables and files. Options for writing completions are not supported.
pub fn compgen(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "abcdefkvA:G:W:P:S:")?;
    let prefix = flags.operands.first().cloned().unwrap_or_default();
    if let Some(kind) = flags.value(b'A').filter(|kind| KINDS.iter().all(|(known, _)| known.as_bytes() != *kind)) {
        return Err(usage_error(format!("{}: invalid or unsupported action name", kind.as_bstr())));
    }
    let mut names = Vec::new();
    for (kind, letter) in KINDS {
        if flags.value(b'A') == Some(kind.as_bytes()) || letter.is_some_and(|letter| flags.has(letter)) {
            names.extend(names_of_kind(shell, kind, &prefix));
        }
    }
    let words = shell.expand_document(flags.value(b'W').unwrap_or_default())?;
    names.extend(words.fields_with(char::is_whitespace).map(BString::from));
    names.retain(|name| name.starts_with(&prefix));
    if let Some(pattern) = flags.value(b'G') {
        names.extend(
            shell
                .matching_paths(pattern)
                .unwrap_or_else(|| Vec::from_iter(sys::status(pattern).map(|_| pattern.into()))),
        );
    }
    let [before, after] = [b'P', b'S'].map(|letter| flags.value(letter).unwrap_or_default());
    shell.print_lines(names.iter().map(|name| [before, name, after].concat()))?;
    Ok(names.is_empty().into())
}

fn names_of_kind(shell: &Shell, kind: &str, prefix: &[u8]) -> Vec<BString> {
    match kind {
        "alias" => shell.aliases.keys().cloned().collect(),
        "builtin" => BUILTINS.map(|(name, _)| name.into()).into(),
        "function" => shell.functions.keys().cloned().collect(),
        "keyword" => KEYWORDS.map(BString::from).into(),
        "export" => shell.variables.exported().into_keys().map(BString::from).collect(),
        "variable" => {
            shell.variables.visible().into_iter().filter(|(_, it)| it.is_set).map(|(name, _)| name.into()).collect()
        }
        "command" => {
            let own = ["alias", "keyword", "function", "builtin"]
                .into_iter()
                .flat_map(|kind| names_of_kind(shell, kind, prefix));
            let folders = shell.variables.text("PATH").into_iter().flat_map(|path| path.split_str(":"));
            own.chain(folders.flat_map(sys::list).filter(|name| !shell.find_programs(name).is_empty())).collect()
        }
        _ => {
            let folder = &prefix[..prefix.rfind_byte(b'/').map_or(0, |slash| slash + 1)];
            let paths = sys::list(if folder.is_empty() { b"." } else { folder }).into_iter();
            let paths = paths.map(|name| BString::from([folder, &name].concat()));
            paths.filter(|path| kind == "file" || sys::is_directory(path)).collect()
        }
    }
}
