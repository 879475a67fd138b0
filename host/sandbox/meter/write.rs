//! Writes a function's body with its charges and checks.

use wasm_encoder::{BlockType, BranchHint, InstructionSink};
use wasmparser::{FunctionBody, Operator, ValType};

use super::read::{self, Instruction};
use super::{Role, plan, spill};

/// wasmtime refuses a function that has more locals than this.
const MAX_LOCALS: usize = 50_000;

/// The indices of what the meter has added to a module.
#[derive(Clone, Copy)]
pub(super) struct AddedIndices {
    /// The counter's global. The spare globals of `spill.rs` follow it.
    pub counter: u32,
    /// The host's function. It is imported after the module's own imports, so each later function's index rises by one.
    pub slice_ended: u32,
    /// The functions of `bulk.rs`.
    pub charge_bytes: u32,
    pub charge_elements: u32,
    pub copy: u32,
    pub fill: u32,
}

impl AddedIndices {
    pub fn renumbered(self, function: u32) -> u32 {
        if function < self.slice_ended { function } else { function + 1 }
    }
}

/// A function's body, as it is being written.
pub(super) struct Body {
    added: AddedIndices,
    pub bytes: Vec<u8>,
    /// A local that has the counter's value, while the code is in a loop that calls nothing.
    cached_counter: Option<u32>,
    /// Hints that have the compiler put the calls of the host out of the way of the code that is run.
    pub hints: Vec<BranchHint>,
}

impl Body {
    /// Starts a body with `locals`, the declaration that each body begins with.
    pub fn new(added: AddedIndices, locals: &[u8]) -> Self {
        Self { added, bytes: locals.to_vec(), cached_counter: None, hints: Vec::new() }
    }

    pub fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.bytes)
    }

    fn charge(&mut self, fuel: u64) {
        if fuel == 0 {
            return;
        }
        let counter = self.added.counter;
        let fuel = fuel.cast_signed();
        match self.cached_counter {
            // The counter is still written, so that no way out of the loop has to do that.
            Some(local) => self.sink().local_get(local).i64_const(fuel).i64_sub().local_tee(local).global_set(counter),
            None => self.sink().global_get(counter).i64_const(fuel).i64_sub().global_set(counter),
        };
    }

    pub fn check(&mut self) {
        self.check_and_spill(&[]);
    }

    /// Writes a check that keeps locals in spare globals across its call. `spilled` comes from [`spill::choose`].
    fn check_and_spill(&mut self, spilled: &[(u32, u32)]) {
        let AddedIndices { counter, slice_ended, .. } = self.added;
        match self.cached_counter {
            Some(local) => self.sink().local_get(local),
            None => self.sink().global_get(counter),
        };
        self.sink().i64_const(0).i64_lt_s();
        self.hints.push(BranchHint { branch_func_offset: self.bytes.len() as u32, branch_hint_value: 0 });
        self.sink().if_(BlockType::Empty);
        for (local, spare) in spilled {
            self.sink().local_get(*local).global_set(counter + 1 + spare);
        }
        self.sink().call(slice_ended);
        for (local, spare) in spilled {
            self.sink().global_get(counter + 1 + spare).local_set(*local);
        }
        if let Some(local) = self.cached_counter {
            self.sink().global_get(counter).local_set(local);
        }
        self.sink().end();
    }

    fn cache_counter(&mut self, local: u32) {
        let counter = self.added.counter;
        self.sink().global_get(counter).local_set(local);
        self.cached_counter = Some(local);
    }
}

/// Returns a function's body with its charges and checks. The function must be valid.
pub(super) fn metered(
    function: &FunctionBody<'_>,
    parameters: &[ValType],
    role: Role,
    added: AddedIndices,
) -> wasmparser::Result<Body> {
    let code = read::instructions(function, role)?;
    let plan = plan::plan(&code)?;
    let mut locals = function.get_locals_reader()?.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut local_types = parameters.to_vec();
    local_types.extend(locals.iter().flat_map(|(count, of_type)| std::iter::repeat_n(*of_type, *count as usize)));
    let spare_local = local_types.len() as u32;
    let has_spare_local = local_types.len() < MAX_LOCALS;
    if has_spare_local {
        locals.push((1, ValType::I64));
    }
    let locals = locals.into_iter().map(|(count, of_type)| (count, of_type.try_into().expect("it is a valid type")));
    let mut body = Body::new(added, &wasm_encoder::Function::new(locals).into_raw_body());
    body.charge(plan.at_entry);
    if plan.checks_at_entry {
        body.check();
    }
    let mut end_of_cached_loop = 0;
    for (index, (instruction, additions)) in code.iter().zip(plan.additions).enumerate() {
        let Instruction { operator, bytes, is_call, .. } = instruction;
        if index > end_of_cached_loop {
            body.cached_counter = None;
        }
        body.charge(additions.before);
        if additions.checks_before {
            body.check();
        }
        match operator {
            Operator::Call { function_index } => {
                body.sink().call(added.renumbered(*function_index));
            }
            Operator::RefFunc { function_index } => {
                body.sink().ref_func(added.renumbered(*function_index));
            }
            Operator::Loop { .. } => {
                if let (Some(end), None) = (additions.end_without_calls, body.cached_counter)
                    && has_spare_local
                {
                    body.cache_counter(spare_local);
                    end_of_cached_loop = end;
                }
                body.bytes.extend_from_slice(bytes);
                body.charge(additions.at_head);
                match additions.end_without_calls {
                    Some(end) => body.check_and_spill(&spill::choose(&code[index..end], &local_types)),
                    None => body.check(),
                }
            }
            Operator::BrIf { relative_depth } if additions.on_side_path > 0 => {
                body.sink().if_(BlockType::Empty);
                body.charge(additions.on_side_path);
                body.sink().br(relative_depth + 1).end();
            }
            Operator::End if additions.on_side_path > 0 => {
                body.sink().else_();
                body.charge(additions.on_side_path);
                body.sink().end();
            }
            Operator::MemoryCopy { .. } if *is_call => {
                body.sink().call(added.copy);
            }
            Operator::MemoryFill { .. } => {
                body.sink().call(added.fill);
            }
            Operator::MemoryInit { .. } => {
                body.sink().call(added.charge_bytes);
                body.bytes.extend_from_slice(bytes);
            }
            Operator::TableInit { .. } | Operator::TableCopy { .. } | Operator::TableFill { .. } => {
                body.sink().call(added.charge_elements);
                body.bytes.extend_from_slice(bytes);
            }
            _ => body.bytes.extend_from_slice(bytes),
        }
    }
    Ok(body)
}
