//! The command line of `tar`.

use std::io::Read;
use std::path::PathBuf;

use lexopt::prelude::*;

use super::overrides::{self, Overrides};
use super::pattern::{Matching, Pattern};
use super::transform::Transform;
use crate::codec::Format;
use errors::Error;

const USAGE: &str = "\
usage: tar -c|-x|-t|-r|-u|-d|--delete [-f ARCHIVE] [OPTION]... [FILE]...
  compression: -z, -j, -J, --lzma, -a, -I COMMAND
  choosing:    -C DIR, -T FILE, --null, --exclude PATTERN, -X FILE, --exclude-vcs, --wildcards, --no-recursion, -h, -N DATE
  names:       --strip-components N, --transform EXPRESSION, --one-top-level, -P
  creating:    --sort, --owner, --group, --mode, --mtime, --numeric-owner, --format, --remove-files
  extracting:  -O, -k, --skip-old-files, --keep-newer-files, --overwrite, -m, -p
  listing:     -v, --full-time";
const VCS_NAMES: &str = "CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes .gitmodules .bzr .bzrignore .bzrtags \
                         .hg .hgignore .hgtags _darcs";

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Create,
    Append,
    Update,
    List,
    Extract,
    Compare,
    Delete,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Gnu,
    Ustar,
    Pax,
}

/// What extracting does to a file that exists.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OldFiles {
    #[default]
    Replace,
    Overwrite,
    Keep,
    Skip,
    KeepNewer,
}

/// The options that affect only the names after them.
#[derive(Clone, Default)]
pub struct Scope {
    pub directory: PathBuf,
    pub matching: Matching,
    /// How many of `Options::excludes` came earlier on the command line.
    pub exclude_count: usize,
}

pub struct Operand {
    pub name: String,
    pub scope: Scope,
}

#[derive(Default)]
pub struct Options {
    pub action: Option<Action>,
    /// The archive's path, or `None` for the standard input or output.
    pub archive: Option<String>,
    pub format: Option<Format>,
    pub format_from_suffix: bool,
    pub compressor: Option<String>,
    pub dialect: Dialect,
    pub blocking_factor: u64,
    pub verbosity: u8,
    pub operands: Vec<Operand>,
    pub has_name_list: bool,
    pub excludes: Vec<Pattern>,
    /// The scope in force at the end of the command line.
    pub scope: Scope,
    /// The positional options, such as `-C`, that no name follows and that therefore have no effect.
    pub unused: Vec<String>,
    pub newer_than: Option<i64>,
    pub follow_links: bool,
    pub copy_hard_links: bool,
    pub absolute_names: bool,
    pub one_file_system: bool,
    pub totals: bool,
    pub remove_files: bool,
    pub ignore_failed_read: bool,
    pub ignore_zeros: bool,
    pub overrides: Overrides,
    pub numeric_owner: bool,
    pub full_time: bool,
    pub transforms: Vec<Transform>,
    pub strip_components: usize,
    pub show_transformed: bool,
    pub top_level: Option<String>,
    pub to_stdout: bool,
    pub old_files: OldFiles,
    pub touch: bool,
    /// The text of `--help` or `--version`, to print in place of any work.
    pub about: Option<&'static str>,
}

