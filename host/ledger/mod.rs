//! An execution's one account of time, memory, disk and output.

mod limits;
pub(crate) mod price;

#[cfg(feature = "cli")]
pub(crate) use limits::LimitOverrides;
pub(crate) use limits::{Limits, MAX_PROCESSES, MAX_THREADS, MAX_UTILITIES};

/// The limit that refused a charge.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Limit {
    Time,
    Memory,
    Output,
    Disk,
    Files,
}

/// What has been added to the mounted files.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Space {
    pub bytes: u64,
    pub files: u64,
}

/// What an execution has used so far. Each charge that would exceed a limit is refused.
pub(crate) struct Ledger {
    limits: Limits,
    /// The execution's clock. It stops one unit past the time limit.
    fuel: u64,
    memory: u64,
    peak_memory: u64,
    output: u64,
    space: Space,
}

impl Ledger {
    pub fn new(limits: Limits) -> Self {
        Self { limits, fuel: 0, memory: 0, peak_memory: 0, output: 0, space: Space::default() }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The execution's clock: all fuel used so far, including the time spent asleep.
    pub fn now(&self) -> u64 {
        self.fuel
    }

    /// The first moment that is past the time limit.
    pub fn end_of_time(&self) -> u64 {
        self.limits.time.0 + 1
    }

    pub fn is_out_of_time(&self) -> bool {
        self.fuel == self.end_of_time()
    }

    /// Records work that is done already, and so cannot be refused.
    pub fn spend(&mut self, fuel: u64) {
        self.fuel = self.fuel.saturating_add(fuel).min(self.end_of_time());
    }

    /// Pays for work that is about to be done. If the charge is refused, the execution's time is up.
    pub fn charge(&mut self, fuel: u64) -> Result<(), Limit> {
        self.spend(fuel);
        if self.is_out_of_time() { Err(Limit::Time) } else { Ok(()) }
    }

    pub fn charge_each(&mut self, count: u64, price: u64) -> Result<(), Limit> {
        self.charge(count.saturating_mul(price))
    }

    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// The peak of [`memory`](Self::memory) so far.
    pub fn peak_memory(&self) -> u64 {
        self.peak_memory
    }

    pub fn check_memory(&self, bytes: u64) -> Result<(), Limit> {
        if bytes > self.limits.memory.0 - self.memory { Err(Limit::Memory) } else { Ok(()) }
    }

    pub fn take_memory(&mut self, bytes: u64) -> Result<(), Limit> {
        self.check_memory(bytes)?;
        self.memory += bytes;
        self.peak_memory = self.peak_memory.max(self.memory);
        Ok(())
    }

    pub fn return_memory(&mut self, bytes: u64) {
        self.memory -= bytes;
    }

    /// Charges for printing up to `bytes` bytes, and returns how many the limit allows.
    pub fn take_output(&mut self, bytes: usize) -> usize {
        let allowed = (self.limits.output.0 - self.output).min(bytes as u64);
        self.output += allowed;
        allowed as usize
    }

    #[cfg(test)]
    pub fn space(&self) -> Space {
        self.space
    }

    /// Takes disk space, and charges for the time that storing the bytes will take.
    pub fn take_space(&mut self, added: Space) -> Result<(), Limit> {
        if added.bytes > self.limits.disk.0 - self.space.bytes {
            return Err(Limit::Disk);
        }
        if added.files > self.limits.files - self.space.files {
            return Err(Limit::Files);
        }
        self.charge_each(added.bytes, price::STORED_BYTE)?;
        self.space.bytes += added.bytes;
        self.space.files += added.files;
        Ok(())
    }

    pub fn return_space(&mut self, freed: Space) {
        self.space.bytes -= freed.bytes;
        self.space.files -= freed.files;
    }
}
