//! `dos2unix` and `unix2dos`: change the line endings of text files.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use errors::Error;

pub const USAGE: &str = "[-bfkmqr] [-O] [-i[dumbtc]] [-o FILE]... [-n INPUT OUTPUT]...";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Default)]
struct Options {
    to_dos: bool,
    keep_mark: bool,
    add_mark: bool,
    force: bool,
    keep_time: bool,
    quiet: bool,
    to_stdout: bool,
    /// The letters after `-i`.
    info: Option<String>,
}

pub fn to_unix(out: &mut Output) -> Outcome {
    run(Options::default(), out)
}

pub fn to_dos(out: &mut Output) -> Outcome {
    run(Options { to_dos: true, keep_mark: true, ..Options::default() }, out)
}

fn run(mut options: Options, out: &mut Output) -> Outcome {
    // The files to convert, as pairs of an input name and an output name.
    let mut jobs = Vec::new();
    let mut in_pairs = false;
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('b') | Long("keep-bom") => options.keep_mark = true,
            Short('r') | Long("remove-bom") => (options.keep_mark, options.add_mark) = (false, false),
            Short('m') | Long("add-bom") => options.add_mark = true,
            Short('f') | Long("force") => options.force = true,
            Short('s') | Long("safe") => options.force = false,
            Short('k') | Long("keepdate") => options.keep_time = true,
            Short('q') | Long("quiet") => options.quiet = true,
            Short('O') | Long("to-stdout") => options.to_stdout = true,
            Short('n') | Long("newfile") => in_pairs = true,
            Short('o') | Long("oldfile") => in_pairs = false,
            Short('i') | Long("info") => options.info = Some(parser.optional_value().unwrap_or_default().string()?),
            Value(name) if in_pairs => jobs.push((name.string()?, input::text_value(&mut parser)?)),
            Value(name) => jobs.push((name.clone().string()?, name.string()?)),
            _ => return Err(argument.unexpected().into()),
        }
    }
    if let Some(letters) = &options.info {
        if !letters.chars().all(|letter| "dumbtc".contains(letter)) {
            return Err(Error::UnsupportedOption(format!("--info={letters}")));
        }
    } else if jobs.is_empty() {
        return filter(&options, &mut input::open("-")?, out);
    }
    if jobs.is_empty() {
        jobs.push(("-".to_owned(), String::new()));
    }
    let mut exit_code = 0;
    for (from, to) in &jobs {
        if let Err(error) = convert_file(&options, from, to, out) {
            options.say(&error.to_string());
            exit_code = if matches!(error, Error::At(..)) { 2 } else { 1 };
        }
    }
    Ok(exit_code)
}

impl Options {
    fn say(&self, message: &str) {
        if !self.quiet {
            eprintln!("{}: {message}", if self.to_dos { "unix2dos" } else { "dos2unix" });
        }
    }

    fn convert(&self, line: &[u8], is_first: bool, output: &mut Vec<u8>) {
        let unmarked = if is_first { line.strip_prefix(BYTE_ORDER_MARK) } else { None };
        if is_first && (self.add_mark || (self.keep_mark && unmarked.is_some())) {
            output.extend(BYTE_ORDER_MARK);
        }
        let line = unmarked.unwrap_or(line);
        match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
            Some(text) => output.extend([text, if self.to_dos { b"\r\n" } else { b"\n" }].concat()),
            None => output.extend(line),
        }
    }
}

fn is_binary(text: &[u8]) -> bool {
    text.iter().any(|byte| *byte < b' ' && !b"\t\n\x0c\r".contains(byte))
}

fn filter(options: &Options, input: &mut dyn std::io::BufRead, out: &mut Output) -> Outcome {
    let (mut line, mut is_first) = (Vec::new(), true);
    while input.read_until(b'\n', &mut line)? > 0 {
        if is_binary(&line) && !options.force {
            return Err(Error::message("Skipping binary file stdin"));
        }
        let mut converted = Vec::new();
        options.convert(&line, std::mem::take(&mut is_first), &mut converted);
        out.write_all(&converted)?;
        line.clear();
    }
    Ok(0)
}

fn convert_file(options: &Options, from: &str, to: &str, out: &mut Output) -> Result<(), Error> {
    if Path::new(from).is_dir() || (Path::new(to).is_symlink() && options.info.is_none()) {
        options.say(&format!("Skipping {from}, not a regular file."));
        return Ok(());
    }
    let mut text = Vec::new();
    input::open(from).and_then(|mut file| file.read_to_end(&mut text)).map_err(Error::at(from))?;
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(Error::Message(format!("{from}: UTF-16 is not supported; convert it with iconv first")));
    }
    if let Some(letters) = &options.info {
        return print_info(options, letters, from, &text, out);
    }
    if is_binary(&text) && !options.force {
        options.say(&format!("Skipping binary file {from}"));
        return Ok(());
    }
    let mut converted = Vec::new();
    for (index, line) in text.split_inclusive(|&byte| byte == b'\n').enumerate() {
        options.convert(line, index == 0, &mut converted);
    }
    if options.to_stdout {
        return Ok(out.write_all(&converted)?);
    }
    let modified = fs::metadata(from)?.modified()?;
    let mut file = File::create(to).map_err(Error::at(to))?;
    file.write_all(&converted)?;
    if options.keep_time {
        file.set_modified(modified)?;
    }
    if input::is_executable(Path::new(from)) {
        guest_sdk::process::set_executable(&std::path::absolute(to)?, true)?;
    }
    let (target, format) = (
        if from == to { "to".to_owned() } else { format!("to file {to} in") },
        if options.to_dos { "DOS" } else { "Unix" },
    );
    options.say(&format!("converting file {from} {target} {format} format..."));
    Ok(())
}

fn print_info(options: &Options, letters: &str, name: &str, text: &[u8], out: &mut Output) -> Result<(), Error> {
    let dos = text.windows(2).filter(|pair| pair == b"\r\n").count();
    let [unix, mac] = [b'\n', b'\r'].map(|ending| text.iter().filter(|&&byte| byte == ending).count() - dos);
    let would_change = (if options.to_dos { unix } else { dos }) > 0 && (options.force || !is_binary(text));
    if letters.contains('c') && !would_change {
        return Ok(());
    }
    let fields = [
        ('d', format!("  {dos:6}")),
        ('u', format!("  {unix:6}")),
        ('m', format!("  {mac:6}")),
        ('b', format!("  {:8}", if text.starts_with(BYTE_ORDER_MARK) { "UTF-8" } else { "no_bom" })),
        ('t', format!("  {:6}", if is_binary(text) { "binary" } else { "text" })),
    ];
    let chosen = fields.into_iter().filter(|(letter, _)| letters.is_empty() || letters.contains(*letter));
    let mut line: String = chosen.map(|(_, field)| field).collect();
    if name != "-" {
        line = if line.is_empty() { name.to_owned() } else { format!("{line}  {name}") };
    }
    Ok(writeln!(out, "{line}")?)
}
