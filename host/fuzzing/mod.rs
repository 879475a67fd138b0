//! What the targets in `fuzz/` call. Each takes any bytes, and panics only if it has found a fault.

mod objects;
mod settings;
mod wasi;

use std::cell::RefCell;

pub use objects::objects;
use serde_json::Value;
pub use settings::settings;
use tempfile::TempDir;
pub use wasi::wasi;

use crate::model::wire::Wire;
use crate::store::{Lifetime, Store};

/// Reads the bytes as a provider's answer in each wire format, and as the text of a model's reply.
pub fn replies(bytes: &[u8]) {
    if let Ok(body) = serde_json::from_slice::<Value>(bytes) {
        for wire in [Wire::ChatCompletions, Wire::Responses, Wire::Anthropic, Wire::Gemini, Wire::Ollama] {
            // A list stands for the events of a stream.
            let mut streamed = Value::Null;
            for event in body.as_array().into_iter().flatten() {
                wire.absorb(&mut streamed, event);
            }
            std::hint::black_box(wire.read(&streamed).map(|answer| answer.bytes()));
            std::hint::black_box(wire.read(&body).and_then(|answer| answer.usage).map(|usage| usage.total()));
        }
    }
    crate::agent::fuzzing::reply(&String::from_utf8_lossy(bytes));
}

/// Returns this thread's temporary store. The store is reused, since opening one takes longer than an input does, and
/// is replaced now and then so that it does not fill the memory.
fn scratch_store() -> Store {
    const USES: u32 = 2000;
    thread_local!(static SCRATCH: RefCell<Option<(Store, TempDir, u32)>> = const { RefCell::new(None) });
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.take_if(|(.., uses)| *uses == USES);
        let (store, _, uses) = scratch.get_or_insert_with(|| {
            let dir = tempfile::tempdir().expect("there is a temporary folder");
            (Store::open_for(dir.path(), Lifetime::Temporary).expect("a new store opens"), dir, 0)
        });
        *uses += 1;
        store.clone()
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn no_seed_or_finding_of_a_fuzzer_is_a_fault() {
        let targets = [
            ("objects", super::objects as fn(&[u8])),
            ("replies", super::replies),
            ("settings", super::settings),
            ("wasi", super::wasi),
        ];
        for (name, target) in targets {
            let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz").join(name).read_dir().unwrap();
            let paths = Vec::from_iter(inputs.map(|input| input.unwrap().path()));
            assert!(!paths.is_empty());
            for path in paths {
                let bytes = std::fs::read(&path).unwrap();
                assert!(std::panic::catch_unwind(|| target(&bytes)).is_ok(), "{}", path.display());
            }
        }
    }
}
