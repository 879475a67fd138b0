//! Starts a program by calling the exports that its [`Convention`] lists.

use wasmtime::{AsContextMut, Instance, Store, Val, format_err};

use super::convention::{Argument, Convention, ExportCall};
use super::guest::{self, Guest};

/// In a list of a call's arguments, this text stands for the program's own arguments, after its name.
const OWN_ARGS: &str = "{args}";

/// Makes the convention's calls in order, and returns the exit code.
pub(super) async fn call(
    convention: &Convention,
    store: &mut Store<Guest>,
    instance: Instance,
) -> wasmtime::Result<i32> {
    let mut results = Vec::new();
    for ExportCall { export, args } in &convention.calls {
        let function = instance.get_func(&mut *store, export);
        let function = function.ok_or_else(|| format_err!("it has no `{export}`, so it is not a WASI command"))?;
        let mut values = Vec::new();
        for arg in args {
            values.extend(lower(arg, store, instance).await?.into_iter().map(Val::I32));
        }
        results = vec![Val::I32(0); function.ty(&*store).results().len()];
        function.call_async(&mut *store, &values, &mut results).await?;
    }
    Ok(results.first().and_then(Val::i32).unwrap_or(0) & 0xff)
}

/// Returns the numbers that an argument is passed as. Texts are first copied into the guest's memory.
async fn lower(argument: &Argument, store: &mut Store<Guest>, instance: Instance) -> wasmtime::Result<Vec<i32>> {
    Ok(match argument {
        Argument::Number(number) => vec![*number],
        Argument::Text(text) => vec![copy_in(store, instance, text.as_bytes()).await?, text.len() as i32],
        Argument::List(items) => {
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

/// Copies bytes into memory that the guest allocates, and returns their address. A NUL follows the bytes, for guests
/// that take them as a C string.
async fn copy_in(store: &mut Store<Guest>, instance: Instance, bytes: &[u8]) -> wasmtime::Result<i32> {
    let allocate = instance.get_typed_func::<(u32, u32, u32, u32), u32>(&mut *store, "cabi_realloc")?;
    let address = allocate.call_async(&mut *store, (0, 0, 4, bytes.len() as u32 + 1)).await?;
    guest::write_memory(&mut store.as_context_mut(), address, &[bytes, b"\0"].concat())?;
    Ok(address as i32)
}
