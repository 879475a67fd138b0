//! Counts of changed lines: `--stat`, `--numstat`, `--shortstat` and `--summary`.

use super::{Change, DiffOptions, lines};
use crate::error::Result;
use crate::output::counted;
use crate::paths::quote;
use crate::store::Store;

#[derive(Default)]
pub struct Row {
    pub name: String,
    pub added: usize,
    pub removed: usize,
    /// For a binary file, the text about its sizes that is shown in place of counts.
    pub binary: Option<String>,
}

impl Row {
    pub fn is_zero(&self) -> bool {
        self.total() == 0 && self.binary.is_none()
    }

    fn total(&self) -> usize {
        self.added + self.removed
    }
}

pub fn count(store: &Store, change: &Change, options: &DiffOptions) -> Result<Row> {
    let (old, new) = (store.content(change.old)?, store.content(change.new)?);
    let mut row = Row { name: name(change), ..Row::default() };
    if lines::is_binary(&old) || lines::is_binary(&new) {
        row.binary = Some(if old == new { String::new() } else { format!(" {} -> {} bytes", old.len(), new.len()) });
        return Ok(row);
    }
    for edit in lines::edits(&lines::split(&old), &lines::split(&new), options.whitespace) {
        row.added += edit.new.len();
        row.removed += edit.old.len();
    }
    Ok(row)
}

/// The path, or for a rename both paths with their shared folders written once: `src/{a => b}/lib.rs`.
fn name(change: &Change) -> String {
    let (old, new) = (quote(&change.old_path), quote(&change.path));
    if old == new {
        return new;
    }
    if old.starts_with('"') || new.starts_with('"') {
        return format!("{old} => {new}");
    }
    let shared = old.split_inclusive('/').zip(new.split_inclusive('/')).take_while(|(a, b)| a == b);
    let start: usize = shared.map(|(part, _)| part.len()).sum();
    // The common suffix may begin at the slash that ends the common prefix.
    let [old_tail, new_tail] = [&old, &new].map(|path| &path[start.saturating_sub(1)..]);
    let end =
        old_tail.match_indices('/').map(|(at, _)| &old_tail[at..]).find(|end| new_tail.ends_with(end)).unwrap_or("");
    if start == 0 && end.is_empty() {
        return format!("{old} => {new}");
    }
    let [from, to] = [&old, &new].map(|path| path.get(start..path.len() - end.len()).unwrap_or(""));
    format!("{}{{{from} => {to}}}{end}", &old[..start])
}

pub fn print_numbers(rows: &[Row]) {
    for row in rows {
        match row.binary {
            Some(_) => outln!("-\t-\t{}", row.name),
            None => outln!("{}\t{}\t{}", row.added, row.removed, row.name),
        }
    }
}

pub fn print_graph(rows: &[Row], width: usize) {
    let widest = |measure: fn(&Row) -> usize| rows.iter().map(measure).max().unwrap_or(0);
    let most = widest(Row::total);
    let digits = most.to_string().len().max(widest(|row| row.binary.as_ref().map_or(0, |_| "Bin".len())));
    let mut name_width = widest(|row| row.name.chars().count());
    let mut graph_width = most.max(widest(|row| row.binary.as_ref().map_or(0, |sizes| sizes.len().saturating_sub(1))));
    let margins = digits + 6;
    let width = width.max(margins + 16);
    if name_width + margins + graph_width > width {
        // Reserve up to 3/8 of the line, margins included, for the graph. It also gets any room that the names leave.
        graph_width = graph_width.min((width * 3 / 8).saturating_sub(margins).max(6));
        name_width = name_width.min(width - margins - graph_width);
        graph_width = width - margins - name_width;
    }
    for row in rows {
        out!(" {:name_width$} | ", shorten(&row.name, name_width));
        if let Some(sizes) = &row.binary {
            outln!("{:>digits$}{sizes}", "Bin");
            continue;
        }
        let (plus, minus) = if most < graph_width { (row.added, row.removed) } else { scale(row, graph_width, most) };
        let space = if row.total() == 0 { "" } else { " " };
        outln!("{:digits$}{space}{}{}", row.total(), "+".repeat(plus), "-".repeat(minus));
    }
}

/// Returns how many plus and minus signs to draw for a row. A count above zero gets at least one sign.
fn scale(row: &Row, width: usize, most: usize) -> (usize, usize) {
    let scaled = |count: usize| if count == 0 { 0 } else { 1 + count * (width - 1) / most };
    let total = scaled(row.total()).max(usize::from(row.added > 0) + usize::from(row.removed > 0));
    let smaller = scaled(row.added.min(row.removed));
    if row.added < row.removed { (smaller, total - smaller) } else { (total - smaller, smaller) }
}

pub fn shorten(name: &str, width: usize) -> String {
    let length = name.chars().count();
    if length <= width {
        return name.into();
    }
    let tail: String = name.chars().skip(length - width.saturating_sub(3)).collect();
    format!("...{}", &tail[tail.find('/').unwrap_or(0)..])
}

pub fn print_totals(rows: &[Row]) {
    let added: usize = rows.iter().map(|row| row.added).sum();
    let removed: usize = rows.iter().map(|row| row.removed).sum();
    out!(" {} changed", counted(rows.len(), "file"));
    if added > 0 || removed == 0 {
        out!(", {}(+)", counted(added, "insertion"));
    }
    if removed > 0 || added == 0 {
        out!(", {}(-)", counted(removed, "deletion"));
    }
    outln!();
}

pub fn print_summary(change: &Change) {
    let mut path = format!(" {}", quote(&change.path));
    if let Some(similarity) = change.similarity {
        outln!(" rename {} ({similarity}%)", name(change));
        path.clear();
    }
    match (change.old, change.new) {
        (None, Some(new)) => outln!(" create mode {:o}{path}", new.mode),
        (Some(old), None) => outln!(" delete mode {:o}{path}", old.mode),
        (Some(old), Some(new)) if old.mode != new.mode => outln!(" mode change {:o} => {:o}{path}", old.mode, new.mode),
        _ => {}
    }
}
