//! Keeps a loop's floats and vectors in registers, although the loop's check may call the host.
//!
//! Cranelift does not weigh how rare a call is. It keeps a value that lives across one on the stack, and loads and
//! stores it on every pass, which makes a tight loop up to three times slower. So the check itself puts the loop's
//! variables into *spare globals* before it calls, and takes them back afterwards. No value then lives across the call.

use std::collections::HashSet;

use wasm_encoder::{ConstExpr, GlobalSection, GlobalType};
use wasmparser::{Operator, ValType};

use super::read::Instruction;

/// The types that are spilled. Integers are left alone, since some of their registers survive a call.
const TYPES: [ValType; 3] = [ValType::F32, ValType::F64, ValType::V128];
/// How many spare globals each type has. A CPU has few more registers than this for any type.
const GLOBALS_PER_TYPE: u32 = 12;
/// How many of a loop's instructions are searched. Without a bound, deeply nested loops would take quadratic time.
const MAX_SEARCHED: usize = 2_000;

pub(super) fn add_spare_globals(globals: &mut GlobalSection) {
    let zeros = [
        (wasm_encoder::ValType::F32, ConstExpr::f32_const(0.0.into())),
        (wasm_encoder::ValType::F64, ConstExpr::f64_const(0.0.into())),
        (wasm_encoder::ValType::V128, ConstExpr::v128_const(0)),
    ];
    for (val_type, zero) in zeros {
        for _ in 0..GLOBALS_PER_TYPE {
            globals.global(GlobalType { val_type, mutable: true, shared: false }, &zero);
        }
    }
}

/// Returns the locals that a loop reads before it writes them, each with an index among the spare globals.
pub(super) fn choose(loop_body: &[Instruction<'_>], local_types: &[ValType]) -> Vec<(u32, u32)> {
    let (mut seen, mut taken, mut chosen) = (HashSet::new(), [0; TYPES.len()], Vec::new());
    for instruction in loop_body.iter().take(MAX_SEARCHED) {
        match instruction.operator {
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                seen.insert(local_index);
            }
            Operator::LocalGet { local_index } if seen.insert(local_index) => {
                let local_type = local_types[local_index as usize];
                let Some(kind) = TYPES.iter().position(|spilled| *spilled == local_type) else { continue };
                if taken[kind] < GLOBALS_PER_TYPE {
                    chosen.push((local_index, kind as u32 * GLOBALS_PER_TYPE + taken[kind]));
                    taken[kind] += 1;
                }
            }
            _ => {}
        }
    }
    chosen
}
