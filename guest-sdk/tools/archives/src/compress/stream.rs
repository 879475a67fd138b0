//! Compresses or decompresses one input.

use std::io::{self, BufReader, ErrorKind, Read, Write};

use super::options::{Action, Options};
use crate::codec::{BUFFER_SIZE, Counted, Format, peek};
use crate::gzip;

#[derive(Default)]
pub struct Summary {
    pub compressed: u64,
    pub plain: u64,
    /// The gzip header. This field and the two below are known only for gzip.
    pub header: gzip::Header,
    pub checksum: u32,
    pub has_trailing_garbage: bool,
}

impl Summary {
    /// How much smaller the data became, as gzip shows it.
    pub fn saving(&self) -> String {
        let saved = self.plain as f64 - self.compressed as f64 + self.header.overhead() as f64;
        format!("{:5.1}%", if self.plain == 0 { 0.0 } else { 100.0 * saved / self.plain as f64 })
    }
}

pub fn compress(
    options: &Options,
    input: &mut dyn Read,
    output: &mut dyn Write,
    header: gzip::Header,
) -> io::Result<Summary> {
    let mut output = Counted::new(output);
    let mut encoder = options.format.encoder(Box::new(&mut output), options.level, &header)?;
    let plain = io::copy(&mut BufReader::with_capacity(BUFFER_SIZE, input), &mut encoder)?;
    encoder.close()?;
    Ok(Summary { compressed: output.count, plain, header, ..Summary::default() })
}

pub fn decompress(options: &Options, input: &mut dyn Read, output: &mut dyn Write) -> io::Result<Summary> {
    let mut counted = Counted::new(input);
    let (start, mut input) = peek(&mut counted, 6)?;
    let mut summary = Summary::default();
    match Format::detect(&start).filter(|found| found.program() == options.format.program()) {
        Some(Format::Gzip) => {
            let mut decoder = gzip::Decoder::new(&mut input)?;
            summary.plain = io::copy(&mut decoder, output)?;
            summary.checksum = decoder.checksum();
            summary.has_trailing_garbage = decoder.has_trailing_garbage;
            summary.header = decoder.header;
        }
        Some(format) => summary.plain = io::copy(&mut format.decoder(&mut input)?, output)?,
        None if options.force && options.to_stdout && options.action == Action::Decompress => {
            summary.plain = io::copy(&mut input, output)?;
        }
        None if start.len() < 2 && options.format.program() != "xz" => return Err(ErrorKind::UnexpectedEof.into()),
        None => return Err(options.format.wrong_format()),
    }
    output.flush()?;
    drop(input);
    summary.compressed = counted.count;
    Ok(summary)
}
