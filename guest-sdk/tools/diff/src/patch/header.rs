//! Finds the patches in the input, and reads the file names and git headers before each patch.

use super::Error;
use super::hunk::{Format, Label, Patch};
use super::options::Options;
use super::parse::{Reader, normal_command};

/// Lines in git's headers that ask for more than this program can do.
const REFUSED: [(&str, &str); 4] = [
    ("GIT binary patch", "a binary patch"),
    ("Binary files ", "a binary patch"),
    ("copy from ", "a copy"),
    ("new file mode 120000", "creating a symbolic link"),
];

pub fn read_all(text: &[u8], options: &Options) -> Result<Vec<Patch>, Error> {
    let lines = text.split_inclusive(|&byte| byte == b'\n').collect();
    let mut reader = Reader { lines, position: 0, strips_cr: false };
    let mut patches = Vec::new();
    while let Some(patch) = read_one(&mut reader, options)? {
        if options.unified_only && patch.format != Format::Unified {
            return Err(Error::Garbage);
        }
        patches.push(patch);
    }
    if patches.is_empty() && !text.is_empty() {
        return Err(Error::Garbage);
    }
    Ok(patches)
}

fn read_one(reader: &mut Reader, options: &Options) -> Result<Option<Patch>, Error> {
    let mut patch = Patch {
        format: Format::Unified,
        old: Label::default(),
        new: Label::default(),
        index: None,
        is_git: false,
        is_rename: false,
        executable: [None; 2],
        strips_cr: false,
        preamble: String::new(),
        line_number: 0,
        hunks: Vec::new(),
    };
    while reader.format().is_none() {
        let line = reader.peek(0);
        // git writes no hunk for a bare rename or change of mode, or for an empty file that comes or goes.
        let is_complete = patch.is_rename || patch.executable != [None; 2];
        if is_complete && (line.is_empty() || line.starts_with(b"diff --git ")) {
            patch.old.empty = patch.old.absent || patch.new.absent;
            patch.new.empty = patch.old.empty;
            return Ok(Some(patch));
        }
        if line.is_empty() {
            return Ok(None);
        }
        reader.position += 1;
        // Passing over a damaged hunk as if it were a comment would lose a change.
        let follows_names = patch.preamble.lines().last().is_some_and(|last| last.starts_with("|+++ "));
        if normal_command(line).is_some() && reader.peek(0).is_empty() || follows_names && line.starts_with(b"@@") {
            return Err(reader.malformed());
        }
        read_header_line(&mut patch, line, options)?;
    }
    patch.format = reader.format().unwrap_or(Format::Unified);
    patch.line_number = reader.position + 1;
    match patch.format {
        Format::Unified => {}
        // In a context diff, `---` names the new file and not the old one.
        Format::Context => std::mem::swap(&mut patch.old, &mut patch.new),
        Format::Normal => patch.strips_cr = reader.peek(0).ends_with(b"\r\n"),
    }
    patch.strips_cr &= !options.binary;
    reader.strips_cr = patch.strips_cr;
    while reader.format() == Some(patch.format) {
        patch.hunks.push(reader.hunk(patch.format)?);
    }
    // Refuse changes beyond a hunk's stated count, which GNU patch would drop silently.
    let context = (0..).take_while(|&ahead| reader.peek(ahead).starts_with(b" ")).count();
    let next = reader.peek(context);
    let is_surplus =
        matches!(next, [b'+' | b'-', ..]) && ![&b"--"[..], b"+++ "].iter().any(|start| next.starts_with(start));
    if patch.format == Format::Unified && is_surplus {
        reader.position += context + 1;
        return Err(reader.malformed());
    }
    let first = &patch.hunks[0];
    for (label, side) in [(&mut patch.old, &first.old), (&mut patch.new, &first.new)] {
        label.empty = side.start == 1 && side.lines.is_empty();
        label.absent &= label.empty;
    }
    Ok(Some(patch))
}

