//! Standard output, with long lines continued after a backslash.

use std::io::{self, BufWriter, Stdout, Write};

pub struct Output {
    out: BufWriter<Stdout>,
    line_length: usize,
    column: usize,
}

impl Output {
    pub fn new(line_length: usize) -> Self {
        Self { out: BufWriter::new(io::stdout()), line_length, column: 0 }
    }

    pub fn write(&mut self, text: &[u8]) -> io::Result<()> {
        for &byte in text {
            if byte == b'\n' {
                self.column = 0;
            } else if self.column + 2 == self.line_length {
                self.out.write_all(b"\\\n")?;
                self.column = 1;
            } else {
                self.column += 1;
            }
            self.out.write_all(&[byte])?;
        }
        if text.ends_with(b"\n") { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
