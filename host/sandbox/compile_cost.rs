//! What a module costs to compile, judged from its bytes alone. The price is then the same on every machine, whether
//! the module is valid or not, and whether it is cached or not.

use wasmparser::{FunctionBody, Operator, Parser, Payload, TypeRef};

use super::program::is_component;
use crate::ledger::price;

/// The compiler's time and memory grow with the product of a function's local variables and its branches.
const MAX_LOCALS_IN_BRANCHES: u64 = 250_000_000;
/// The first byte of every atomic instruction.
const ATOMIC_PREFIX: u8 = 0xfe;

#[derive(Clone, Copy)]
pub(super) struct CompileCost {
    pub price: u64,
    /// The price of reading the module, which is charged even for a module that is too complex.
    pub price_of_reading: u64,
    /// The module is not worth handing to the compiler.
    pub is_too_complex: bool,
    /// The module uses exceptions, atomic instructions or a shared memory.
    pub is_extended: bool,
}

impl CompileCost {
    pub fn of(module: &[u8]) -> Self {
        let bytes = module.len() as u64;
        let mut cost = Self {
            price: price::COMPILE + bytes * price::COMPILED_DATA_BYTE,
            price_of_reading: bytes * price::PARSED_BYTE,
            is_too_complex: false,
            is_extended: false,
        };
        // The compiler stops where the parser does.
        for payload in Parser::new(0).parse_all(module).map_while(Result::ok) {
            let price = match &payload {
                Payload::CodeSectionEntry(body) => {
                    let FunctionFacts { locals_in_branches: product, is_extended } = FunctionFacts::of(body, module);
                    cost.is_extended |= is_extended;
                    cost.is_too_complex |= product > MAX_LOCALS_IN_BRANCHES;
                    product.saturating_mul(price::COMPILED_LOCAL_IN_BRANCH)
                }
                section => price_of_section(section),
            };
            cost.is_extended |= declares_extension(&payload);
            cost.price = cost.price.saturating_add(price);
        }
        cost.is_extended &= !is_component(module);
        cost
    }
}

fn price_of_section(payload: &Payload<'_>) -> u64 {
    let bytes = payload.as_section().map_or(0, |(_, range)| range.len() as u64);
    // A count that the section has no room for is refused at once.
    let functions = |count: u32| u64::from(count).min(bytes) * price::COMPILED_FUNCTION;
    let code = bytes * price::COMPILED_CODE_BYTE;
    match payload {
        Payload::CustomSection(_) | Payload::ComponentSection { .. } => 0,
        // A nested module's own sections follow.
        Payload::ModuleSection { .. } => price::COMPILED_FUNCTION,
        Payload::DataSection(segments) => u64::from(segments.count()).min(bytes) * price::COMPILED_SEGMENT,
        Payload::TypeSection(types) => code + functions(types.count()),
        Payload::ImportSection(imports) => code + functions(imports.count()),
        Payload::ComponentCanonicalSection(adapters) => code + functions(adapters.count()),
        Payload::CodeSectionStart { count, .. } => code + functions(*count),
        _ => code,
    }
}

fn declares_extension(payload: &Payload<'_>) -> bool {
    match payload {
        Payload::TagSection(_) => true,
        Payload::MemorySection(memories) => {
            memories.clone().into_iter().map_while(Result::ok).any(|memory| memory.shared)
        }
        Payload::ImportSection(imports) => {
            let mut imports = imports.clone().into_imports().map_while(Result::ok);
            imports.any(|import| matches!(import.ty, TypeRef::Memory(memory) if memory.shared))
        }
        _ => false,
    }
}

/// What one function's body adds to the cost.
struct FunctionFacts {
    /// The number of local variables, times the number of branches.
    locals_in_branches: u64,
    is_extended: bool,
}

impl FunctionFacts {
    fn of(body: &FunctionBody<'_>, module: &[u8]) -> Self {
        let groups = body.get_locals_reader().into_iter().flatten().map_while(Result::ok);
        let locals: u64 = groups.map(|(count, _)| u64::from(count)).sum();
        // Each local is set to zero even where there is no branch.
        let mut branches = 1;
        let mut is_extended = false;
        let operators = body.get_operators_reader().into_iter().flat_map(|reader| reader.into_iter_with_offsets());
        for (operator, offset) in operators.map_while(Result::ok) {
            match operator {
                Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } | Operator::BrIf { .. } => {
                    branches += 1;
                }
                Operator::TryTable { .. } => {
                    branches += 1;
                    is_extended = true;
                }
                _ => is_extended |= module[offset] == ATOMIC_PREFIX,
            }
        }
        Self { locals_in_branches: locals.saturating_mul(branches), is_extended }
    }
}
