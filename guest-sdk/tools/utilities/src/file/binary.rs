//! The formats that are known by a magic number.

use super::{BYTES_READ, Kind};

/// The formats that need no check but the magic number, each with its description and MIME type.
const SIMPLE: [(&[u8], &str, &str); 9] = [
    (b"!<arch>\n", "current ar archive", "application/x-archive"),
    (b"\x28\xb5\x2f\xfd", "Zstandard compressed data (v0.8+), Dictionary ID: None", "application/zstd"),
    (b"7z\xbc\xaf\x27\x1c", "7-zip archive data", "application/x-7z-compressed"),
    (b"PK\x05\x06", "Zip archive data (empty)", "application/zip"),
    (b"\x5d\0\0\x80\0\xff", "LZMA compressed data, streamed", "application/x-lzma"),
    (b"\xff\xd8\xff", "JPEG image data", "image/jpeg"),
    (b"SQLite format 3\0", "SQLite 3.x database", "application/vnd.sqlite3"),
    (b"PAR1\x15", "Apache Parquet", "application/octet-stream"),
    (b"\x89HDF\r\n\x1a\n", "Hierarchical Data Format (version 5) data", "application/x-hdf5"),
];

struct Bytes<'a>(&'a [u8]);

impl Bytes<'_> {
    fn has(&self, offset: usize, magic: &[u8]) -> bool {
        self.0.get(offset..).is_some_and(|rest| rest.starts_with(magic))
    }

    /// Reads a little-endian number of `size` bytes at `offset`.
    fn number(&self, offset: usize, size: usize) -> Option<u64> {
        Some(
            self.0.get(offset..offset.checked_add(size)?)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)),
        )
    }

    fn big_endian(&self, offset: usize) -> Option<u32> {
        Some((self.number(offset, 4)? as u32).swap_bytes())
    }

    fn string(&self, offset: usize) -> Option<String> {
        Some(String::from_utf8_lossy(self.0.get(offset..)?.split(|&byte| byte == 0).next()?).into_owned())
    }
}

pub fn identify(bytes: &[u8], is_text: bool, is_file: bool) -> Option<Kind> {
    if let Some((_, description, mime_type)) = SIMPLE.iter().find(|(magic, ..)| bytes.starts_with(magic)) {
        return Some(Kind::binary(*description, mime_type));
    }
    let data = Bytes(bytes);
    let (description, mime_type) = match bytes {
        [b'%', b'P', b'D', b'F', b'-', major, b'.', minor, ..] => {
            (format!("PDF document, version {}.{}", char::from(*major), char::from(*minor)), "application/pdf")
        }
        _ if is_text => return None,
        _ if data.has(257, b"ustar  \0") => ("POSIX tar archive (GNU)".to_owned(), "application/x-tar"),
        _ if data.has(257, b"ustar\0") => ("POSIX tar archive".to_owned(), "application/x-tar"),
        [0, b'a', b's', b'm', ..] => {
            let version = data.number(4, 4)?;
            let name = if version == 1 { " (MVP)" } else { "" };
            (format!("WebAssembly (wasm) binary module version {version:#x}{name}"), "application/wasm")
        }
        [0x1f, 0x8b, 8, ..] => (gzip(&data, is_file)?, "application/gzip"),
        [b'B', b'Z', b'h', level @ b'1'..=b'9', ..] => {
            (format!("bzip2 compressed data, block size = {}00k", char::from(*level)), "application/x-bzip2")
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, _, check, ..] => {
            let check = name_of(u64::from(*check), &[(0, "NONE"), (1, "CRC32"), (4, "CRC64"), (10, "SHA-256")])?;
            (format!("XZ compressed data, checksum {check}"), "application/x-xz")
        }
        [b'P', b'K', 3, 4, version, _, _, _, method, ..] => {
            let method = name_of(u64::from(*method), &[(0, "store"), (8, "deflate"), (12, "bzip2"), (14, "lzma")])?;
            let needs = format!("at least v{}.{} to extract", version / 10, version % 10);
            (format!("Zip archive data, {needs}, compression method={method}"), "application/zip")
        }
        [0x89, b'P', b'N', b'G', ..] => (png(&data)?, "image/png"),
        [b'G', b'I', b'F', b'8', version @ (b'7' | b'9'), b'a', ..] => {
            let size = format!("{} x {}", data.number(6, 2)?, data.number(8, 2)?);
            (format!("GIF image data, version 8{}a, {size}", char::from(*version)), "image/gif")
        }
        [b'B', b'M', ..] if data.number(14, 4)? == 40 => {
            let size = format!("{} x {} x {}", data.number(18, 4)?, data.number(22, 4)? as i32, data.number(28, 2)?);
            (format!("PC bitmap, Windows 3.x format, {size}"), "image/bmp")
        }
        _ if data.has(0, b"RIFF") && data.has(8, b"WAVE") => {
            ("RIFF (little-endian) data, WAVE audio".to_owned(), "audio/x-wav")
        }
        _ if data.has(0, b"RIFF") && data.has(8, b"WEBP") => {
            ("RIFF (little-endian) data, Web/P image".to_owned(), "image/webp")
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', major, minor, ..] => {
            let length = data.number(8, 2)?;
            (format!("NumPy array, version {major}.{minor}, header length {length}"), "application/octet-stream")
        }
        [0x7f, b'E', b'L', b'F', ..] => elf(&data)?,
        _ => return None,
    };
    Some(Kind::binary(description, mime_type))
}

