//! `cd`, `pwd` and the stack of directories.

use std::io;

use bstr::{BString, ByteSlice};

use super::flags::{Flags, after_dashes};
use super::integer;
use crate::state::{Options, Shell};
use crate::stop::{Flow, failure, io_failure, usage_error};
use crate::sys;

pub fn cd(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "LPe")?;
    let variable = |name| shell.variables.text(name).cloned().ok_or_else(|| failure(format!("{name} not set")));
    let (path, is_shown) = match flags.operands {
        [] => (variable("HOME")?, false),
        [path] if path == "-" => (variable("OLDPWD")?, true),
        [path] => shell.search_cd_path(path).unwrap_or((path.clone(), false)),
        _ => return Err(failure("too many arguments")),
    };
    shell.change_directory(&path, shell.is_physical(&flags))?;
    shell.print_lines(is_shown.then_some(&shell.directory))
}

pub fn pwd(shell: &mut Shell, arguments: &[BString]) -> Flow {
    if !shell.is_physical(&Flags::parse(arguments, "LP")?) {
        return shell.print_lines([&shell.directory]);
    }
    shell.print_lines([sys::physical_path(&shell.directory).map_err(|error| io_failure(&shell.directory, &error))?])
}

pub fn pushd(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let mut stack = shell.whole_stack();
    match after_dashes(arguments) {
        [] if stack.len() < 2 => return Err(failure("no other directory")),
        [] => stack.swap(0, 1),
        [flag, path] if flag == "-n" => stack.insert(1, path.clone()),
        [path] if path == "-" => stack.insert(0, shell.variables.text("OLDPWD").cloned().unwrap_or_default()),
        [position] if arguments[0] != "--" && matches!(position.first(), Some(b'+' | b'-')) => {
            let index = stack_index(position, stack.len())?;
            stack.rotate_left(index);
        }
        [path] => stack.insert(0, shell.search_cd_path(path).map_or(path.clone(), |(found, _)| found)),
        _ => return Err(failure("too many arguments")),
    }
    shell.use_stack(stack)
}

pub fn popd(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let mut stack = shell.whole_stack();
    let index = match after_dashes(arguments) {
        [] => 0,
        [flag] if flag == "-n" => 1,
        [position, ..] => stack_index(position, stack.len())?,
    };
    if stack.len() < 2 {
        return Err(failure("directory stack empty"));
    }
    stack.remove(index);
    shell.use_stack(stack)
}

pub fn dirs(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let (positions, options): (Vec<_>, Vec<_>) =
        arguments.iter().cloned().partition(|argument| integer(argument).is_some());
    let flags = Flags::parse(&options, "clpv")?;
    if let [operand, ..] = flags.operands {
        return Err(usage_error(format!("{operand}: invalid option")));
    }
    if flags.has(b'c') {
        shell.directory_stack.clear();
        return Ok(0);
    }
    let mut stack = shell.whole_stack();
    if !flags.has(b'l') {
        stack = stack.iter().map(|path| shell.with_tilde(path)).collect();
    }
    match positions.last() {
        Some(position) => shell.print_lines([&stack[stack_index(position, stack.len())?]]),
        None if flags.has(b'v') => {
            shell.print_lines((0..).zip(&stack).map(|(index, path)| format!("{index:2}  {path}")))
        }
        None if flags.has(b'p') => shell.print_lines(stack),
        None => shell.print_lines([bstr::join(" ", stack)]),
    }
}

/// Returns the index that `text` names in a stack of `count`. `+N` counts from the top, and `-N` from the bottom.
fn stack_index(text: &BString, count: usize) -> Flow<usize> {
    let number = if matches!(text.first(), Some(b'+' | b'-')) { integer(text) } else { None };
    let number = number.ok_or_else(|| usage_error(format!("{text}: invalid number")))?;
    let distance = usize::try_from(number.unsigned_abs()).ok().filter(|distance| *distance < count);
    let distance = distance.ok_or_else(|| failure(format!("{text}: directory stack index out of range")))?;
    Ok(if text.starts_with(b"+") { distance } else { count - 1 - distance })
}

impl Shell {
    fn is_physical(&self, flags: &Flags<'_>) -> bool {
        flags.last_of(b"LP").map_or(self.options.contains(Options::PHYSICAL), |letter| letter == b'P')
    }

    /// Returns the directory that `CDPATH` leads to, and whether `cd` should print it.
    fn search_cd_path(&self, name: &[u8]) -> Option<(BString, bool)> {
        if matches!(name.split_str("/").next(), Some(b"" | b"." | b"..")) {
            return None;
        }
        self.variables.text("CDPATH")?.split_str(":").find_map(|folder| {
            let path = if folder.is_empty() { name.into() } else { BString::from([folder, b"/", name].concat()) };
            sys::is_directory(&path).then_some((path, !folder.is_empty()))
        })
    }

    fn change_directory(&mut self, path: &BString, is_physical: bool) -> Flow<()> {
        let whole = if path.starts_with(b"/") || (path.is_empty() && is_physical) {
            path.to_vec()
        } else {
            [&self.directory[..], b"/", path].concat()
        };
        let enter = || -> io::Result<BString> {
            let logical = if is_physical {
                None
            } else {
                without_dots(&whole, &self.directory).filter(|path| sys::is_directory(path))
            };
            let target = logical.map_or_else(|| sys::physical_path(&whole), Ok)?;
            start::change_directory(sys::path(&target)?).map(|()| target)
        };
        self.directory = enter().map_err(|error| io_failure(path, &error))?;
        self.set("OLDPWD", self.variables.text("PWD").cloned().unwrap_or_default())?;
        self.set("PWD", self.directory.clone())
    }

    fn whole_stack(&self) -> Vec<BString> {
        [&self.directory].into_iter().chain(&self.directory_stack).cloned().collect()
    }

    /// Enters the first directory, keeps the others as the stack, and prints them all.
    fn use_stack(&mut self, mut stack: Vec<BString>) -> Flow {
        let top = stack.remove(0);
        if top != self.directory {
            self.change_directory(&top, self.options.contains(Options::PHYSICAL))?;
        }
        self.directory_stack = stack;
        dirs(self, &[])
    }

    fn with_tilde(&self, path: &BString) -> BString {
        let home = self.variables.text("HOME").filter(|home| home.len() > 1);
        match home.and_then(|home| path.strip_prefix(home.as_slice())) {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat().into(),
            _ => path.clone(),
        }
    }
}

/// Returns an absolute path in which each `..` has removed the name before it, even a symlink. Returns `None` if that
/// name is not a directory, unless the name is a part of `current`, which may have been removed.
fn without_dots(path: &[u8], current: &[u8]) -> Option<BString> {
    let mut result = BString::default();
    for name in path.split_str("/") {
        match name {
            b"" | b"." => {}
            b".." if !current.starts_with(&result) && !sys::is_directory(&result) => return None,
            b".." => {
                let parent = result.rfind_byte(b'/').unwrap_or(0);
                result.truncate(parent);
            }
            _ => result.extend(b"/".iter().chain(name)),
        }
    }
    Some(if result.is_empty() { "/".into() } else { result })
}
