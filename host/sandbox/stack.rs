//! The sizes of native stacks, and how many large ones an execution may have.

use crate::common::units::Bytes;

pub(super) const MAX_DEEP_STACKS: u32 = 4;

/// The size of a process's native stack. Only the pages that are reached take memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stack {
    /// For a recursion that is a million calls deep.
    Deep,
    Shallow,
    /// For each thread of a runtime, which keeps its own recursion within bounds. Python's frames in memory may fill
    /// 16 MiB before it raises an exception, and its native ones can then take more than 128 MiB.
    Medium,
}

impl Stack {
    pub fn bytes(self) -> usize {
        match self {
            Self::Deep => 256 << 20,
            Self::Shallow => 16 << 20,
            Self::Medium => 224 << 20,
        }
    }
}

/// Returns how many of an execution's processes may have a deep stack at once. No other limit counts stacks.
pub(super) fn deep_stacks(memory_limit: Bytes) -> u32 {
    (memory_limit.0 / Stack::Deep.bytes() as u64).clamp(2, MAX_DEEP_STACKS.into()) as u32
}