fn name_of(code: u64, names: &[(u64, &'static str)]) -> Option<&'static str> {
    names.iter().find(|(known, _)| *known == code).map(|(_, name)| *name)
}

fn gzip(data: &Bytes, is_file: bool) -> Option<String> {
    const HAS_EXTRA: u64 = 4;
    const HAS_NAME: u64 = 8;
    let mut parts = vec!["gzip compressed data".to_owned()];
    if data.number(3, 1)? & (HAS_EXTRA | HAS_NAME) == HAS_NAME {
        parts.push(format!("was \"{}\"", data.string(10)?));
    }
    if let seconds @ 1.. = data.number(4, 4)? {
        parts.push(format!(
            "last modified: {}",
            jiff::Timestamp::from_second(seconds as i64).ok()?.strftime("%a %b %e %T %Y")
        ));
    }
    parts.extend(name_of(data.number(8, 1)?, &[(2, "max compression"), (4, "max speed")]).map(Into::into));
    let systems = [(0, "from FAT filesystem (MS-DOS, OS/2, NT)"), (3, "from Unix"), (11, "from NTFS filesystem (NT)")];
    parts.extend(name_of(data.number(9, 1)?, &systems).map(Into::into));
    if is_file && (data.0.len() as u64) < BYTES_READ {
        parts.push(format!("original size modulo 2^32 {}", data.number(data.0.len() - 4, 4)?));
    }
    Some(parts.join(", "))
}

fn png(data: &Bytes) -> Option<String> {
    let colours = [(0, " grayscale"), (2, "/color RGB"), (3, " colormap"), (4, " gray+alpha"), (6, "/color RGBA")];
    let pixels = format!("{}-bit{}", data.number(24, 1)?, name_of(data.number(25, 1)?, &colours)?);
    let order = if data.number(28, 1)? == 0 { "non-interlaced" } else { "interlaced" };
    Some(format!("PNG image data, {} x {}, {pixels}, {order}", data.big_endian(16)?, data.big_endian(20)?))
}

/// Returns the description and the MIME type of a little-endian ELF file, from its header.
fn elf(data: &Bytes) -> Option<(String, &'static str)> {
    const INTERPRETER: u64 = 3;
    let bits = name_of(data.number(4, 2)?, &[(0x101, "32"), (0x102, "64")])?;
    let has_interpreter = || {
        let (table, count) = (usize::try_from(data.number(32, 8)?).ok()?, data.number(56, 2)? as usize);
        Some((0..count).any(|index| data.number(table.saturating_add(56 * index), 4) == Some(INTERPRETER)))
    };
    let (kind, mime_type) = match data.number(16, 2)? {
        1 => ("relocatable", "application/x-object"),
        2 => ("executable", "application/x-executable"),
        3 if bits == "64" && has_interpreter() == Some(true) => ("pie executable", "application/x-pie-executable"),
        3 => ("shared object", "application/x-sharedlib"),
        _ => ("core file", "application/x-coredump"),
    };
    let machines =
        [(3, ", Intel 80386"), (40, ", ARM"), (62, ", x86-64"), (183, ", ARM aarch64"), (243, ", UCB RISC-V")];
    Some((format!("ELF {bits}-bit LSB {kind}{}", name_of(data.number(18, 2)?, &machines).unwrap_or("")), mime_type))
}
