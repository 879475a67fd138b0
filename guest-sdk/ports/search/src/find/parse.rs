//! Parses an expression.

use std::fs::File;
use std::rc::Rc;

use super::actions::{Action, Destination};
use super::entry::{OWNER, Status};
use super::exec::Exec;
use super::expression::Expression;
use super::permissions::Permissions;
use super::predicates::{Comparison, Predicate};
use super::printf::Format;
use super::time::{self, DAY, MINUTE, Nanoseconds};
use super::{Follow, Options};
use crate::console::Console;
use crate::error::{Error, Result, bail};
use crate::glob::Glob;
use crate::regex::{self, Extent, Regex, Syntax};
use crate::text::{lossy, quote};

/// Parses the expression. Returns `None` if the help or the version was printed instead.
pub fn parse(args: &[Vec<u8>], options: &mut Options, console: &Console) -> Result<Option<Expression>> {
    match args.first().map(|arg| &arg[..]) {
        Some(b"-help" | b"--help") => return console.write(include_bytes!("help.txt")).map(|()| None),
        Some(b"-version" | b"--version") => return console.write_version("findutils", "4.9.0").map(|_| None),
        _ => {}
    }
    let mut parser = Parser {
        args,
        options,
        console,
        syntax: Syntax::Emacs,
        origin: time::now(),
        files: Vec::new(),
        seen: Vec::new(),
    };
    let mut parts = if args.is_empty() { Vec::new() } else { vec![parser.list()?] };
    if !parser.args.is_empty() {
        bail!("you have too many ')'");
    }
    let has_any = |names: &[&str]| parser.seen.iter().any(|seen| names.iter().any(|name| seen.starts_with(name)));
    if has_any(&["-delete"]) && has_any(&["-prune"]) && !has_any(&["-depth"]) {
        bail!(
            "The -delete action automatically turns on -depth, but -prune does nothing when -depth is in effect.  \
             If you want to carry on anyway, just explicitly use the -depth option."
        );
    }
    let has_action = has_any(&["-print", "-fprint", "-ls", "-fls", "-execdir", "-ok", "-delete"]);
    if !has_action && !parser.seen.iter().any(|seen| seen == "-exec") {
        parts.push(Expression::Action(Action::Print(Destination::Stdout, Format::Path(b'\n'))));
    }
    Ok(Some(Expression::All(parts)))
}

struct Parser<'a> {
    args: &'a [Vec<u8>],
    options: &'a mut Options,
    console: &'a Console,
    syntax: Syntax,
    /// The time from which ages are counted.
    origin: Nanoseconds,
    /// The output files opened so far. Actions that name the same file share it.
    files: Vec<(String, Destination)>,
    /// The names of the options, tests and actions that have been parsed so far.
    seen: Vec<String>,
}

