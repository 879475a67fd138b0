//! Checked access to a guest's memory.

use std::ops::Range;

use super::{Call, CallResult, Errno};
use crate::ledger::price;

const MAX_SPANS: u32 = 1024;
/// Keeps the copy of a path small. The filesystem's own limit is lower.
const MAX_PATH_BYTES: u32 = 1 << 14;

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
        Ok(std::array::from_fn(|place| u32::from_le_bytes(fields[place])))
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

    /// Most of WASI's records can be written as whole 64-bit words.
    pub fn write_words<const N: usize>(&mut self, address: u32, words: [u64; N]) -> CallResult<()> {
        self.write(address, words.map(u64::to_le_bytes).as_flattened())
    }
}

impl Call<'_> {
    /// Reads a list of addresses and lengths, and checks each.
    pub(super) fn spans(&mut self, address: u32, count: u32) -> CallResult<Vec<Range<usize>>> {
        if count > MAX_SPANS {
            return Err(Errno::Invalid.into());
        }
        self.kernel.charge_each(count as usize, price::BUFFER)?;
        let (pairs, _) = self.memory.0[self.memory.range(address, u64::from(count) * 8)?].as_chunks::<8>();
        let pairs = pairs.iter().map(|pair| u64::from_le_bytes(*pair));
        pairs.map(|pair| self.memory.range(pair as u32, pair >> 32)).collect()
    }

    pub(super) fn path(&mut self, address: u32, length: u32) -> CallResult<String> {
        if length > MAX_PATH_BYTES {
            return Err(Errno::NameTooLong.into());
        }
        self.charge_bytes(length as usize)?;
        let bytes = &self.memory.0[self.memory.range(address, length.into())?];
        Ok(str::from_utf8(bytes).map_err(|_| Errno::IllegalSequence)?.into())
    }
}
