//! Arguments, variables and random bytes.

use super::call::Call;
use super::memory::GuestMemory;
use crate::ledger::price;
use crate::sandbox::kernel::{CallResult, Kernel, Process};

/// Chooses the arguments or the variables.
pub(super) type ListSelector = fn(&Process) -> &[Vec<u8>];
pub(super) const ARGS: ListSelector = |process| &process.args;
pub(super) const ENV: ListSelector = |process| &process.env;

fn total_size(list: &[Vec<u8>]) -> u64 {
    list.iter().map(|item| item.len() as u64 + 1).sum()
}

/// Charges for handing a list to the guest, and returns the list.
pub(super) fn charge_for_list(kernel: &mut Kernel, list: ListSelector) -> CallResult<&[Vec<u8>]> {
    kernel.charge_each(list(kernel.process()).len(), price::ARGUMENT)?;
    kernel.charge(total_size(list(kernel.process())) * price::BYTE)?;
    Ok(list(kernel.process()))
}

fn write_sizes(memory: &mut GuestMemory<'_>, list: &[Vec<u8>], count: u32, size: u32) -> CallResult<()> {
    memory.write_u32(count, list.len() as u32)?;
    memory.write_u32(size, total_size(list) as u32)
}

fn write_list(memory: &mut GuestMemory<'_>, list: &[Vec<u8>], pointers: u32, buffer: u32) -> CallResult<()> {
    let pointers = memory.range(pointers, list.len() as u64 * 4)?;
    let mut next = memory.range(buffer, total_size(list))?.start;
    for (pointer, item) in pointers.step_by(4).zip(list) {
        memory.write_u32(pointer as u32, next as u32)?;
        memory.write(next as u32, &[&item[..], b"\0"].concat())?;
        next += item.len() + 1;
    }
    Ok(())
}

impl Call<'_> {
    pub(super) fn args_sizes_get(&mut self, count: u32, size: u32) -> CallResult<()> {
        write_sizes(&mut self.memory, charge_for_list(self.kernel, ARGS)?, count, size)
    }

    pub(super) fn args_get(&mut self, pointers: u32, buffer: u32) -> CallResult<()> {
        write_list(&mut self.memory, charge_for_list(self.kernel, ARGS)?, pointers, buffer)
    }

    pub(super) fn environ_sizes_get(&mut self, count: u32, size: u32) -> CallResult<()> {
        write_sizes(&mut self.memory, charge_for_list(self.kernel, ENV)?, count, size)
    }

    pub(super) fn environ_get(&mut self, pointers: u32, buffer: u32) -> CallResult<()> {
        write_list(&mut self.memory, charge_for_list(self.kernel, ENV)?, pointers, buffer)
    }

    pub(super) fn random_get(&mut self, buffer: u32, length: u32) -> CallResult<()> {
        let range = self.memory.range(buffer, length.into())?;
        self.kernel.fill_with_random(&mut self.memory.0[range])
    }
}
