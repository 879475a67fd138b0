//! `--session FILE`: the state that one shell leaves in a file, and that the next one starts from.
//!
//! The file is a script with one command on each line, and holds only what differs from a new shell. Two kinds of
//! comment in it have a meaning: see `GIVEN` and `SOURCE`.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::{fs, io};

use bstr::{BString, ByteSlice, ByteVec};

use crate::escapes::quote;
use crate::state::{Attributes, Function, Options, SET_OPTIONS, SHELL_OPTIONS, ScopeKind, Shell, Variable};
use crate::stop::{Flow, io_failure};
use crate::syntax::{Parser, print_function};
use crate::sys;

/// The prefix of a line that records the value which the environment gave to a variable that was then changed. If a
/// later environment has a different value, the new value wins over the saved variable.
const GIVEN: &[u8] = b"# given: ";
/// The prefix of a line that names the file which defined the next function, for `BASH_SOURCE` and messages.
const SOURCE: &[u8] = b"# source: ";

/// The options of `set` that are saved. Options that stop or trace commands would surprise a later command.
const LASTING_SET_OPTIONS: Options = Options::ALLEXPORT
    .union(Options::BRACEEXPAND)
    .union(Options::NOCLOBBER)
    .union(Options::NOGLOB)
    .union(Options::PHYSICAL)
    .union(Options::PIPEFAIL)
    .union(Options::POSIX);

pub struct Session {
    /// The session file's path. It is absolute, since the shell may change its directory.
    path: BString,
    /// The script that a later shell would start from as things stand.
    saved: Vec<u8>,
    /// The variables that the shell had before it restored anything.
    given_variables: Vec<(String, Variable)>,
    given_functions: BTreeMap<BString, Function>,
}

#[derive(Default)]
struct Script(Vec<u8>);

impl Script {
    fn line(&mut self, parts: &[&[u8]]) {
        self.0.push_str(parts.concat());
        self.0.push(b'\n');
    }
}

impl Shell {
    /// Restores the state that the session file holds. Returns whether the file exists.
    pub fn open_session(&mut self, file: &BString) -> Flow<bool> {
        let path = if file.starts_with(b"/") { file.to_vec() } else { [&self.directory[..], b"/", file].concat() };
        let globals = self.variables.globals().into_iter();
        let mut session = Session {
            path: path.into(),
            saved: Vec::new(),
            given_variables: globals.map(|(name, variable)| (name.to_owned(), variable.clone())).collect(),
            given_functions: self.functions.clone(),
        };
        let exists = match sys::read_file(&session.path) {
            Ok(text) => {
                session.saved = text;
                self.restore(&session)?;
                true
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // Aliases are expanded as at a terminal, where one command defines an alias for the next.
                self.options.insert(Options::EXPAND_ALIASES);
                session.saved = self.state_script(&session);
                false
            }
            Err(error) => return Err(io_failure(format!("cannot read the session {file}"), &error)),
        };
        self.session = Some(session);
        Ok(exists)
    }

    fn restore(&mut self, session: &Session) -> Flow<()> {
        let given_options = std::mem::replace(&mut self.options, Options::AT_START);
        for line in session.saved.split_str("\n") {
            if let Some(source) = line.strip_prefix(SOURCE) {
                self.script_file = Some(source.into());
            } else {
                self.run_lines(Parser::new(line, 1), false)?;
                self.script_file = None;
            }
        }
        self.options.insert(given_options - Options::AT_START);

        let notes: Vec<&[u8]> = session.saved.split_str("\n").filter_map(|line| line.strip_prefix(GIVEN)).collect();
        for (name, given) in &session.given_variables {
            if let Some(note) = given_note(name, given)
                && !notes.contains(&note.as_slice())
            {
                self.variables.insert(ScopeKind::Global, name, given.clone());
            }
        }
        (self.status, self.line) = (0, 0);
        self.pipe_statuses.clear();
        self.last_argument.clear();
        Ok(())
    }

    /// Returns the script to save, if this is the session's top shell and the state differs from the saved state.
    pub fn unsaved_state(&self) -> Option<Vec<u8>> {
        let session = self.session.as_ref()?;
        if self.subshell_depth > 0 {
            return None;
        }
        let script = self.state_script(session);
        (script != session.saved).then_some(script)
    }

    /// Saves the state. The file is replaced in one step, so that a shell which is killed leaves the old file whole.
    pub fn save_session(&mut self) {
        let (Some(script), Some(session)) = (self.unsaved_state(), &mut self.session) else { return };
        let draft = [&session.path[..], b".new"].concat();
        let write = || {
            fs::write(sys::path(&draft)?, &script)?;
            fs::rename(sys::path(&draft)?, sys::path(&session.path)?)
        };
        if let Err(error) = write() {
            let _ = sys::path(&draft).and_then(fs::remove_file);
            let cause = format!("{}: {}", session.path, sys::describe(&error));
            sys::warn(
                format!("{}: this command's directory and variables will not last: {cause}\n", self.name).as_bytes(),
            );
        }
        session.saved = script;
    }

    /// Returns the state as a script. Order matters: functions hide builtins, and aliases and options affect parsing.
    fn state_script(&self, session: &Session) -> Vec<u8> {
        let mut script = Script::default();
        self.write_directories(&mut script);
        self.write_variables(session, &mut script);
        script.line(&[format!("umask {:03o}; shopt -s extglob", self.umask).as_bytes()]);
        for (name, value) in self.aliases.iter() {
            script.line(&[b"alias -- ", &quote(&[&name[..], b"=", value].concat())]);
        }
        self.write_functions(session, &mut script);
        self.write_options(&mut script);
        script.0
    }

