//! Links the extension into the large module.

use std::collections::{BTreeMap, HashMap};

use wasmparser::FuncType;

use super::SplitError;
use super::read::{Callee, Function, FunctionId, Module};

/// The large module with our own modules linked in. The large module's functions and types keep their numbers.
pub(super) struct Program<'a> {
    pub module: Module<'a>,
    /// The id of the extension's first function. All lower ids are the large module's.
    pub first_of_extension: FunctionId,
    /// For each function of the kernels, the function of the large module whose part it goes into.
    pub placed_with: HashMap<FunctionId, FunctionId>,
    /// From each replaced function to the one that is used instead.
    pub replacements: BTreeMap<FunctionId, FunctionId>,
    /// The large module's functions by name. A name that several of them share maps to `None`.
    names: HashMap<&'a str, Option<FunctionId>>,
}

impl Program<'_> {
    pub fn function(&self, id: FunctionId) -> &Function<'_> {
        &self.module.functions[id as usize]
    }

    pub fn find(&self, name: &str) -> Result<FunctionId, SplitError> {
        match self.names.get(name) {
            Some(Some(id)) => Ok(*id),
            Some(None) => Err(format!("several functions are called `{name}`").into()),
            None => Err(format!("no function is called `{name}`").into()),
        }
    }

    fn find_with_type(&self, name: &str, type_index: u32) -> Result<FunctionId, SplitError> {
        let id = self.find(name)?;
        let [found, expected] =
            [self.function(id).type_index, type_index].map(|index| &self.module.types[index as usize]);
        if found == expected { Ok(id) } else { Err(format!("`{name}` is a {found}, and not a {expected}").into()) }
    }
}

pub(super) fn link<'a>(mut large: Module<'a>, extension: Module<'a>) -> Result<Program<'a>, SplitError> {
    check_room(&large, &extension)?;
    let mut names = HashMap::new();
    for (id, function) in (0..).zip(&large.functions).filter(|(_, function)| function.imported_from.is_none()) {
        names.entry(function.name).and_modify(|known| *known = None).or_insert(Some(id));
    }
    large.exports.clear();
    large.globals[0].value = extension.globals[0].value;
    let mut program = Program {
        first_of_extension: large.functions.len() as u32,
        module: large,
        placed_with: HashMap::new(),
        replacements: BTreeMap::new(),
        names,
    };
    join(&mut program, extension)?;
    Ok(program)
}

/// Appends all functions of a module of ours, and applies its replacements. Its imports of the large module's functions
/// are appended too, but are never called.
pub(super) fn join<'a>(program: &mut Program<'a>, added: Module<'a>) -> Result<(), SplitError> {
    // The program's index for each of the added module's types.
    let types = Vec::from_iter(added.types.iter().map(|added| find_or_add_type(&mut program.module.types, added)));

    let first = program.module.functions.len() as u32;
    for (name, id) in &added.exports {
        let Some(name) = name.strip_prefix("replace.") else {
            program.module.exports.push((name, first + id));
            continue;
        };
        let replaced = program.find_with_type(name, types[added.functions[*id as usize].type_index as usize])?;
        if program.replacements.insert(replaced, first + id).is_some() {
            return Err(format!("`{name}` is replaced twice").into());
        }
    }
    let replace = |id| program.replacements.get(&id).copied().unwrap_or(id);
    // The program's id for each of the added module's functions.
    let mut ids = Vec::new();
    for (id, function) in (first..).zip(&added.functions) {
        let find = || program.find_with_type(function.name, types[function.type_index as usize]);
        ids.push(match function.imported_from {
            Some("env") => replace(find()?),
            Some("original") => find()?,
            _ => id,
        });
    }

    // An earlier replacement still calls its original, so only the new ones are applied.
    let replace = |id| match program.replacements.get(&id) {
        Some(replacement) if *replacement >= first => *replacement,
        _ => id,
    };
    let module = &mut program.module;
    module.functions.iter_mut().for_each(|function| renumber(function, replace, |index| index));
    module.table.iter_mut().for_each(|(_, id)| *id = replace(*id));
    for mut function in added.functions {
        renumber(&mut function, |id| ids[id as usize], |index| types[index as usize]);
        module.functions.push(function);
    }
    module.table.extend(added.table.iter().map(|(slot, id)| (*slot, ids[*id as usize])));
    module.data.extend(added.data);
    Ok(())
}

fn find_or_add_type(types: &mut Vec<FuncType>, wanted: &FuncType) -> u32 {
    if let Some(index) = types.iter().position(|known| known == wanted) {
        return index as u32;
    }
    types.push(wanted.clone());
    types.len() as u32 - 1
}

/// Maps the function's own type, and the functions and types that its calls name, to new numbers.
fn renumber(function: &mut Function<'_>, new_id: impl Fn(FunctionId) -> FunctionId, new_type: impl Fn(u32) -> u32) {
    function.type_index = new_type(function.type_index);
    for call in &mut function.calls {
        call.callee = match call.callee {
            Callee::Function(id) => Callee::Function(new_id(id)),
            Callee::OfType(index) => Callee::OfType(new_type(index)),
            Callee::Trap => Callee::Trap,
        };
    }
}

/// Checks that the fixed addresses and table slots that the extension was linked for are free.
fn check_room(large: &Module<'_>, extension: &Module<'_>) -> Result<(), SplitError> {
    let ([stack, ..], [own_stack]) = (&large.globals[..], &extension.globals[..]) else {
        return Err("the extension must have a stack pointer, and no other global".into());
    };
    let fits =
        |(address, bytes): &(u32, &[u8])| *address >= own_stack.value && address + bytes.len() as u32 <= stack.value;
    if !extension.data.iter().all(fits) {
        return Err("the extension's data does not fit at the top of the stack".into());
    }
    match (large.table.last(), extension.table.first()) {
        (Some((last, _)), Some((first, _))) if first <= last => {
            Err("the extension's places in the table are taken".into())
        }
        _ => Ok(()),
    }
}
