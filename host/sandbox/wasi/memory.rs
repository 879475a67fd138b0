//! Checked access to a guest's memory.

use std::ops::Range;

use crate::sandbox::kernel::{CallResult, Errno};

pub(super) struct GuestMemory<'a>(pub &'a mut [u8]);

impl GuestMemory<'_> {
    pub fn range(&self, address: u32, length: u64) -> CallResult<Range<usize>> {
        let end = u64::from(address) + length;
        if end <= self.0.len() as u64 { Ok(address as usize..end as usize) } else { Err(Errno::Fault.into()) }
    }

    pub fn span(&self, range: &Range<usize>) -> &[u8] {
        &self.0[range.clone()]
    }

    pub fn read_u32s<const N: usize>(&self, address: u32) -> CallResult<[u32; N]> {
        let (fields, _) = self.0[self.range(address, 4 * N as u64)?].as_chunks::<4>();
        Ok(std::array::from_fn(|index| u32::from_le_bytes(fields[index])))
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> CallResult<()> {
        let range = self.range(address, bytes.len() as u64)?;
        self.0[range].copy_from_slice(bytes);
        Ok(())
    }

    pub fn write_u32(&mut self, address: u32, value: u32) -> CallResult<()> {
        self.write(address, &value.to_le_bytes())
    }

    pub fn write_u32s<const N: usize>(&mut self, address: u32, fields: [u32; N]) -> CallResult<()> {
        self.write(address, fields.map(u32::to_le_bytes).as_flattened())
    }

    /// Writes whole 64-bit words, which is how most of WASI's records can be written.
    pub fn write_words<const N: usize>(&mut self, address: u32, words: [u64; N]) -> CallResult<()> {
        self.write(address, words.map(u64::to_le_bytes).as_flattened())
    }
}
