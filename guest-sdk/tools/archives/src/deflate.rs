//! Compresses with zlib itself, which for small files gives exactly the bytes that `gzip` and `zip` write.

#![allow(unsafe_code, reason = "zlib is a C library")]

use std::ffi::c_int;
use std::io::{self, Write};
use std::mem::MaybeUninit;

use libz_sys::{Z_DEFAULT_STRATEGY, Z_DEFLATED, Z_FINISH, Z_NO_FLUSH, Z_OK, Z_STREAM_ERROR, z_stream};

/// Selects a window of 32 KiB. The minus sign tells zlib to write no header.
const WINDOW_BITS: c_int = -15;
/// The memory level that gives zlib a hash table of the same size as `gzip`'s.
const MEMORY_LEVEL: c_int = 8;
const BUFFER_SIZE: usize = 32 * 1024;

pub struct Deflater<W> {
    /// Boxed since zlib keeps the address. `MaybeUninit` allows null allocator functions, which `z_stream` forbids.
    stream: Box<MaybeUninit<z_stream>>,
    buffer: Vec<u8>,
    output: W,
}

impl<W: Write> Deflater<W> {
    pub fn new(output: W, level: u32) -> io::Result<Self> {
        let mut stream = Box::new(MaybeUninit::zeroed());
        // SAFETY: zlib asks for a zeroed stream.
        let status = unsafe {
            libz_sys::deflateInit2_(
                stream.as_mut_ptr(),
                level as c_int,
                Z_DEFLATED,
                WINDOW_BITS,
                MEMORY_LEVEL,
                Z_DEFAULT_STRATEGY,
                libz_sys::zlibVersion(),
                size_of::<z_stream>() as c_int,
            )
        };
        if status != Z_OK {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok(Self { stream, buffer: vec![0; BUFFER_SIZE], output })
    }

    pub fn output(&mut self) -> &mut W {
        &mut self.output
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.deflate(&[], Z_FINISH)
    }

    fn deflate(&mut self, input: &[u8], flush: c_int) -> io::Result<()> {
        // SAFETY: zlib initialised the stream in `new`.
        let stream = unsafe { self.stream.assume_init_mut() };
        stream.next_in = input.as_ptr().cast_mut();
        stream.avail_in = input.len() as u32;
        loop {
            stream.next_out = self.buffer.as_mut_ptr();
            stream.avail_out = BUFFER_SIZE as u32;
            // SAFETY: both buffers outlive the call, and zlib only reads the input.
            if unsafe { libz_sys::deflate(stream, flush) } == Z_STREAM_ERROR {
                return Err(io::Error::other("compression failed"));
            }
            self.output.write_all(&self.buffer[..BUFFER_SIZE - stream.avail_out as usize])?;
            if stream.avail_out != 0 {
                return Ok(());
            }
        }
    }
}

impl<W: Write> Write for Deflater<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(u32::MAX as usize);
        self.deflate(&bytes[..count], Z_NO_FLUSH)?;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl<W> Drop for Deflater<W> {
    fn drop(&mut self) {
        // SAFETY: zlib initialised the stream in `new`, and nothing uses the stream after this call.
        unsafe { libz_sys::deflateEnd(self.stream.as_mut_ptr()) };
    }
}
