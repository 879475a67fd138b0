//! Arguments, variables, random bytes and signals.

use super::{Call, CallResult, Errno, GuestMemory};

fn total_size(list: &[String]) -> u64 {
    list.iter().map(|item| item.len() as u64 + 1).sum()
}

fn write_sizes(memory: &mut GuestMemory<'_>, list: &[String], count: u32, size: u32) -> CallResult<()> {
    memory.write_u32(count, list.len() as u32)?;
    memory.write_u32(size, total_size(list) as u32)
}

fn write_list(memory: &mut GuestMemory<'_>, list: &[String], pointers: u32, buffer: u32) -> CallResult<()> {
    let pointers = memory.range(pointers, list.len() as u64 * 4)?;
    let mut next = memory.range(buffer, total_size(list))?.start;
    for (pointer, item) in pointers.step_by(4).zip(list) {
        memory.write_u32(pointer as u32, next as u32)?;
        memory.write(next as u32, &[item.as_bytes(), b"\0"].concat())?;
        next += item.len() + 1;
    }
    Ok(())
}

impl Call<'_> {
    pub(super) fn args_sizes_get(&mut self, count: u32, size: u32) -> CallResult<()> {
        self.charge_bytes(self.process.args.len() as u64)?;
        write_sizes(&mut self.memory, &self.process.args, count, size)
    }

    pub(super) fn args_get(&mut self, pointers: u32, buffer: u32) -> CallResult<()> {
        self.charge_bytes(total_size(&self.process.args))?;
        write_list(&mut self.memory, &self.process.args, pointers, buffer)
    }

    pub(super) fn environ_sizes_get(&mut self, count: u32, size: u32) -> CallResult<()> {
        self.charge_bytes(self.process.env.len() as u64)?;
        write_sizes(&mut self.memory, &self.process.env, count, size)
    }

    pub(super) fn environ_get(&mut self, pointers: u32, buffer: u32) -> CallResult<()> {
        self.charge_bytes(total_size(&self.process.env))?;
        write_list(&mut self.memory, &self.process.env, pointers, buffer)
    }

    pub(super) fn random_get(&mut self, buffer: u32, length: u32) -> CallResult<()> {
        let range = self.memory.range(buffer, length.into())?;
        self.charge_bytes(length.into())?;
        self.world.random.fill(&mut self.memory.0[range]);
        Ok(())
    }

    pub(super) fn proc_raise(&mut self, _signal: u32) -> CallResult<()> {
        Err(Errno::NotSupported.into())
    }
}
