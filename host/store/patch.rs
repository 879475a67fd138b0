//! Writes changes in the form that `git apply` takes.

use std::io::{self, Write};
use std::time::Duration;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use sha1::{Digest, Sha1};
use similar::{ChangeTag, TextDiff};

use super::{Change, Entry, Store};
use crate::common::{Context, Result};

const SYMLINK_MODE: &str = "120000";

/// One side of a change.
struct Version {
    mode: &'static str,
    bytes: Vec<u8>,
}

impl Store {
    /// One file's change as a git patch.
    pub(crate) fn patch(&self, change: &Change) -> Result<Vec<u8>> {
        let before = self.version(change.before.as_ref())?;
        let after = self.version(change.after.as_ref())?;
        let mut patch = Vec::new();
        let written = match (&before, &after) {
            // Git has no change of type, only a removal and an addition.
            (Some(old), Some(new)) if (old.mode == SYMLINK_MODE) != (new.mode == SYMLINK_MODE) => {
                write_file(&mut patch, &change.path, Some(old), None)
                    .and_then(|()| write_file(&mut patch, &change.path, None, Some(new)))
            }
            _ => write_file(&mut patch, &change.path, before.as_ref(), after.as_ref()),
        };
        written.map(|()| patch).or_failed(|| "cannot write the patch")
    }

    fn version(&self, entry: Option<&Entry>) -> Result<Option<Version>> {
        Ok(match entry {
            Some(Entry::File { blob, executable }) => {
                Some(Version { mode: if *executable { "100755" } else { "100644" }, bytes: self.read_blob(*blob)? })
            }
            Some(Entry::Symlink(target)) => Some(Version { mode: SYMLINK_MODE, bytes: target.clone().into_bytes() }),
            Some(Entry::Dir(_)) | None => None,
        })
    }
}

fn write_file(out: &mut Vec<u8>, path: &str, before: Option<&Version>, after: Option<&Version>) -> io::Result<()> {
    let [old_name, new_name] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
    writeln!(out, "diff --git {old_name} {new_name}")?;
    match (before, after) {
        (None, Some(new)) => writeln!(out, "new file mode {}", new.mode)?,
        (Some(old), None) => writeln!(out, "deleted file mode {}", old.mode)?,
        (Some(old), Some(new)) if old.mode != new.mode => {
            writeln!(out, "old mode {}\nnew mode {}", old.mode, new.mode)?
        }
        _ => {}
    }
    let [old, new] = [before, after].map(|version| version.map_or(&[][..], |version| &version.bytes));
    if old == new {
        return Ok(());
    }
    let same_mode = match (before, after) {
        (Some(old), Some(new)) if old.mode == new.mode => format!(" {}", old.mode),
        _ => String::new(),
    };
    writeln!(out, "index {}..{}{}", git_id(before), git_id(after), same_mode)?;
    if old.contains(&0) || new.contains(&0) {
        writeln!(out, "GIT binary patch")?;
        write_literal(out, new)?;
        return write_literal(out, old);
    }
    writeln!(out, "--- {}", if before.is_some() { &old_name } else { "/dev/null" })?;
    writeln!(out, "+++ {}", if after.is_some() { &new_name } else { "/dev/null" })?;
    write_hunks(out, old, new)
}

fn write_hunks(out: &mut Vec<u8>, old: &[u8], new: &[u8]) -> io::Result<()> {
    // Split here, because `similar` would also end a line at a lone carriage return, and git does not.
    let [old, new] = [old, new].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(5)).diff_slices(&old, &new);
    for hunk in diff.unified_diff().iter_hunks() {
        writeln!(out, "{}", hunk.header())?;
        for line in hunk.iter_changes() {
            out.push(match line.tag() {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            out.extend_from_slice(line.value());
            if !line.value().ends_with(b"\n") {
                out.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
    Ok(())
}

/// Writes one side of a binary patch, deflated and in base 85. Each line starts with a letter that gives its length.
fn write_literal(out: &mut Vec<u8>, bytes: &[u8]) -> io::Result<()> {
    const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    /// The index in `DIGITS` of `A`, the letter for a line of one byte.
    const LENGTH_ONE: usize = 10;
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::default());
    deflater.write_all(bytes)?;
    writeln!(out, "literal {}", bytes.len())?;
    for line in deflater.finish()?.chunks(52) {
        out.push(DIGITS[LENGTH_ONE + line.len() - 1]);
        for group in line.chunks(4) {
            let value = u32::from_be_bytes(std::array::from_fn(|i| group.get(i).copied().unwrap_or(0)));
            out.extend((0..5).rev().map(|power| DIGITS[(value / 85u32.pow(power) % 85) as usize]));
        }
        out.push(b'\n');
    }
    writeln!(out)
}

/// The id that git gives a file's content, or zeros for a missing file.
fn git_id(version: Option<&Version>) -> String {
    let Some(Version { bytes, .. }) = version else { return "0".repeat(40) };
    format!("{:x}", Sha1::new_with_prefix(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize())
}

/// A path as a git patch spells it: in quotes and with octal escapes, unless every byte is plain.
fn quoted(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'"' && byte != b'\\';
    if path.bytes().all(is_plain) {
        return path.to_owned();
    }
    let escape = |byte| if is_plain(byte) || byte == b' ' { char::from(byte).into() } else { format!("\\{byte:03o}") };
    format!("\"{}\"", path.bytes().map(escape).collect::<String>())
}
