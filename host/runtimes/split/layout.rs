//! Decides which part each function goes into, and its slot in the table.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::link::Program;
use super::read::{FunctionId, Module};
use super::{Split, SplitError};

/// The size of a part. This much compiles in a second or two. A linker keeps each library's functions together, so a
/// program reaches few of the parts.
const PART_BYTES: usize = 1 << 20;
/// The size of a part when the core has just the functions that training called. It is small because a program then
/// calls a few scattered others.
const RARE_PART_BYTES: usize = 64 << 10;
/// Added table slots start at a multiple of this, so that a small change of the extension changes no part.
const SLOT_ALIGNMENT: u32 = 4096;

/// The module that a function goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Core,
    Part(u32),
}

pub(super) struct Layout {
    /// By function id.
    homes: Vec<Home>,
    /// How many parts there are.
    pub parts: u32,
    /// Each filled slot with its function: first the program's own table, and then the functions that are called from
    /// outside their part.
    pub table: Vec<(u32, FunctionId)>,
    /// The table slot of each function that has one.
    pub slots: HashMap<FunctionId, u32>,
}

impl Layout {
    /// Puts the functions that `split` names in the core, and fills parts with the others in their order.
    pub fn new(program: &Program<'_>, split: &Split) -> Result<Self, SplitError> {
        let is_in_core = find_core(program, split)?;
        let mut homes = Vec::new();
        let mut part = 0;
        let mut bytes = 0;
        for ((id, function), is_in_core) in (0..).zip(&program.module.functions).zip(is_in_core) {
            if let Some(neighbour) = program.placed_with.get(&id) {
                homes.push(homes[*neighbour as usize]);
                continue;
            }
            if is_in_core {
                homes.push(Home::Core);
                continue;
            }
            if bytes >= PART_BYTES {
                part += 1;
                bytes = 0;
            }
            bytes += function.code.len();
            homes.push(Home::Part(part));
        }

        Ok(Self::with_homes(&program.module, homes, part + 1))
    }

    /// Puts the chosen functions in the core, and the others in small parts.
    pub fn around_core(module: &Module<'_>, is_chosen: impl Fn(FunctionId) -> bool) -> Self {
        let mut homes = Vec::new();
        let mut parts = 0;
        let mut bytes_left = 0;
        for (id, function) in (0..).zip(&module.functions) {
            let is_exported = module.exports.iter().any(|(_, exported)| *exported == id);
            if is_chosen(id) || is_exported || function.imported_from.is_some() {
                homes.push(Home::Core);
                continue;
            }
            if function.code.len() > bytes_left {
                parts += 1;
                bytes_left = RARE_PART_BYTES;
            }
            bytes_left = bytes_left.saturating_sub(function.code.len());
            homes.push(Home::Part(parts - 1));
        }
        Self::with_homes(module, homes, parts)
    }

    /// Gives a table slot to each function of a part that is called from outside that part.
    fn with_homes(module: &Module<'_>, homes: Vec<Home>, parts: u32) -> Self {
        let mut table = module.table.clone();
        let mut slots = HashMap::from_iter(table.iter().map(|(slot, id)| (*id, *slot)));
        let mut next_slot = table.last().map_or(1, |(slot, _)| slot + 1).next_multiple_of(SLOT_ALIGNMENT);
        for (function, home) in module.functions.iter().zip(&homes) {
            for callee in function.direct_callees() {
                let callee_home = homes[callee as usize];
                let is_called_directly = callee_home == Home::Core || callee_home == *home;
                if !is_called_directly && let Entry::Vacant(vacant) = slots.entry(callee) {
                    vacant.insert(next_slot);
                    table.push((next_slot, callee));
                    next_slot += 1;
                }
            }
        }
        Self { homes, parts, table, slots }
    }

    pub fn home(&self, id: FunctionId) -> Home {
        self.homes[id as usize]
    }

    pub fn functions_in(&self, home: Home) -> impl Iterator<Item = FunctionId> {
        (0..self.homes.len() as u32).filter(move |id| self.home(*id) == home)
    }
}

/// For each function, whether it is in the core.
fn find_core(program: &Program<'_>, split: &Split) -> Result<Vec<bool>, SplitError> {
    let functions = &program.module.functions;
    let mut is_in_core = Vec::from_iter(functions.iter().map(|function| function.imported_from.is_some()));
    is_in_core[program.first_of_extension as usize..].fill(true);
    for [first, last] in &split.core {
        is_in_core[program.find(first)? as usize..=program.find(last)? as usize].fill(true);
    }
    let mut unvisited = split.core_with_callees.iter().map(|name| program.find(name)).collect::<Result<Vec<_>, _>>()?;
    while let Some(id) = unvisited.pop() {
        is_in_core[id as usize] = true;
        unvisited.extend(program.function(id).direct_callees().filter(|callee| !is_in_core[*callee as usize]));
    }
    Ok(is_in_core)
}
