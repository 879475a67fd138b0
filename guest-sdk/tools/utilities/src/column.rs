//! `column`, as in util-linux: lays out lists in columns, and aligns tables.

use std::io::{self, BufRead, Write};

use lexopt::prelude::*;
use unicode_width::UnicodeWidthChar;

use crate::{Outcome, Output, input};
use errors::Error;

pub const USAGE: &str = "[-x] [-c WIDTH] [-L] [FILE]...
       column -t [-s SEPARATORS] [-o SEPARATOR] [-N NAMES] [-d] [-R|-H|-O COLUMNS] [-l COUNT] [-J [-n NAME]] [FILE]...";
const TAB: usize = 8;

#[derive(Default)]
struct Options {
    is_table: bool,
    is_json: bool,
    fill_rows: bool,
    keep_empty_lines: bool,
    no_headings: bool,
    width: Option<usize>,
    limit: Option<usize>,
    separators: Option<String>,
    output_separator: Option<String>,
    table_name: Option<String>,
    headings: Vec<String>,
    /// The columns to align right. Like `hidden` and `order`, this lists columns by heading or by number.
    right: String,
    hidden: String,
    order: String,
}

pub fn run(out: &mut Output) -> Outcome {
    let (mut options, mut names) = (Options::default(), Vec::new());
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('t') | Long("table") => options.is_table = true,
            Short('J') | Long("json") => (options.is_table, options.is_json) = (true, true),
            Short('x') | Long("fillrows") => options.fill_rows = true,
            Short('L') | Long("keep-empty-lines" | "table-empty-lines") => options.keep_empty_lines = true,
            Short('d') | Long("table-noheadings") => options.no_headings = true,
            // `-e` is ignored, since the heading is repeated only on a terminal.
            Short('e') | Long("table-header-repeat") => {}
            Short('c') | Long("output-width" | "columns") => options.width = Some(parser.value()?.parse()?),
            Short('l') | Long("table-columns-limit") => options.limit = Some(parser.value()?.parse()?),
            Short('s') | Long("separator") => options.separators = Some(input::text_value(&mut parser)?),
            Short('o') | Long("output-separator") => options.output_separator = Some(input::text_value(&mut parser)?),
            Short('n') | Long("table-name") => options.table_name = Some(input::text_value(&mut parser)?),
            Short('N') | Long("table-columns") => {
                options.headings = input::text_value(&mut parser)?.split(',').map(str::to_owned).collect();
            }
            Short('R') | Long("table-right") => options.right = input::text_value(&mut parser)?,
            Short('H') | Long("table-hide") => options.hidden = input::text_value(&mut parser)?,
            Short('O') | Long("table-order") => options.order = input::text_value(&mut parser)?,
            Value(name) => names.push(name.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let has_lists = [&options.right, &options.hidden, &options.order].iter().any(|list| !list.is_empty());
    if !options.is_table && (has_lists || !options.headings.is_empty() || options.table_name.is_some()) {
        return Err(Error::message("option --table required for all --table-*"));
    }
    let mut lines = Vec::new();
    let exit_code = input::each_file(
        &names,
        |name| format!("column: {name}"),
        |_, input| {
            for line in input.split(b'\n') {
                let line = escape_invalid(&line?);
                if !line.trim_ascii().is_empty() {
                    lines.push(line);
                } else if options.keep_empty_lines {
                    lines.push(String::new());
                }
            }
            Ok(())
        },
    )?;
    if options.is_table && !lines.is_empty() {
        table(&options, &lines, out)?;
    } else if !lines.is_empty() {
        list(&options, &lines, out)?;
    }
    Ok(exit_code)
}

fn escape_invalid(line: &[u8]) -> String {
    line.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// Returns the display width of a text. Escape sequences that set colours take no room.
fn width_of(mut text: &str) -> usize {
    let plain_width = |text: &str| text.chars().filter_map(UnicodeWidthChar::width).sum::<usize>();
    let mut width = 0;
    while let Some((before, sequence)) = text.split_once("\x1b[") {
        let after = sequence.trim_start_matches(|character: char| character.is_ascii_digit() || character == ';');
        width += plain_width(before) + usize::from(!after.starts_with('m'));
        text = after.strip_prefix('m').unwrap_or(sequence);
    }
    width + plain_width(text)
}

fn list(options: &Options, items: &[String], out: &mut Output) -> io::Result<()> {
    let next_tab = |position: usize| (position / TAB + 1) * TAB;
    let total_width = options.width.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).unwrap_or(80);
    let width = next_tab(items.iter().map(|item| width_of(item)).max().unwrap_or(0));
    let columns = (total_width / width).max(1);
    let rows = items.len().div_ceil(columns);
    for row in 0..rows {
        let (first, step) = if options.fill_rows { (row * columns, 1) } else { (row, rows) };
        let mut tabs = 0;
        for item in items.iter().skip(first).step_by(step).take(columns) {
            write!(out, "{}{item}", "\t".repeat(tabs))?;
            tabs = width / TAB - width_of(item) / TAB;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn split<'a>(options: &Options, mut line: &'a str) -> Vec<&'a str> {
    let separators = options.separators.as_deref().unwrap_or(" \t");
    let is_separator = |character| separators.contains(character);
    let mut cells = Vec::new();
    loop {
        // A run of separators counts as one only with the default separators.
        if options.separators.is_none() {
            line = line.trim_start_matches(is_separator);
        }
        if line.is_empty() && (options.separators.is_none() || cells.is_empty()) {
            return cells;
        }
        let is_last_column = options.limit == Some(cells.len() + 1);
        let split = if is_last_column { None } else { line.split_once(is_separator) };
        let Some((cell, rest)) = split else {
            cells.push(line);
            return cells;
        };
        cells.push(cell);
        line = rest;
    }
}

/// Returns the column indices for a list such as `1,3-5,SIZE`. `0` means all columns, and `-` the unnamed columns.
fn indices(options: &Options, list: &str, count: usize) -> Result<Vec<usize>, Error> {
    let mut indices = Vec::new();
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match (first.parse::<usize>(), last.parse::<usize>()) {
            _ if item == "0" => indices.extend(0..count),
            _ if item == "-" => indices.extend(options.headings.len()..count),
            (Ok(first @ 1..), Ok(last)) => indices.extend(first - 1..last.min(count)),
            _ => {
                let index = options.headings.iter().position(|heading| heading.eq_ignore_ascii_case(item));
                indices.push(index.ok_or_else(|| Error::Message(format!("undefined column name '{item}'")))?);
            }
        }
    }
    Ok(indices)
}

fn table(options: &Options, lines: &[String], out: &mut Output) -> Result<(), Error> {
    let mut rows: Vec<_> = lines.iter().map(|line| split(options, line)).collect();
    let count = rows.iter().map(Vec::len).fold(options.headings.len(), usize::max);
    let (right, hidden) = (indices(options, &options.right, count)?, indices(options, &options.hidden, count)?);
    let mut columns = Vec::new();
    for index in indices(options, &options.order, count)?.into_iter().chain(0..count) {
        if !columns.contains(&index) && !hidden.contains(&index) {
            columns.push(index);
        }
    }
    if !options.headings.is_empty() && !options.no_headings && !options.is_json {
        rows.insert(0, options.headings.iter().map(String::as_str).collect());
    }
    rows.iter_mut().for_each(|row| row.resize(count, ""));
    if options.is_json {
        return json(options, &rows, &columns, out);
    }
    let widths: Vec<_> =
        (0..count).map(|index| rows.iter().map(|row| width_of(row[index])).max().unwrap_or(0)).collect();
    let separator = options.output_separator.as_deref().unwrap_or("  ");
    for row in &rows {
        for &index in &columns {
            let (cell, is_last) = (row[index], columns.last() == Some(&index));
            let padding = " ".repeat(widths[index] - width_of(cell));
            match (right.contains(&index) && !cell.is_empty(), is_last) {
                (true, true) => write!(out, "{padding}{cell}")?,
                (true, false) => write!(out, "{padding}{cell}{separator}")?,
                (false, true) => write!(out, "{cell}")?,
                (false, false) => write!(out, "{cell}{padding}{separator}")?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn json(options: &Options, rows: &[Vec<&str>], columns: &[usize], out: &mut Output) -> Result<(), Error> {
    if columns.iter().any(|&index| index >= options.headings.len()) {
        return Err(Error::message("option --table-columns must name every column for --json"));
    }
    let object = |row: &Vec<&str>| {
        let members = columns.iter().map(|&index| {
            let value = if row[index].is_empty() { "null".to_owned() } else { json_string(row[index]) };
            format!("         {}: {value}", json_string(&options.headings[index].to_lowercase()))
        });
        format!("{{\n{}\n      }}", members.collect::<Vec<_>>().join(",\n"))
    };
    let name = json_string(&options.table_name.as_deref().unwrap_or("table").to_lowercase());
    Ok(writeln!(out, "{{\n   {name}: [\n      {}\n   ]\n}}", rows.iter().map(object).collect::<Vec<_>>().join(","))?)
}

pub fn json_string(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
        ..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
