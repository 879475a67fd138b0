//! The variables and functions that a shell is given, and those that it passes on.

use bstr::{BString, ByteSlice};

use super::{Attributes, Function, Options, ScopeKind, Shell, Value, Variable};
use crate::syntax::{CommandKind, Parser, print_function};

/// The prefix of the variable `BASH_FUNC_name%%`, which holds an exported function.
const FUNCTION_PREFIX: &str = "BASH_FUNC_";
const FUNCTION_SUFFIX: &str = "%%";

/// The variables' default values. Scripts ask for bash's version to learn which language they may use.
const DEFAULTS: [(&str, &str); 10] = [
    ("BASH", "/usr/bin/bash"),
    ("BASH_VERSION", "5.2.0(1)-release"),
    ("HOSTNAME", "sandbox"),
    ("HOSTTYPE", "wasm32"),
    ("MACHTYPE", "wasm32-unknown-wasi"),
    ("OSTYPE", "linux-gnu"),
    ("PATH", "/usr/bin:/bin"),
    ("PS4", "+ "),
    ("SHELL", "/bin/bash"),
    ("TERM", "dumb"),
];

impl Shell {
    pub fn import_environment(&mut self) {
        for (name, value) in DEFAULTS {
            self.define(name, value, Attributes::empty());
        }
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.into_encoded_bytes());
            match name.strip_prefix(FUNCTION_PREFIX).and_then(|name| name.strip_suffix(FUNCTION_SUFFIX)) {
                Some(function) => self.import_function(function, &value),
                None => self.define(&name, value, Attributes::EXPORTED),
            }
        }
        let level = self.variables.text("SHLVL").and_then(|level| level.to_str_lossy().parse::<u32>().ok());
        self.define("SHLVL", level.unwrap_or(0).saturating_add(1).to_string(), Attributes::EXPORTED);
        self.define("IFS", " \t\n", Attributes::empty());
        self.define("OPTERR", "1", Attributes::empty());
        self.define("OPTIND", "1", Attributes::INTEGER);
        let parent = guest_sdk::process::ids().map_or(0, |ids| ids.parent);
        for (name, number) in [("UID", 0), ("EUID", 0), ("PPID", parent)] {
            self.define(name, number.to_string(), Attributes::INTEGER | Attributes::READONLY);
        }
        let version = Value::list(["5", "2", "0", "1", "release", "wasm32-unknown-wasi"]);
        self.variables.insert(ScopeKind::Global, "BASH_VERSINFO", Variable::new(version, Attributes::READONLY));
        self.variables.get_or_declare("OLDPWD").attributes.insert(Attributes::EXPORTED);
        let exported_options = self.variables.text("SHELLOPTS").cloned().unwrap_or_default();
        self.options.extend(exported_options.split_str(":").filter_map(|name| Options::named(name).ok()));
        self.declare_computed_variables();

        start::enter_working_directory();
        self.directory = self.variables.text("PWD").cloned().unwrap_or_else(|| "/".into());
        self.define("PWD", self.directory.clone(), Attributes::EXPORTED);
    }

    fn define(&mut self, name: &str, value: impl Into<BString>, attributes: Attributes) {
        self.variables.insert(ScopeKind::Global, name, Variable::new(Value::Scalar(value.into()), attributes));
    }

    /// Defines a function from the environment. The text is only parsed, so nothing after the definition can run.
    fn import_function(&mut self, name: &str, definition: &[u8]) {
        let mut parser = Parser::new([b"function imported ", definition].concat(), 0);
        parser.dialect.has_extended_globs = true;
        let list = parser.next_line().ok().flatten().unwrap_or_default();
        match list.first().and_then(|and_or| and_or.first.commands.first()).map(|command| &command.kind) {
            Some(CommandKind::Function { body, .. }) => {
                let function = Function { body: body.clone(), source: "".into(), attributes: Attributes::EXPORTED };
                self.functions.insert(name.into(), function);
            }
            _ => self.report(format!("error importing function definition for `{name}'")),
        }
    }

    /// Returns the names and values of the environment that a program is given.
    pub fn environment(&self) -> Vec<(String, BString)> {
        let variables = self.variables.exported().into_iter().map(|(name, value)| (name.to_owned(), value.clone()));
        let functions =
            self.functions.iter().filter(|(_, function)| function.attributes.contains(Attributes::EXPORTED));
        let functions = functions.map(|(name, function)| {
            (format!("{FUNCTION_PREFIX}{name}{FUNCTION_SUFFIX}"), print_function(b"", &function.body)[1..].into())
        });
        variables.chain(functions).collect()
    }
}
