//! The members of a zip archive, in memory and still compressed.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use flate2::bufread::DeflateDecoder;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchive, ZipArchiveWriter};

use crate::codec::Format;
use crate::deflate::Deflater;
use errors::invalid_data;

pub struct Member<'a> {
    /// The member's path. A directory's path ends with a slash.
    pub name: String,
    /// The Unix mode, including the bits for the file's type.
    pub mode: u32,
    pub modified: i64,
    pub method: CompressionMethod,
    pub is_encrypted: bool,
    pub checksum: u32,
    pub size: u64,
    pub data: Cow<'a, [u8]>,
}

impl Member<'_> {
    /// Makes a member from a file's content, which is deflated unless deflating saves nothing.
    pub fn new(name: String, mode: u32, modified: i64, content: Vec<u8>, level: u32) -> io::Result<Self> {
        let (size, checksum) = (content.len() as u64, rawzip::crc32(&content));
        let (mut method, mut data) = (CompressionMethod::STORE, content);
        if level > 0 && size > 0 {
            let mut deflater = Deflater::new(Vec::new(), level)?;
            deflater.write_all(&data)?;
            deflater.finish()?;
            if deflater.output().len() < data.len() {
                (method, data) = (CompressionMethod::DEFLATE, std::mem::take(deflater.output()));
            }
        }
        Ok(Self { name, mode, modified, method, is_encrypted: false, checksum, size, data: data.into() })
    }

    pub fn is_stored(&self) -> bool {
        self.method == CompressionMethod::STORE
    }

    /// Decompresses the content into `output`, and verifies the checksum.
    pub fn copy_to(&self, output: impl Write) -> io::Result<()> {
        let mut content: Box<dyn Read> = match self.method {
            _ if self.is_encrypted => return Err(invalid_data("encryption is not supported")),
            CompressionMethod::STORE => Box::new(&*self.data),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(&*self.data)),
            CompressionMethod::BZIP2 => Format::Bzip2.decoder(&*self.data)?,
            other => return Err(invalid_data(&format!("compression method {} is not supported", other.as_u16()))),
        };
        let mut output = flate2::CrcWriter::new(output);
        io::copy(&mut content, &mut output)?;
        output.flush()?;
        match output.crc().sum() {
            found if found == self.checksum => Ok(()),
            found => Err(invalid_data(&format!("bad CRC {found:08x}  (should be {:08x})", self.checksum))),
        }
    }
}

/// Returns the share that compression saved, rounded, on a scale of `whole`: 100 gives a percentage.
pub fn saving(size: u64, compressed: u64, whole: f64) -> f64 {
    if size == 0 { 0.0 } else { (whole * (size as f64 - compressed as f64) / size as f64).round() }
}

/// Parses an archive, and returns its members and its comment.
pub fn read(bytes: &[u8]) -> Result<(Vec<Member<'_>>, Vec<u8>), rawzip::Error> {
    let archive = ZipArchive::from_slice(bytes)?;
    let mut members = Vec::new();
    for record in archive.entries() {
        let record = record?;
        let (start, end) = archive.get_entry(record.wayfinder())?.compressed_data_range();
        let time = record.last_modified();
        let (year, month, day) = (time.year(), time.month(), time.day());
        let time = UtcDateTime::from_components(year, month, day, time.hour(), time.minute(), time.second(), 0);
        members.push(Member {
            name: String::from_utf8_lossy(record.file_path().as_bytes()).into_owned(),
            mode: record.mode().value(),
            modified: time.map_or(0, |time| time.to_unix()),
            method: record.compression_method(),
            is_encrypted: record.flags().is_encrypted(),
            checksum: record.crc32(),
            size: record.uncompressed_size_hint(),
            data: bytes[start as usize..end as usize].into(),
        });
    }
    Ok((members, archive.comment().as_bytes().to_vec()))
}

pub fn write(members: &[Member], comment: Vec<u8>) -> Result<Vec<u8>, rawzip::Error> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    archive.set_comment(comment);
    for member in members {
        let time = UtcDateTime::from_unix(member.modified);
        if member.name.ends_with('/') {
            archive.new_dir(&member.name).last_modified(time).unix_permissions(member.mode).create()?;
            continue;
        }
        let file = archive.new_file(&member.name).last_modified(time).unix_permissions(member.mode);
        let (mut entry, _) = file.compression_method(member.method).start()?;
        entry.write_all(&member.data)?;
        entry.finish(DataDescriptorOutput::new(member.checksum, member.size))?;
    }
    archive.finish()
}
