//! `find`, after GNU findutils 4.9. This file walks the folders.

mod actions;
mod entry;
mod exec;
mod expression;
mod parse;
mod permissions;
mod predicates;
mod printf;
mod time;

use std::fs;
use std::io::{self, ErrorKind};

use crate::console::Console;
use crate::error::{Error, Result, bail};
use crate::system::{self, FileId};
use crate::text::{lossy, quote};
use entry::Entry;
use expression::{Expression, Progress};

#[derive(Clone, Copy, Default, PartialEq)]
enum Follow {
    #[default]
    Never,
    StartingPoints,
    Always,
}

/// The options that hold for the whole search.
#[derive(Default)]
struct Options {
    follow: Follow,
    min_depth: usize,
    max_depth: Option<usize>,
    contents_first: bool,
    same_device: bool,
    ignore_vanished: bool,
    /// The file that lists the starting points.
    list_file: Option<String>,
}

pub fn run(args: Vec<Vec<u8>>, console: &Console) -> Result<u8> {
    let mut options = Options::default();
    let mut args = &args[..];
    while let [flag, rest @ ..] = args {
        match &flag[..] {
            b"-P" => options.follow = Follow::Never,
            b"-H" => options.follow = Follow::StartingPoints,
            b"-L" => options.follow = Follow::Always,
            b"-D" => return Err(Error::unsupported("-D")),
            [b'-', b'O', b'0'..=b'9', ..] | b"--" => {}
            _ => break,
        }
        args = rest;
    }
    let starts_expression = |arg: &Vec<u8>| matches!(&arg[..], [b'-', _, ..] | b"!" | b"(");
    let (paths, args) = args.split_at(args.iter().position(starts_expression).unwrap_or(args.len()));
    let Some(expression) = parse::parse(args, &mut options, console)? else { return Ok(0) };
    let paths = starting_points(paths, &options)?;
    let mut walk =
        Walk { options: &options, expression: &expression, progress: Progress::new(console), ancestors: Vec::new() };
    for path in &paths {
        if !walk.progress.has_quit {
            walk.visit(path.clone(), path.len(), None)?;
        }
    }
    expression.run_batches(false, &mut walk.progress)?;
    Ok(walk.progress.has_failed.into())
}

fn starting_points(operands: &[Vec<u8>], options: &Options) -> Result<Vec<String>> {
    match (&options.list_file, operands) {
        (None, []) => Ok(vec![".".into()]),
        (None, _) => Ok(operands.iter().map(|path| lossy(path).into()).collect()),
        (Some(name), []) => {
            let list = system::read_all(name);
            let list = list.map_err(|error| Error::io(format!("cannot open {} for reading", quote(name)), &error))?;
            Ok(lossy(&list).split_terminator('\0').map(String::from).collect())
        }
        (Some(_), _) => bail!("file operands cannot be combined with -files0-from"),
    }
}

struct Walk<'a> {
    options: &'a Options,
    expression: &'a Expression,
    progress: Progress<'a>,
    /// The id, path and device of each folder that is being listed.
    ancestors: Vec<(FileId, String, u64)>,
}

impl Walk<'_> {
    /// Visits a path and all below it. `root_length` is the starting point's length. `kind` comes from a listing.
    fn visit(&mut self, path: String, root_length: usize, kind: Option<fs::FileType>) -> Result<()> {
        let options = self.options;
        let depth = self.ancestors.len();
        let follows = options.follow == Follow::Always || (options.follow == Follow::StartingPoints && depth == 0);
        let entry = match Entry::new(&path, root_length, depth, follows, kind) {
            Ok(entry) => entry,
            Err(error) => {
                self.report(&path, &error);
                return Ok(());
            }
        };
        if follows
            && entry.kind == 'l'
            && let Err(error) = fs::metadata(&path)
            && error.kind() != ErrorKind::NotFound
        {
            self.report(&path, &error);
            if depth == 0 {
                return Ok(());
            }
        }
        let mut folder = None;
        if entry.kind == 'd' {
            match entry.status() {
                Ok(status) => folder = Some((status.id, path.clone(), status.device)),
                Err(error) => self.report(&path, &error),
            }
        }
        if let Some((id, ..)) = &folder
            && let Some((_, ancestor, _)) = self.ancestors.iter().find(|(known, ..)| known == id)
        {
            let (path, ancestor) = (quote(&path), quote(ancestor));
            self.progress.fail(Error::new(format!(
                "File system loop detected; {path} is part of the same file system loop as {ancestor}."
            )));
            return Ok(());
        }
        self.progress.is_pruned = false;
        if !options.contents_first {
            self.evaluate(&entry)?;
        }
        if let Some(folder) = folder
            && self.may_enter(folder.2)
        {
            self.expression.run_batches(true, &mut self.progress)?;
            self.ancestors.push(folder);
            self.visit_contents(&path, root_length)?;
            self.ancestors.pop();
            self.expression.run_batches(true, &mut self.progress)?;
        }
        if options.contents_first && !self.progress.has_quit {
            self.evaluate(&entry)?;
        }
        Ok(())
    }

    fn may_enter(&self, device: u64) -> bool {
        let is_elsewhere = self.ancestors.first().is_some_and(|(.., root_device)| *root_device != device);
        let is_too_deep = self.options.max_depth.is_some_and(|max| self.ancestors.len() >= max);
        !(self.progress.is_pruned
            || self.progress.has_quit
            || is_too_deep
            || (is_elsewhere && self.options.same_device))
    }

    fn visit_contents(&mut self, folder: &str, root_length: usize) -> Result<()> {
        // The whole listing is read first, since actions may change the folder.
        let listing: io::Result<Vec<_>> = fs::read_dir(folder).and_then(|listing| {
            listing.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))).collect()
        });
        let listing = listing.unwrap_or_else(|error| {
            self.report(folder, &error);
            Vec::new()
        });
        for (name, kind) in listing {
            if !self.progress.has_quit {
                self.visit(system::join(folder, &name.to_string_lossy()), root_length, Some(kind))?;
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, entry: &Entry) -> Result<()> {
        if entry.depth >= self.options.min_depth {
            self.expression.evaluate(entry, &mut self.progress)?;
        }
        Ok(())
    }

    fn report(&mut self, path: &str, error: &io::Error) {
        let has_vanished = error.kind() == ErrorKind::NotFound && !self.ancestors.is_empty();
        if !(has_vanished && self.options.ignore_vanished) {
            self.progress.fail(Error::io(quote(path), error));
        }
    }
}
