//! Records which functions of a runtime are called, so that `cargo xtask cores` can choose those of its core.

use std::fs::File;
use std::io::Write;

use wasmtime::{Instance, Store};

use super::guest::Guest;

/// Returns the name of the `i64` global that has a bit for each of the 64 functions from `64 * word` on.
pub(crate) fn export_name(word: usize) -> String {
    format!("called {word}")
}

/// Appends a line to the file `calls` in the cache folder: the bits of an instance that has ended, as decimal words.
pub(super) fn save(store: &mut Store<Guest>, instance: Instance) -> std::io::Result<()> {
    let mut words = Vec::new();
    while let Some(global) = instance.get_global(&mut *store, &export_name(words.len())) {
        words.push(global.get(&mut *store).unwrap_i64().cast_unsigned().to_string());
    }
    let path = store.data().ready.native.options.cache_dir.join("calls");
    File::options().create(true).append(true).open(path)?.write_all(format!("{}\n", words.join(" ")).as_bytes())
}
