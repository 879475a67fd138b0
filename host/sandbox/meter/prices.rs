//! What each instruction costs, in eighths of a unit of fuel. A cycle of a 4 GHz CPU is 20 of these.
//!
//! A price is the instruction's usual share of a program's time, on a CPU that does several things at once. To change
//! one is to change results, so `sandbox::VERSION` must rise with it.

use std::ops::RangeInclusive;

use wasmparser::Operator;

use super::Role;

/// A number of eighths of a unit of fuel.
pub(super) type Cost = u64;

pub(super) const ONE_FUEL: Cost = 8;

/// Variables and constants mostly become registers and operands. They are not free, since some become moves.
const OPERAND: Cost = 1;
const ARITHMETIC: Cost = 4;
const MULTIPLICATION: Cost = 8;
const FLOAT_ARITHMETIC: Cost = 8;
const VECTOR_ARITHMETIC: Cost = 8;
/// A division by a constant is compiled to a multiplication and some shifts.
const DIVISION_BY_CONSTANT: Cost = 32;
const DIVISION: Cost = 128;
const FLOAT_DIVISION: Cost = 56;
/// Loads and stores include a share of the misses of the CPU's caches. Vectors mostly go through memory in order, and
/// miss less.
const LOAD: Cost = 18;
const STORE: Cost = 14;
const VECTOR_ACCESS: Cost = 10;
/// A solver's branches depend on its data, and much of its time goes on those that the CPU predicts wrongly.
const BRANCH: Cost = 160;
/// The end of a loop is nearly always predicted. So is a branch of an interpreter or a tool, which is mostly a check.
const PREDICTED_BRANCH: Cost = 20;
const TABLE_BRANCH: Cost = 64;
const JUMP: Cost = 4;
const CALL: Cost = 64;
const INDIRECT_CALL: Cost = 128;
const ATOMIC: Cost = 160;
/// Starting to copy or fill memory, where the size is not a small constant.
const BULK: Cost = 160;
/// An instruction that wasmtime carries out in the host's code.
const ENGINE_CALL: Cost = 2_000;

/// How many bytes are copied or filled for a unit of fuel. That is 40 GB a second, as in the CPU's outer caches.
pub(super) const BULK_BYTES_PER_FUEL: u32 = 4;
/// The fuel for each element of a table that is copied or filled.
pub(super) const TABLE_ELEMENT_FUEL: u32 = 20;

const LOADS: RangeInclusive<u8> = 0x28..=0x35;
const STORES: RangeInclusive<u8> = 0x36..=0x3e;
/// From `f32.abs` to `f64.copysign`.
const FLOAT_OPERATIONS: RangeInclusive<u8> = 0x8b..=0xa6;
const VECTOR_PREFIX: u8 = 0xfd;
const ATOMIC_PREFIX: u8 = 0xfe;

/// What an instruction's price depends on, beside the instruction.
pub(super) struct Context {
    /// The instruction's first byte.
    pub opcode: u8,
    /// The instruction's last operand is a constant.
    pub follows_constant: bool,
    /// The instruction branches to the head of a loop.
    pub repeats_loop: bool,
    pub role: Role,
}

pub(super) fn of(operator: &Operator<'_>, Context { opcode, follows_constant, repeats_loop, role }: Context) -> Cost {
    use Operator::*;
    match operator {
        Nop | Drop | Block { .. } | Loop { .. } | Else | End | Unreachable | TryTable { .. } => 0,
        LocalGet { .. } | LocalSet { .. } | LocalTee { .. } | I32WrapI64 | I64ExtendI32U => OPERAND,
        I32Const { .. } | I64Const { .. } | F32Const { .. } | F64Const { .. } | V128Const { .. } => OPERAND,
        Br { .. } | Return => JUMP,
        BrIf { .. } | If { .. } if repeats_loop || role != Role::Program => PREDICTED_BRANCH,
        BrIf { .. } | If { .. } => BRANCH,
        BrTable { .. } => TABLE_BRANCH,
        Call { .. } => CALL,
        CallIndirect { .. } => INDIRECT_CALL,
        I32Mul | I64Mul => MULTIPLICATION,
        I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU => {
            if follows_constant {
                DIVISION_BY_CONSTANT
            } else {
                DIVISION
            }
        }
        F32Div | F64Div | F32Sqrt | F64Sqrt | F32x4Div | F64x2Div | F32x4Sqrt | F64x2Sqrt => FLOAT_DIVISION,
        V128Load { .. } | V128Store { .. } => VECTOR_ACCESS,
        MemoryCopy { .. } | MemoryFill { .. } => BULK,
        MemoryInit { .. } | MemoryGrow { .. } | DataDrop { .. } | ElemDrop { .. } | RefFunc { .. } => ENGINE_CALL,
        TableInit { .. } | TableCopy { .. } | TableFill { .. } | TableGrow { .. } => ENGINE_CALL,
        Throw { .. } | ThrowRef | MemoryAtomicNotify { .. } => ENGINE_CALL,
        I32AtomicLoad { .. } | I64AtomicLoad { .. } | I32AtomicLoad8U { .. } => LOAD,
        _ if LOADS.contains(&opcode) => LOAD,
        _ if STORES.contains(&opcode) => STORE,
        _ if FLOAT_OPERATIONS.contains(&opcode) => FLOAT_ARITHMETIC,
        _ if opcode == VECTOR_PREFIX => VECTOR_ARITHMETIC,
        _ if opcode == ATOMIC_PREFIX => ATOMIC,
        _ => ARITHMETIC,
    }
}

/// Returns the price of a copy of a small, constant size, which is compiled to loads and stores of 16 bytes.
pub(super) fn of_small_copy(bytes: u32) -> Cost {
    u64::from(bytes.div_ceil(16).max(1)) * 2 * VECTOR_ACCESS
}