impl Parser<'_> {
    fn is_next(&self, words: &[&str]) -> bool {
        self.args.first().is_some_and(|arg| words.iter().any(|word| word.as_bytes() == arg))
    }

    /// Takes an operator, which an expression must follow.
    fn take_operator(&mut self, spellings: &[&str]) -> Result<bool> {
        if !self.is_next(spellings) {
            return Ok(false);
        }
        let operator = self.argument("")?;
        if self.args.is_empty() {
            bail!("expected an expression after '{operator}'");
        } else if self.is_next(&[")", "-)"]) {
            bail!("expected an expression between '{operator}' and ')'");
        }
        Ok(true)
    }

    fn list(&mut self) -> Result<Expression> {
        let mut operands = vec![self.alternatives()?];
        while self.take_operator(&[","])? {
            operands.push(self.alternatives()?);
        }
        Ok(Expression::List(operands))
    }

    fn alternatives(&mut self) -> Result<Expression> {
        let mut operands = vec![self.conjunction()?];
        while self.take_operator(&["-o", "-or"])? {
            operands.push(self.conjunction()?);
        }
        Ok(Expression::Any(operands))
    }

    fn conjunction(&mut self) -> Result<Expression> {
        let mut operands = vec![self.operand()?];
        while !self.args.is_empty() && !self.is_next(&["-o", "-or", ",", ")", "-)"]) {
            self.take_operator(&["-a", "-and"])?;
            operands.push(self.operand()?);
        }
        Ok(Expression::All(operands))
    }

    fn operand(&mut self) -> Result<Expression> {
        if self.take_operator(&["!", "-!", "-not"])? {
            return Ok(Expression::Not(Box::new(self.operand()?)));
        }
        if self.take_operator(&["(", "-("])? {
            let inner = self.list()?;
            if self.args.split_off_first().is_none() {
                bail!("invalid expression; I was expecting to find a ')' somewhere but did not see one.");
            }
            return Ok(inner);
        }
        let name = self.argument("")?;
        if matches!(&*name, "-o" | "-or" | "-a" | "-and" | ",") {
            bail!("invalid expression; you have used a binary operator '{name}' with nothing before it.");
        } else if !name.starts_with('-') {
            bail!("paths must precede expression: `{name}'");
        }
        self.seen.push(name.clone());
        if self.option(&name)? {
            Ok(Expression::Test(Predicate::Constant(true)))
        } else if let Some(action) = self.action(&name)? {
            Ok(Expression::Action(action))
        } else {
            self.predicate(&name).map(Expression::Test)
        }
    }

    fn argument(&mut self, name: &str) -> Result<String> {
        match self.args.split_off_first() {
            Some(arg) => Ok(lossy(arg).into()),
            None => bail!("missing argument to `{name}'"),
        }
    }

    fn parsed<T>(&mut self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.argument(name)?;
        parse(&text).ok_or_else(|| Error::new(format!("invalid argument `{text}' to `{name}'")))
    }

    /// Parses the option `name`. Returns false if `name` is not an option.
    fn option(&mut self, name: &str) -> Result<bool> {
        match name {
            "-maxdepth" => self.options.max_depth = Some(self.parsed(name, |text| text.parse().ok())?),
            "-mindepth" => self.options.min_depth = self.parsed(name, |text| text.parse().ok())?,
            "-depth" | "-d" => self.options.contents_first = true,
            "-follow" => self.options.follow = Follow::Always,
            "-xdev" | "-mount" => self.options.same_device = true,
            "-ignore_readdir_race" => self.options.ignore_vanished = true,
            "-noignore_readdir_race" => self.options.ignore_vanished = false,
            "-files0-from" => self.options.list_file = Some(self.argument(name)?),
            "-daystart" => self.origin = (time::now() / DAY + 1) * DAY,
            "-regextype" => {
                self.syntax = match &*self.argument(name)? {
                    "findutils-default" | "emacs" => Syntax::Emacs,
                    "posix-basic" | "grep" | "ed" | "sed" => Syntax::Basic,
                    "posix-extended" | "posix-egrep" | "egrep" | "posix-awk" | "gnu-awk" | "awk" => Syntax::Extended,
                    other => bail!("Unknown regular expression type {}", quote(other)),
                }
            }
            "-noleaf" | "-warn" | "-nowarn" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn action(&mut self, name: &str) -> Result<Option<Action>> {
        let destination = match name {
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => self.destination(name)?,
            _ => Destination::Stdout,
        };
        Ok(Some(match name {
            "-print" | "-fprint" => Action::Print(destination, Format::Path(b'\n')),
            "-print0" | "-fprint0" => Action::Print(destination, Format::Path(0)),
            "-ls" | "-fls" => Action::Print(destination, Format::Listing),
            "-printf" | "-fprintf" => {
                Action::Print(destination, Format::parse(self.argument(name)?.as_bytes(), self.console)?)
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => Action::Exec(Exec::parse(name, &mut self.args)?),
            "-delete" => {
                self.options.contents_first = true;
                Action::Delete
            }
            "-prune" => Action::Prune,
            "-quit" => Action::Quit,
            _ => return Ok(None),
        }))
    }

    fn destination(&mut self, name: &str) -> Result<Destination> {
        let path = self.argument(name)?;
        let destination = match (&*path, self.files.iter().find(|(known, _)| *known == path)) {
            (_, Some((_, destination))) => destination.clone(),
            ("/dev/stdout", _) => Destination::Stdout,
            ("/dev/stderr", _) => Destination::Stderr,
            _ => Destination::File(Rc::new(File::create(&path).map_err(|error| Error::io(quote(&path), &error))?)),
        };
        self.files.push((path, destination.clone()));
        Ok(destination)
    }

    fn predicate(&mut self, name: &str) -> Result<Predicate> {
        let ignore_case = name.starts_with("-i");
        let glob = |pattern: String| Glob::new(pattern.as_bytes(), ignore_case);
        Ok(match name {
            "-true" => Predicate::Constant(true),
            "-false" | "-nouser" | "-nogroup" => Predicate::Constant(false),
            "-name" | "-iname" => Predicate::Name(glob(self.argument(name)?)),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => Predicate::Path(glob(self.argument(name)?)),
            "-lname" | "-ilname" => Predicate::LinkTarget(glob(self.argument(name)?)),
            "-regex" | "-iregex" => {
                let options =
                    regex::Options { syntax: self.syntax, extent: Extent::All, ignore_case, ..Default::default() };
                Predicate::Regex(Box::new(Regex::new(&[self.argument(name)?.as_bytes()], options)?))
            }
            "-type" => Predicate::Kind(self.kinds(name)?),
            "-xtype" => Predicate::OtherKind(self.kinds(name)?),
            "-empty" => Predicate::Empty,
            "-size" => self.parsed(name, size)?,
            "-links" => Predicate::Links(self.parsed(name, Comparison::parse)?),
            "-inum" => Predicate::Inode(self.parsed(name, Comparison::parse)?),
            "-samefile" => Predicate::SameFile(self.reference(name)?.id),
            "-uid" | "-gid" => Predicate::Constant(self.parsed(name, Comparison::parse)?.holds(0)),
            "-user" | "-group" => match &*self.argument(name)? {
                OWNER => Predicate::Constant(true),
                other => match other.parse::<u32>() {
                    Ok(id) => Predicate::Constant(id == 0),
                    Err(_) if name == "-user" => bail!("{} is not the name of a known user", quote(other)),
                    Err(_) => bail!("{} is not the name of an existing group", quote(other)),
                },
            },
            "-perm" => Predicate::Permissions(Permissions::parse(&self.argument(name)?)?),
            "-readable" | "-writable" => Predicate::Accessible,
            "-executable" => Predicate::Executable,
            "-amin" | "-cmin" | "-mmin" | "-atime" | "-ctime" | "-mtime" => {
                let (unit, origin) = (if name.ends_with("min") { MINUTE } else { DAY }, self.origin);
                Predicate::Time(name.as_bytes()[1], self.parsed(name, |age| time::range_of_age(age, unit, origin))?)
            }
            "-newer" => self.newer(name, b'm', b'm')?,
            "-anewer" | "-cnewer" => self.newer(name, name.as_bytes()[1], b'm')?,
            "-fstype" | "-used" | "-context" => return Err(Error::unsupported(name)),
            _ => match name.strip_prefix("-newer").map(str::as_bytes) {
                Some(&[own @ (b'a' | b'c' | b'm'), other @ (b'a' | b'c' | b'm' | b't')]) => {
                    self.newer(name, own, other)?
                }
                _ => bail!("unknown predicate `{name}'"),
            },
        })
    }

    fn kinds(&mut self, name: &str) -> Result<String> {
        let kinds = self.argument(name)?;
        match kinds.split(',').find(|kind| kind.len() != 1 || !"bcdpfls".contains(kind)) {
            Some(unknown) => bail!("Unknown argument to {name}: {unknown}"),
            None => Ok(kinds),
        }
    }

    fn reference(&mut self, name: &str) -> Result<Status> {
        let path = self.argument(name)?;
        Status::of(&path, self.options.follow != Follow::Never).map_err(|error| Error::io(quote(&path), &error))
    }

    /// Parses `-newerXY`. `own` and `other` name the file's time and the argument's time, where `t` means a date.
    fn newer(&mut self, name: &str, own: u8, other: u8) -> Result<Predicate> {
        let limit = if other == b't' { time::parse(&self.argument(name)?)? } else { self.reference(name)?.time(other) };
        Ok(Predicate::Time(own, limit + 1..=Nanoseconds::MAX))
    }
}

fn size(text: &str) -> Option<Predicate> {
    const UNITS: [(char, u64); 6] = [('c', 1), ('w', 2), ('b', 512), ('k', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)];
    let with_unit = UNITS.iter().find_map(|(letter, unit)| Some((text.strip_suffix(*letter)?, *unit)));
    let (count, unit) = with_unit.unwrap_or((text, 512));
    Some(Predicate::Size { comparison: Comparison::parse(count)?, unit })
}
