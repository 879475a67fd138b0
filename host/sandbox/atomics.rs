//! Removes from a module the atomic instructions that must not reach the compiler.

use wasmparser::{Operator, Parser, Payload};

const UNREACHABLE: u8 = 0;

/// Returns the module with a trap in place of each `memory.atomic.wait`, which would put the host's own thread to
/// sleep. A linker emits one even where it can never be reached, so the instruction cannot just be refused.
pub(super) fn without_waits(module: &[u8]) -> Result<Vec<u8>, String> {
    let mut changed = module.to_vec();
    let text = |error: wasmparser::BinaryReaderError| error.to_string();
    for payload in Parser::new(0).parse_all(module) {
        match payload.map_err(text)? {
            Payload::MemorySection(memories) => {
                for memory in memories {
                    // Only the growth of an imported shared memory is put on the ledger.
                    if memory.map_err(text)?.shared {
                        return Err("a shared memory must be imported, as `env.memory`".into());
                    }
                }
            }
            Payload::CodeSectionEntry(body) => {
                let mut operators = body.get_operators_reader().map_err(text)?;
                while !operators.eof() {
                    let (operator, start) = operators.read_with_offset().map_err(text)?;
                    if matches!(operator, Operator::MemoryAtomicWait32 { .. } | Operator::MemoryAtomicWait64 { .. }) {
                        changed[start..operators.original_position()].fill(UNREACHABLE);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(changed)
}