impl Options {
    pub fn parse() -> Result<Self, Error> {
        let mut options = Self { blocking_factor: 20, ..Self::default() };
        let mut separator = '\n';
        let mut parser = lexopt::Parser::from_args(dashed_arguments()?);
        while let Some(argument) = parser.next()? {
            match argument {
                Short('c') | Long("create") => options.set_action(Action::Create)?,
                Short('r') | Long("append") => options.set_action(Action::Append)?,
                Short('u') | Long("update") => options.set_action(Action::Update)?,
                Short('t') | Long("list") => options.set_action(Action::List)?,
                Short('x') | Long("extract" | "get") => options.set_action(Action::Extract)?,
                Short('d') | Long("diff" | "compare") => options.set_action(Action::Compare)?,
                Long("delete") => options.set_action(Action::Delete)?,
                Short('f') | Long("file") => options.archive = Some(text(&mut parser)?).filter(|name| name != "-"),
                Short('z') | Long("gzip" | "gunzip" | "ungzip") => options.set_format(Format::Gzip)?,
                Short('j') | Long("bzip2") => options.set_format(Format::Bzip2)?,
                Short('J') | Long("xz") => options.set_format(Format::Xz)?,
                Long("lzma") => options.set_format(Format::Lzma)?,
                Short('a') | Long("auto-compress") => options.format_from_suffix = true,
                Short('I') | Long("use-compress-program") => options.compressor = Some(text(&mut parser)?),
                Short('H') | Long("format") => options.dialect = dialect(&text(&mut parser)?)?,
                Long("posix") => options.dialect = Dialect::Pax,
                Short('b') | Long("blocking-factor") => {
                    options.blocking_factor = parser.value()?.parse::<std::num::NonZeroU16>()?.get().into();
                }
                Short('v') | Long("verbose") => options.verbosity = options.verbosity.saturating_add(1),
                Short('C') | Long("directory") => options.change_directory(&text(&mut parser)?)?,
                Short('T') | Long("files-from") => options.add_list(&text(&mut parser)?, separator)?,
                Long("null") => separator = '\0',
                Long("no-null") => separator = '\n',
                Long("exclude") => {
                    let pattern = text(&mut parser)?;
                    options.unused.push(format!("--exclude ‘{pattern}’"));
                    options.exclude([pattern.as_str()]);
                }
                Short('X') | Long("exclude-from") => {
                    let name = text(&mut parser)?;
                    options.unused.push(format!("--exclude-from ‘{name}’"));
                    options.exclude(read_list(&name)?.lines().map(str::trim_end).filter(|line| !line.is_empty()));
                }
                Long("exclude-vcs") => {
                    options.unused.push("--exclude-vcs".to_owned());
                    options.exclude(VCS_NAMES.split(' '));
                }
                Long("exclude-backups") => options.exclude([".#*", "*~", "#*#"]),
                Long(name @ ("wildcards" | "no-wildcards")) => options.scope.matching.wildcards = Some(is_on(name)),
                Long(name @ ("anchored" | "no-anchored")) => options.scope.matching.anchored = Some(is_on(name)),
                Long(name @ ("ignore-case" | "no-ignore-case")) => options.scope.matching.ignore_case = is_on(name),
                Long(name @ ("recursion" | "no-recursion")) => {
                    options.scope.matching.no_recursion = !is_on(name);
                    options.unused.push(format!("--{name}"));
                }
                Long(name @ ("wildcards-match-slash" | "no-wildcards-match-slash")) => {
                    options.scope.matching.literal_slash = !is_on(name);
                }
                Short('N') | Long("newer" | "after-date" | "newer-mtime") => {
                    options.newer_than = Some(overrides::parse_time(&text(&mut parser)?)?);
                }
                Short('h') | Long("dereference") => options.follow_links = true,
                Long("hard-dereference") => options.copy_hard_links = true,
                Short('P') | Long("absolute-names") => options.absolute_names = true,
                Long("one-file-system") => options.one_file_system = true,
                Long("totals") => options.totals = true,
                Long("remove-files") => options.remove_files = true,
                Long("ignore-failed-read") => options.ignore_failed_read = true,
                Short('i') | Long("ignore-zeros") => options.ignore_zeros = true,
                Long("owner") => options.overrides.owner = text(&mut parser)?.as_str().into(),
                Long("group") => options.overrides.group = text(&mut parser)?.as_str().into(),
                Long("mode") => options.overrides.set_mode(text(&mut parser)?)?,
                Long("mtime") => options.overrides.modified = Some(overrides::parse_time(&text(&mut parser)?)?),
                Long("clamp-mtime") => options.overrides.clamp_modified = true,
                Long("numeric-owner") => options.numeric_owner = true,
                Long("full-time") => options.full_time = true,
                Long("utc") => options.verbosity = 2,
                Long("transform" | "xform") => options.transforms.extend(Transform::parse(&text(&mut parser)?)?),
                Long("strip-components" | "strip") => options.strip_components = parser.value()?.parse()?,
                Long("show-transformed-names" | "show-transformed" | "show-stored-names") => {
                    options.show_transformed = true;
                }
                Long("one-top-level") => {
                    options.top_level = Some(parser.optional_value().unwrap_or_default().string()?)
                }
                Short('O') | Long("to-stdout") => options.to_stdout = true,
                Short('k') | Long("keep-old-files") => options.old_files = OldFiles::Keep,
                Long("skip-old-files") => options.old_files = OldFiles::Skip,
                Long("keep-newer-files") => options.old_files = OldFiles::KeepNewer,
                Long("overwrite") => options.old_files = OldFiles::Overwrite,
                Short('U') | Long("unlink-first") => options.old_files = OldFiles::Replace,
                Short('m') | Long("touch") => options.touch = true,
                // Directories are always read in the order of their names.
                Long("sort") => expect_value(&mut parser, "--sort", |order| ["name", "none"].contains(&order))?,
                // Accept only settings that delete or name pax records which this tar never writes.
                Long("pax-option") => expect_value(&mut parser, "--pax-option", |list| {
                    list.split(',').all(|item| item.starts_with("delete=") || item.starts_with("exthdr.name="))
                })?,
                // The next two options would only change the remarks on stderr, so they are ignored.
                Long("warning") => drop(parser.value()?),
                Long("checkpoint") => drop(parser.optional_value()),
                // The options below concern features that files in the sandbox lack, so they are ignored.
                Short('p' | 'o' | 'S' | 'B')
                | Long("preserve-permissions" | "same-permissions" | "no-same-permissions" | "same-owner")
                | Long("no-same-owner" | "sparse" | "xattrs" | "no-xattrs" | "acls" | "no-acls" | "selinux")
                | Long("no-selinux" | "force-local" | "read-full-records" | "no-overwrite-dir") => {}
                Short('?') | Long("help" | "usage") => options.about = Some(USAGE),
                Long("version") => options.about = Some("tar (forkflush), with the options of GNU tar 1.34"),
                Value(name) => options.add_name(name.string()?),
                _ => return Err(argument.unexpected().into()),
            }
        }
        Ok(options)
    }

