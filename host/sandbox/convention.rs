//! How a module is started. An ordinary WASI command needs none of this; an interpreter built as a library does.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use wasmtime::{AsContextMut, Instance, Store, Val, format_err};

use super::guest::Guest;
use super::memory;
use super::program::variable;

/// In a list of a call's arguments, this stands for the program's own, after its name.
const OWN_ARGS: &str = "{args}";

/// Imports that do nothing and return a number, by module and name.
pub(crate) type Stubs = Arc<BTreeMap<String, BTreeMap<String, i32>>>;

#[derive(Clone)]
pub(crate) struct Convention {
    /// Made in order. If the last returns a number, that is the exit code.
    pub calls: Vec<ExportCall>,
    pub preludes: Vec<Prelude>,
    pub stubs: Stubs,
    /// It finds its directory in `PWD`, so it gives the host only paths from the root.
    pub reads_pwd: bool,
    /// It sees none of the caller's files or variables, so its result can be cached.
    pub is_sealed: bool,
    pub has_exceptions: bool,
    /// Its module notes which of its functions are called: see `call_record.rs`.
    pub records_calls: bool,
    /// Its memory is an image of a started program, whose libc has already taken the descriptor 3 for the root.
    pub is_initialized: bool,
    /// It is the shell or one of its tools, which are held to a limit on processes of their own.
    pub is_utility: bool,
    /// The hashes of earlier builds of its module, whose live interpreters it can go on with.
    pub earlier_modules: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportCall {
    export: String,
    #[serde(default)]
    args: Vec<Argument>,
}

/// A text is passed as an address and a length, and a list as those of an array of such pairs.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "an argument is a whole number, a text or a list of texts")]
enum Argument {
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
    pub(super) fn add_preludes(&self, args: &mut Vec<Vec<u8>>, env: &[Vec<u8>], input_is_file: bool) {
        let is_set = |name: &String| variable(env, name).is_some_and(|value| !value.is_empty());
        let applies = |prelude: &&Prelude| {
            let conditions = [
                prelude.if_variable.as_ref().map(is_set),
                prelude.if_first_arg.as_ref().map(|first| args.get(1).is_some_and(|arg| arg == first.as_bytes())),
                prelude.if_input_is_file.then_some(input_is_file),
            ];
            conditions.contains(&Some(true)) || conditions.iter().all(Option::is_none)
        };
        let added: Vec<_> = self.preludes.iter().filter(applies).flat_map(|prelude| prelude.args.clone()).collect();
        args.splice(1..1, added.into_iter().map(String::into_bytes));
    }

    /// Returns the exit code.
    pub(super) async fn call(&self, store: &mut Store<Guest>, instance: Instance) -> wasmtime::Result<i32> {
        let mut results = Vec::new();
        for ExportCall { export, args } in &self.calls {
            let function = instance.get_func(&mut *store, export);
            let function = function.ok_or_else(|| format_err!("it has no `{export}`, so it is not a WASI command"))?;
            let mut values = Vec::new();
            for arg in args {
                values.extend(arg.lower(store, instance).await?.into_iter().map(Val::I32));
            }
            results = vec![Val::I32(0); function.ty(&*store).results().len()];
            function.call_async(&mut *store, &values, &mut results).await?;
        }
        Ok(results.first().and_then(Val::i32).unwrap_or(0) & 0xff)
    }
}

impl Argument {
    async fn lower(&self, store: &mut Store<Guest>, instance: Instance) -> wasmtime::Result<Vec<i32>> {
        Ok(match self {
            Self::Number(number) => vec![*number],
            Self::Text(text) => vec![copy_in(store, instance, text.as_bytes()).await?, text.len() as i32],
            Self::List(items) => {
                let mut texts = Vec::new();
                for item in items {
                    if item == OWN_ARGS {
                        texts.extend_from_slice(&store.data().kernel.lock().process().args[1..]);
                    } else {
                        texts.push(item.clone().into_bytes());
                    }
                }
                let mut pairs = Vec::new();
                for text in &texts {
                    let address = copy_in(store, instance, text).await?;
                    pairs.extend([address, text.len() as i32].map(i32::to_le_bytes).as_flattened());
                }
                vec![copy_in(store, instance, &pairs).await?, texts.len() as i32]
            }
        })
    }
}

/// A NUL follows the bytes, for guests that take them as a C string.
async fn copy_in(store: &mut Store<Guest>, instance: Instance, bytes: &[u8]) -> wasmtime::Result<i32> {
    let allocate = instance.get_typed_func::<(u32, u32, u32, u32), u32>(&mut *store, "cabi_realloc")?;
    let address = allocate.call_async(&mut *store, (0, 0, 4, bytes.len() as u32 + 1)).await?;
    memory::write(&mut store.as_context_mut(), address, &[bytes, b"\0"].concat())?;
    Ok(address as i32)
}
