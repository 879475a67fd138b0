//! Reads a function's instructions, and gives each its price.

use wasmparser::{FunctionBody, Operator};

use super::Role;
use super::prices::{self, Context, Cost};

/// Cranelift turns a copy of a constant size up to this into loads and stores.
const MAX_SMALL_COPY: u32 = 128;

pub(super) struct Instruction<'a> {
    pub operator: Operator<'a>,
    pub bytes: &'a [u8],
    pub cost: Cost,
    /// Code outside the function may run during the instruction, and so may change the counter.
    pub is_call: bool,
}

/// Returns a function's instructions with their prices. The function must be valid.
pub(super) fn instructions<'a>(function: &FunctionBody<'a>, role: Role) -> wasmparser::Result<Vec<Instruction<'a>>> {
    let all_bytes = function.as_bytes();
    let base = function.range().start;
    let mut reader = function.get_operators_reader()?;
    let mut code: Vec<Instruction<'a>> = Vec::with_capacity(all_bytes.len() / 2);
    // For each open label, whether it is a loop's.
    let mut labels = vec![false];
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        let bytes = &all_bytes[start - base..reader.original_position() - base];
        let mut repeats_loop = false;
        match operator {
            Operator::Loop { .. } => labels.push(true),
            Operator::Block { .. } | Operator::If { .. } | Operator::TryTable { .. } => labels.push(false),
            Operator::End => drop(labels.pop()),
            Operator::BrIf { relative_depth } => repeats_loop = labels[labels.len() - 1 - relative_depth as usize],
            _ => {}
        }
        let previous = code.last().map(|previous| &previous.operator);
        let (cost, is_call) = match (previous, &operator) {
            (Some(Operator::I32Const { value }), Operator::MemoryCopy { .. })
                if value.cast_unsigned() <= MAX_SMALL_COPY =>
            {
                (prices::of_small_copy(value.cast_unsigned()), false)
            }
            _ => {
                let follows_constant = matches!(previous, Some(Operator::I32Const { .. } | Operator::I64Const { .. }));
                let context = Context { opcode: bytes[0], follows_constant, repeats_loop, role };
                (prices::of(&operator, context), is_call(&operator))
            }
        };
        code.push(Instruction { operator, bytes, cost, is_call });
    }
    Ok(code)
}

fn is_call(operator: &Operator<'_>) -> bool {
    use Operator::*;
    matches!(operator, Call { .. } | CallIndirect { .. } | Throw { .. } | ThrowRef)
        || matches!(operator, MemoryCopy { .. } | MemoryFill { .. } | MemoryInit { .. } | MemoryGrow { .. })
        || matches!(operator, TableCopy { .. } | TableFill { .. } | TableInit { .. } | TableGrow { .. })
}