    fn set_action(&mut self, action: Action) -> Result<(), Error> {
        if self.action.replace(action).is_some_and(|earlier| earlier != action) {
            return Err(Error::message(
                "You may not specify more than one '-Acdtrux', '--delete' or  '--test-label' option",
            ));
        }
        if action == Action::List {
            self.verbosity = self.verbosity.saturating_add(1);
        }
        Ok(())
    }

    fn set_format(&mut self, format: Format) -> Result<(), Error> {
        match self.format.replace(format) {
            Some(earlier) if earlier != format => Err(Error::message("Conflicting compression options")),
            _ => Ok(()),
        }
    }

    fn change_directory(&mut self, directory: &str) -> Result<(), Error> {
        if directory.is_empty() {
            return Err(Error::message(": Cannot open: No such file or directory"));
        }
        self.scope.directory.push(directory);
        self.unused.push(format!("-C ‘{directory}’"));
        Ok(())
    }

    fn exclude<'a>(&mut self, patterns: impl IntoIterator<Item = &'a str>) {
        self.excludes.extend(patterns.into_iter().map(|text| Pattern::excluding(text, self.scope.matching)));
        self.scope.exclude_count = self.excludes.len();
    }

    fn add_name(&mut self, name: String) {
        self.operands.push(Operand { name, scope: self.scope.clone() });
        self.unused.clear();
    }

    fn add_list(&mut self, file: &str, separator: char) -> Result<(), Error> {
        self.has_name_list = true;
        self.unused.clear();
        for line in read_list(file)?.split(separator).filter(|line| !line.is_empty()) {
            match line.strip_prefix("-C") {
                _ if separator == '\0' || !line.starts_with('-') => self.add_name(line.to_owned()),
                Some(directory) if !directory.is_empty() => self.change_directory(directory.trim_start())?,
                _ => return Err(Error::UnsupportedOption(line.to_owned())),
            }
        }
        Ok(())
    }
}

/// Rewrites the old style: `cf a.tar b` is `-c -f a.tar b`.
fn dashed_arguments() -> Result<Vec<String>, Error> {
    let typed: Result<Vec<_>, _> = std::env::args_os().skip(1).map(ValueExt::string).collect();
    let mut typed = typed?.into_iter().peekable();
    let defaults = std::env::var("TAR_OPTIONS").unwrap_or_default();
    let mut arguments: Vec<_> = defaults.split_whitespace().map(str::to_owned).collect();
    for letter in typed.next_if(|first| !first.starts_with('-')).unwrap_or_default().chars() {
        arguments.push(format!("-{letter}"));
        if "bfCHINTX".contains(letter) {
            let missing = || Error::Message(format!("Old option '{letter}' requires an argument."));
            arguments.push(typed.next().ok_or_else(missing)?);
        }
    }
    arguments.extend(typed);
    Ok(arguments)
}

fn text(parser: &mut lexopt::Parser) -> Result<String, Error> {
    Ok(parser.value()?.string()?)
}

fn expect_value(parser: &mut lexopt::Parser, option: &str, is_supported: fn(&str) -> bool) -> Result<(), Error> {
    let value = text(parser)?;
    if is_supported(&value) { Ok(()) } else { Err(Error::UnsupportedOption(format!("{option}={value}"))) }
}

fn is_on(option: &str) -> bool {
    !option.starts_with("no-")
}

fn dialect(name: &str) -> Result<Dialect, Error> {
    match name {
        "gnu" => Ok(Dialect::Gnu),
        "ustar" => Ok(Dialect::Ustar),
        "pax" | "posix" => Ok(Dialect::Pax),
        _ => Err(Error::UnsupportedOption(format!("--format={name}"))),
    }
}

fn read_list(name: &str) -> Result<String, Error> {
    let mut list = String::new();
    let result = match name {
        "-" => std::io::stdin().read_to_string(&mut list),
        _ => crate::files::open(name).and_then(|mut file| file.read_to_string(&mut list)),
    };
    result.map_err(Error::at(format!("{name}: Cannot stat")))?;
    Ok(list)
}
