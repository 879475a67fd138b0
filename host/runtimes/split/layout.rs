//! Decides which part each function goes into, and its place in the table.

use std::collections::HashMap;

use super::link::Program;
use super::read::{FunctionId, Module};
use super::{Failure, Split};

/// A part of this size compiles in a second or two. A linker keeps each library's functions together, so a program
/// reaches few of the parts.
const PART_BYTES: usize = 1 << 20;
/// Where only the functions that training has called are in the core, a program calls a few others here and there.
const RARE_PART_BYTES: usize = 64 << 10;
/// Added places in the table start at a multiple of this, so that a small change of the extension changes no part.
const PLACE_ALIGNMENT: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Core,
    Part(u32),
}

pub(super) struct Layout {
    homes: Vec<Home>,
    pub parts: u32,
    /// The program's table, and then the functions that are called from outside their part.
    pub table: Vec<(u32, FunctionId)>,
    pub places: HashMap<FunctionId, u32>,
}

impl Layout {
    pub fn new(program: &Program<'_>, split: &Split) -> Result<Self, Failure> {
        let is_in_core = find_core(program, split)?;
        let (mut homes, mut part, mut bytes) = (Vec::new(), 0, 0);
        for ((id, function), is_in_core) in (0..).zip(&program.module.functions).zip(is_in_core) {
            if let Some(neighbour) = program.neighbours.get(&id) {
                homes.push(homes[*neighbour as usize]);
                continue;
            }
            if is_in_core {
                homes.push(Home::Core);
                continue;
            }
            if bytes >= PART_BYTES {
                (part, bytes) = (part + 1, 0);
            }
            bytes += function.code.len();
            homes.push(Home::Part(part));
        }

        Ok(Self::with_homes(&program.module, homes, part + 1))
    }

    /// Puts the chosen functions in the core, and the others in small parts.
    pub fn around_core(module: &Module<'_>, is_chosen: impl Fn(FunctionId) -> bool) -> Self {
        let (mut homes, mut parts, mut room) = (Vec::new(), 0, 0);
        for (id, function) in (0..).zip(&module.functions) {
            let is_exported = module.exports.iter().any(|(_, exported)| *exported == id);
            if is_chosen(id) || is_exported || function.imported_from.is_some() {
                homes.push(Home::Core);
                continue;
            }
            if function.code.len() > room {
                (parts, room) = (parts + 1, RARE_PART_BYTES);
            }
            room = room.saturating_sub(function.code.len());
            homes.push(Home::Part(parts - 1));
        }
        Self::with_homes(module, homes, parts)
    }

    fn with_homes(module: &Module<'_>, homes: Vec<Home>, parts: u32) -> Self {
        let mut table = module.table.clone();
        let mut places = HashMap::from_iter(table.iter().map(|(place, id)| (*id, *place)));
        let mut next_place = table.last().map_or(1, |(place, _)| place + 1).next_multiple_of(PLACE_ALIGNMENT);
        for (function, home) in module.functions.iter().zip(&homes) {
            for callee in function.direct_callees().filter(|id| ![Home::Core, *home].contains(&homes[*id as usize])) {
                places.entry(callee).or_insert_with(|| {
                    table.push((next_place, callee));
                    next_place += 1;
                    next_place - 1
                });
            }
        }
        Self { homes, parts, table, places }
    }

    pub fn home(&self, id: FunctionId) -> Home {
        self.homes[id as usize]
    }

    pub fn functions_in(&self, home: Home) -> impl Iterator<Item = FunctionId> {
        (0..self.homes.len() as u32).filter(move |id| self.home(*id) == home)
    }
}

/// Says of each function whether it is in the core.
fn find_core(program: &Program<'_>, split: &Split) -> Result<Vec<bool>, Failure> {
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