    fn write_directories(&self, script: &mut Script) {
        let directory = quote(&self.directory);
        let warning: &[u8] = br#"printf '%s: %s is gone, so this command starts in %s\n' "$0" "#;
        script.line(&[
            b"if [[ -d ",
            &directory,
            b" ]]; then cd ",
            &directory,
            b"; else ",
            warning,
            &directory,
            b" \"$PWD\" >&2; fi",
        ]);
        for directory in self.directory_stack.iter().rev() {
            script.line(&[b"pushd -n ", &quote(directory), b" >/dev/null"]);
        }
    }

    fn write_variables(&self, session: &Session, script: &mut Script) {
        let mut variables = self.variables.globals();
        for (name, given) in &session.given_variables {
            let is_shells_own =
                name == "PWD" || given.attributes.intersects(Attributes::COMPUTED | Attributes::READONLY);
            let is_unchanged = variables.get(name.as_str()).is_some_and(|now| {
                !now.is_array() && now.attributes == given.attributes && now.scalar() == given.scalar()
            });
            // The script's own `cd` changes OLDPWD.
            if is_shells_own || (is_unchanged && name != "OLDPWD") {
                variables.remove(name.as_str());
                continue;
            }
            if let Some(note) = given_note(name, given) {
                script.line(&[GIVEN, &note]);
            }
            script.line(&[b"unset -v ", name.as_bytes()]);
        }
        for (name, variable) in variables {
            write_variable(name, variable, script);
        }
    }

    fn write_functions(&self, session: &Session, script: &mut Script) {
        for name in session.given_functions.keys() {
            if !self.functions.contains_key(name) {
                script.line(&[b"unset -f -- ", &quote(name)]);
            }
        }
        for (name, function) in &self.functions {
            let is_unchanged = session.given_functions.get(name).is_some_and(|given| {
                Rc::ptr_eq(&given.body, &function.body) && given.attributes == function.attributes
            });
            if is_unchanged {
                continue;
            }
            if !function.source.is_empty() && !function.source.contains(&b'\n') {
                script.line(&[SOURCE, &function.source]);
            }
            let definition = [b"function ", &print_function(name, &function.body)[..]].concat();
            script.line(&[b"builtin eval ", &quote(&definition)]);
            let letters = Variable { attributes: function.attributes, ..Variable::default() }.letters();
            if !letters.is_empty() {
                script.line(&[b"builtin declare -f", &letters, b" -- ", &quote(name)]);
            }
        }
    }

    /// Writes the options. They all go on one line, which is parsed before any of them applies.
    fn write_options(&self, script: &mut Script) {
        let changed = self.options ^ (Options::AT_START | Options::EXTGLOB);
        let mut write = |flag: &str, name: &str, option: Options| {
            if changed.contains(option) {
                let switch = if self.options.contains(option) { "-s" } else { "-u" };
                script.0.push_str(format!("builtin shopt {switch}{flag} {name}; "));
            }
        };
        for (name, option) in SHELL_OPTIONS {
            write("", name, option);
        }
        for (name, _, option) in SET_OPTIONS {
            if LASTING_SET_OPTIONS.contains(option) {
                write("o", name, option);
            }
        }
        script.line(&[]);
    }
}

/// Returns `NAME='value'` if the variable came from the environment. `PWD` is left out, as it follows the directory.
fn given_note(name: &str, given: &Variable) -> Option<Vec<u8>> {
    if given.attributes != Attributes::EXPORTED || name == "PWD" {
        return None;
    }
    Some([name.as_bytes(), b"=", &quote(given.scalar()?)].concat())
}

/// Quotes a key with each `'` outside the quotes, as the search for a subscript's `]` misreads `\'` within `$'…'`.
fn quote_key(key: &[u8]) -> BString {
    let mut quoted = BString::default();
    for (number, piece) in key.split_str("'").enumerate() {
        quoted.push_str(if number > 0 { "\\'" } else { "" });
        quoted.push_str(quote(piece));
    }
    quoted
}

/// Writes a declaration. The attributes come last, since `-i`, `-l` and `-u` would change a value set after them.
fn write_variable(name: &str, variable: &Variable, script: &mut Script) {
    let kind: &[u8] = match (variable.is_array(), variable.is_associative()) {
        (false, _) => b"declare ",
        (true, false) => b"declare -a ",
        (true, true) => b"declare -A ",
    };
    let mut value = Vec::new();
    if variable.is_set && variable.is_array() {
        let mut elements = Vec::from_iter(variable.keys().into_iter().zip(variable.values()));
        if variable.is_associative() {
            // Among keys that share a bucket, the latest is listed first, so reversing keeps their order on restoring.
            elements.reverse();
        }
        value.push_str("=(");
        for (key, element) in elements {
            let key = if variable.is_associative() { quote_key(&key) } else { key };
            value.push_str([b"[", &key[..], b"]=", &quote(&element), b" "].concat());
        }
        value.push(b')');
    } else if let Some(text) = variable.scalar() {
        value = [b"=", &quote(text)[..]].concat();
    }
    script.line(&[kind, name.as_bytes(), &value]);
    if !variable.attributes.is_empty() {
        script.line(&[b"declare -", &variable.letters(), b" ", name.as_bytes()]);
    }
}