fn read_header_line(patch: &mut Patch, bytes: &[u8], options: &Options) -> Result<(), Error> {
    let text = String::from_utf8_lossy(bytes);
    let line = text.trim_end_matches(['\r', '\n']);
    patch.preamble += &format!("|{text}");
    if let Some(rest) = line.strip_prefix("--- ") {
        patch.old = label(rest, options)?;
    } else if let Some(rest) = line.strip_prefix("+++ ").or(line.strip_prefix("*** ")) {
        patch.new = label(rest, options)?;
        patch.strips_cr = bytes.ends_with(b"\r\n");
    } else if let Some(rest) = line.strip_prefix("Index:") {
        patch.index = label(rest, options)?.name;
    } else if let Some(rest) = line.strip_prefix("diff --git ") {
        patch.is_git = true;
        // Split in the middle: the two names are equally long, except in a rename, whose later lines repeat them.
        if let Some((old, new)) = rest.split_at_checked(rest.len() / 2) {
            patch.old = label(&format!("{old}\t"), options)?;
            patch.new = label(&format!("{new}\t"), options)?;
        }
    } else if line.starts_with("Prereq:") {
        return Err(Error::unsupported("a 'Prereq:' line"));
    } else if line.trim_start().starts_with("@@ -") {
        return Err(Error::unsupported("an indented patch"));
    } else if is_ed_command(line) {
        return Err(Error::unsupported("an ed script"));
    } else if patch.is_git {
        if let Some((_, what)) = REFUSED.iter().find(|(start, _)| line.starts_with(start)) {
            return Err(Error::unsupported(what));
        }
        if line.ends_with(" 160000") {
            return Err(Error::unsupported("a submodule"));
        }
        read_git_line(patch, line, options)?;
    }
    Ok(())
}

fn read_git_line(patch: &mut Patch, line: &str, options: &Options) -> Result<(), Error> {
    // The names of a rename lack the `a/` and `b/` that `-p` counts.
    let renamed = |name| {
        let strip = options.strip.map(|count| count.saturating_sub(1));
        label(&format!("{name}\t"), &Options { strip, ..Options::default() })
    };
    if let Some(name) = line.strip_prefix("rename from ") {
        patch.is_rename = true;
        patch.old = renamed(name)?;
    } else if let Some(name) = line.strip_prefix("rename to ") {
        patch.new = renamed(name)?;
    } else if let Some((kind, mode)) = line.split_once(" mode ") {
        match kind {
            "old" | "deleted file" => patch.executable[0] = Some(mode == "100755"),
            "new" | "new file" => patch.executable[1] = Some(mode == "100755"),
            _ => {}
        }
        patch.old.absent |= kind == "new file";
        patch.new.absent |= kind == "deleted file";
    }
    Ok(())
}

fn is_ed_command(line: &str) -> bool {
    let range = line.strip_suffix(['a', 'c', 'd']).unwrap_or_default();
    range.split(',').all(|number| number.parse::<u32>().is_ok())
}

/// Reads a name and the time after it.
fn label(text: &str, options: &Options) -> Result<Label, Error> {
    let text = text.trim_start();
    let (name, time) = match text.strip_prefix('"').and_then(unquote) {
        Some(parts) => parts,
        None => {
            let end = text.find('\t').or(text.find(' ')).unwrap_or(text.len());
            (text[..end].trim_end().to_owned(), &text[end..])
        }
    };
    if name.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::unsupported("a file name that is not UTF-8"));
    }
    if name == "/dev/null" {
        return Ok(Label { absent: true, ..Label::default() });
    }
    // `diff -N` dates a missing file at the epoch, in local time.
    let absent = ["1970-01-01 ", "1969-12-31 ", "Thu Jan  1 00:00:00 1970"].iter().any(|epoch| time.contains(epoch));
    Ok(Label { name: strip(&name, options.strip), time: time.to_owned(), absent, empty: false })
}

/// Returns the name without its first `count` directories, or without any directory if `count` is `None`.
fn strip(mut name: &str, count: Option<usize>) -> Option<String> {
    match count {
        None => name = name.rsplit('/').next()?,
        Some(count) => {
            for _ in 0..count {
                name = name.split_once('/')?.1.trim_start_matches('/');
            }
        }
    }
    (!name.is_empty()).then(|| name.to_owned())
}

/// Decodes a C string, given the text after its opening quote. Returns the string and the text that follows.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut name = Vec::new();
    let mut rest = text.as_bytes();
    loop {
        let (byte, length) = match rest {
            [] => return None,
            [b'"', tail @ ..] => {
                return Some((String::from_utf8_lossy(&name).into_owned(), str::from_utf8(tail).ok()?));
            }
            [b'\\', b'0'..=b'3', _, _, ..] => (u8::from_str_radix(str::from_utf8(&rest[1..4]).ok()?, 8).ok()?, 4),
            [b'\\', letter, ..] => {
                (b"\x07\x08\t\n\x0b\x0c\r\"\\"[b"abtnvfr\"\\".iter().position(|it| it == letter)?], 2)
            }
            [byte, ..] => (*byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}
