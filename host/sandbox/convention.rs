//! How a module is started. An ordinary WASI command needs none of this; an interpreter built as a library does.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

/// Imports that do nothing and return a number, by module and name.
pub(crate) type Stubs = Arc<BTreeMap<String, BTreeMap<String, i32>>>;

/// How a runtime's program is started, and what the sandbox may assume about it.
#[derive(Clone)]
pub(crate) struct Convention {
    /// The calls that run the program, in order. If the last call returns a number, that number is the exit code.
    pub calls: Vec<ExportCall>,
    pub preludes: Vec<Prelude>,
    pub stubs: Stubs,
    /// The program finds its directory in `PWD`, so it gives the host only paths from the root.
    pub reads_pwd: bool,
    /// The program sees none of the caller's files or variables, so its result can be cached.
    pub is_sealed: bool,
    pub has_exceptions: bool,
    /// The module notes which of its functions are called: see `call_record.rs`.
    pub records_calls: bool,
    /// The module's memory is an image of a started program, whose libc has already taken the descriptor 3 for the
    /// root.
    pub is_initialized: bool,
    /// The program is the shell or one of its tools, which have a separate limit on processes.
    pub is_utility: bool,
    /// The hashes of earlier builds of the module whose live interpreters this build can resume.
    pub earlier_modules: Vec<String>,
}

/// A call of one of a module's exports.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportCall {
    pub(super) export: String,
    #[serde(default)]
    pub(super) args: Vec<Argument>,
}

/// An argument of an export. A text is passed as an address and a length. A list is passed as the address and length of
/// an array of such pairs.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "an argument is a whole number, a text or a list of texts")]
pub(super) enum Argument {
    Number(i32),
    Text(String),
    List(Vec<String>),
}

/// Arguments that go before the caller's: always, or if one of the stated conditions holds.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prelude {
    if_variable: Option<String>,
    if_first_arg: Option<String>,
    #[serde(default)]
    if_input_is_file: bool,
    args: Vec<String>,
}

impl Default for Convention {
    fn default() -> Self {
        let calls = vec![ExportCall { export: "_start".into(), args: Vec::new() }];
        Self {
            calls,
            preludes: Vec::new(),
            stubs: Stubs::default(),
            reads_pwd: false,
            is_sealed: false,
            has_exceptions: false,
            records_calls: false,
            is_initialized: false,
            is_utility: false,
            earlier_modules: Vec::new(),
        }
    }
}

impl Convention {
    /// Inserts the arguments of each prelude that applies after the program's name.
    pub(super) fn add_preludes(&self, args: &mut Vec<Vec<u8>>, env: &[Vec<u8>], input_is_file: bool) {
        let mut added = Vec::new();
        for prelude in &self.preludes {
            if prelude.applies(args, env, input_is_file) {
                added.extend(prelude.args.iter().map(|arg| arg.as_bytes().to_vec()));
            }
        }
        args.splice(1..1, added);
    }
}

impl Prelude {
    fn applies(&self, args: &[Vec<u8>], env: &[Vec<u8>], input_is_file: bool) -> bool {
        let is_unconditional = self.if_variable.is_none() && self.if_first_arg.is_none() && !self.if_input_is_file;
        let has_variable = match &self.if_variable {
            Some(name) => variable(env, name).is_some_and(|value| !value.is_empty()),
            None => false,
        };
        let has_first_arg = match (&self.if_first_arg, args.get(1)) {
            (Some(wanted), Some(first)) => first == wanted.as_bytes(),
            _ => false,
        };
        is_unconditional || has_variable || has_first_arg || (self.if_input_is_file && input_is_file)
    }
}

/// Returns the value of a variable, from a list of `NAME=VALUE`.
pub(super) fn variable<'a>(env: &'a [Vec<u8>], name: &str) -> Option<&'a [u8]> {
    env.iter().find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}
