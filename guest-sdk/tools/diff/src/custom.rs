//! Prints two texts as `--old-line-format`, `--changed-group-format` and their like describe.

use std::io::{Result, Write};

use crate::error::Error;
use crate::format::Printer;
use crate::text::without_newline;

#[derive(Clone)]
enum Piece {
    Character(char),
    Line,
    LineWithoutNewline,
    LineNumber,
    OldLines,
    NewLines,
    CommonLines,
}

type Template = Option<Vec<Piece>>;

#[derive(Default)]
pub struct Templates {
    old_line: Template,
    new_line: Template,
    unchanged_line: Template,
    old_group: Template,
    new_group: Template,
    changed_group: Template,
    unchanged_group: Template,
}

impl Templates {
    /// Sets the template of the long option `name` from the option's value.
    pub fn set(&mut self, name: &str, text: &str) -> std::result::Result<(), Error> {
        let Some(pieces) = parse(text, name.ends_with("line-format")) else {
            return Err(Error::UnsupportedOption(format!("--{name}={text}")));
        };
        let templates = match name {
            "line-format" => vec![&mut self.old_line, &mut self.new_line, &mut self.unchanged_line],
            "old-line-format" => vec![&mut self.old_line],
            "new-line-format" => vec![&mut self.new_line],
            "unchanged-line-format" => vec![&mut self.unchanged_line],
            "old-group-format" => vec![&mut self.old_group],
            "new-group-format" => vec![&mut self.new_group],
            "changed-group-format" => vec![&mut self.changed_group],
            "unchanged-group-format" => vec![&mut self.unchanged_group],
            _ => return Err(Error::UnsupportedOption(format!("--{name}"))),
        };
        for template in templates {
            *template = Some(pieces.clone());
        }
        Ok(())
    }
}

/// Parses a template. Returns `None` if the text has a directive that is not supported.
fn parse(text: &str, is_for_line: bool) -> Template {
    let mut pieces = Vec::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            pieces.push(Piece::Character(character));
            continue;
        }
        pieces.push(match (characters.next()?, is_for_line) {
            ('%', _) => Piece::Character('%'),
            ('L', true) => Piece::Line,
            ('l', true) => Piece::LineWithoutNewline,
            ('d', true) if characters.next() == Some('n') => Piece::LineNumber,
            ('<', false) => Piece::OldLines,
            ('>', false) => Piece::NewLines,
            ('=', false) => Piece::CommonLines,
            _ => return None,
        });
    }
    Some(pieces)
}

type Lines = std::ops::Range<usize>;

impl Printer<'_> {
    pub fn custom(&mut self) -> Result<()> {
        let (diff, templates) = (self.diff, &self.options.templates);
        let common = templates.unchanged_group.as_deref().unwrap_or(&[Piece::CommonLines]);
        let changed = templates.changed_group.as_deref();
        let old = templates.old_group.as_deref().or(changed).unwrap_or(&[Piece::OldLines]);
        let new = templates.new_group.as_deref().or(changed).unwrap_or(&[Piece::NewLines]);
        let both = changed.map_or_else(|| [old, new].concat(), <[Piece]>::to_vec);

        let (mut x, mut y) = (0, 0);
        for change in diff.changes.iter().filter(|change| !change.is_ignored) {
            self.group(common, &(x..change.old.start), &(y..change.new.start))?;
            let pieces = match (change.old.is_empty(), change.new.is_empty()) {
                (true, _) => new,
                (_, true) => old,
                _ => &both,
            };
            self.group(pieces, &change.old, &change.new)?;
            (x, y) = (change.old.end, change.new.end);
        }
        self.group(common, &(x..diff.old.len()), &(y..diff.new.len()))
    }

    fn group(&mut self, pieces: &[Piece], old: &Lines, new: &Lines) -> Result<()> {
        if old.is_empty() && new.is_empty() {
            return Ok(());
        }
        let (diff, templates) = (self.diff, &self.options.templates);
        for piece in pieces {
            match piece {
                Piece::Character(character) => write!(self.out, "{character}")?,
                Piece::OldLines => print_lines(self.out, &templates.old_line, &diff.old, old)?,
                Piece::NewLines => print_lines(self.out, &templates.new_line, &diff.new, new)?,
                _ => print_lines(self.out, &templates.unchanged_line, &diff.old, old)?,
            }
        }
        Ok(())
    }
}

fn print_lines(out: &mut dyn Write, template: &Template, text: &[&[u8]], lines: &Lines) -> Result<()> {
    let pieces = template.as_deref().unwrap_or(&[Piece::LineWithoutNewline, Piece::Character('\n')]);
    for index in lines.clone() {
        for piece in pieces {
            match piece {
                Piece::Character(character) => write!(out, "{character}")?,
                Piece::LineNumber => write!(out, "{}", index + 1)?,
                Piece::LineWithoutNewline => out.write_all(without_newline(text[index]))?,
                _ => out.write_all(text[index])?,
            }
        }
    }
    Ok(())
}
