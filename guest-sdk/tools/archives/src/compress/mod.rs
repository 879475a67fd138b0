//! `gzip`, `bzip2` and `xz`, which treat files in nearly the same way.

mod list;
mod options;
mod problem;
mod stream;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read};
use std::path::Path;

use rustix::fs::FileType;

use crate::codec::{BUFFER_SIZE, Format};
use crate::files::{self, Status};
use crate::gzip;
use options::{Action, Options};
use problem::Problem;
use stream::Summary;

/// What the program's name asks for: the behaviour of `gzip`, `gunzip`, `zcat` or `zless`.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Compress,
    Decompress,
    Print,
    Page,
}

pub fn main(format: Format, role: Role) -> u8 {
    let options = match Options::parse(format, role) {
        Ok(options) => options,
        Err(error) => {
            eprintln!("{}: {error}", format.program());
            return 1;
        }
    };
    if let Some(text) = &options.about {
        println!("{text}");
        return 0;
    }
    let mut run = Run { options: &options, table: list::Table::default(), exit_code: 0 };
    for operand in &options.operands {
        if operand == "-" {
            let result = run.standard_input();
            run.report(if format == Format::Gzip { "stdin" } else { "(stdin)" }, result);
        } else {
            run.visit(&run.complete_name(operand));
        }
    }
    run.table.print_total(&options);
    run.exit_code
}

struct Run<'a> {
    options: &'a Options,
    table: list::Table,
    exit_code: u8,
}

impl Run<'_> {
    /// Adds a missing suffix to an operand: `gunzip notes` means `notes.gz`, unless `notes` exists.
    fn complete_name(&self, name: &str) -> String {
        let options = self.options;
        let may_complete = options.format == Format::Gzip && options.action != Action::Compress;
        if may_complete && fs::symlink_metadata(name).is_err() && options.split_suffix(name).is_none() {
            return format!("{name}{}", options.new_suffix());
        }
        name.to_owned()
    }

    fn visit(&mut self, name: &str) {
        let result = self.file(name);
        self.report(name, result);
    }

    fn report(&mut self, name: &str, result: Result<(), Problem>) {
        let Err(problem) = result else { return };
        let options = self.options;
        let is_about_suffix = matches!(problem, Problem::HasSuffix(_) | Problem::UnknownSuffix);
        if is_about_suffix && options.format == Format::Gzip && (options.recursive || options.quiet) && !options.verbose
        {
            return;
        }
        let (code, message) = problem.explain(options.format, name);
        if options.format == Format::Gzip && matches!(problem, Problem::Failed(_)) {
            eprintln!();
        }
        if code == 1 || !options.quiet {
            eprintln!("{}: {message}", options.format.program());
        }
        if self.exit_code == 0 || code == 1 {
            self.exit_code = code;
        }
    }

    fn standard_input(&mut self) -> Result<(), Problem> {
        let status = Status::of_open(io::stdin())?;
        self.without_output_file(&mut io::stdin().lock(), None, &status)
    }

    fn file(&mut self, name: &str) -> Result<(), Problem> {
        let options = self.options;
        let is_careful = options.writes_files() && !options.force && !(options.keep && options.format == Format::Xz);
        let status = Status::of(Path::new(name), !is_careful).map_err(Problem::CannotOpen)?;
        match status.kind {
            FileType::Directory if options.recursive => {
                for child in files::sorted_names(Path::new(name))? {
                    self.visit(&format!("{}/{child}", name.trim_end_matches('/')));
                }
                return Ok(());
            }
            FileType::Directory => return Err(Problem::Directory),
            FileType::Symlink => return Err(Problem::Symlink),
            FileType::RegularFile if is_careful && status.links > 1 => {
                return Err(Problem::OtherLinks(status.links - 1));
            }
            FileType::RegularFile => {}
            _ if options.writes_files() => return Err(Problem::NotRegular),
            _ => {}
        }
        let mut input = File::open(name).map_err(Problem::CannotOpen)?;
        if options.writes_files() {
            return self.replace(&mut input, name, &status);
        }
        if options.recursive && !options.to_stdout && options.split_suffix(name).is_none() {
            return Err(Problem::UnknownSuffix);
        }
        self.without_output_file(&mut input, Some(name), &status)
    }

    fn without_output_file(
        &mut self,
        input: &mut dyn Read,
        name: Option<&str>,
        status: &Status,
    ) -> Result<(), Problem> {
        let options = self.options;
        let summary = match options.action {
            Action::Compress => stream::compress(options, input, &mut io::stdout().lock(), self.header(name, status))?,
            Action::Decompress => stream::decompress(options, input, &mut io::stdout().lock())?,
            Action::Test | Action::List => stream::decompress(options, input, &mut io::sink())?,
        };
        if options.action == Action::List {
            let name = name.unwrap_or("stdout");
            let plain_name = options.split_suffix(name).map_or(name.to_owned(), |(_, plain)| plain);
            let plain_name = self.saved_name(&summary.header, name).unwrap_or(plain_name);
            self.table.print_row(options, summary, &plain_name, status.modified.tv_sec);
            return Ok(());
        }
        self.conclude(&summary, name.unwrap_or("stdin"), "stdout")
    }

    fn replace(&self, input: &mut File, name: &str, status: &Status) -> Result<(), Problem> {
        let options = self.options;
        let target = self.output_name(name)?;
        if options.force {
            let _ = fs::remove_file(&target);
        }
        let output = File::create_new(&target).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Problem::OutputExists(target.clone()),
            _ => Problem::Failed(error),
        })?;
        let mut output = BufWriter::with_capacity(BUFFER_SIZE, output);
        let result = match options.action {
            Action::Compress => stream::compress(options, input, &mut output, self.header(Some(name), status)),
            _ => stream::decompress(options, input, &mut output),
        };
        drop(output);
        let summary = result.inspect_err(|_| drop(fs::remove_file(&target)))?;
        let restores_time = options.action == Action::Decompress && options.use_name == Some(true);
        let modified = match summary.header.modified {
            saved if restores_time && saved != 0 => files::whole_seconds(saved.into()),
            _ => status.modified,
        };
        files::apply_mode(Path::new(&target), status.mode)?;
        files::set_modified(Path::new(&target), modified)?;
        if !options.keep {
            fs::remove_file(name)?;
        }
        self.conclude(&summary, name, &target)
    }

    fn output_name(&self, name: &str) -> Result<String, Problem> {
        let options = self.options;
        match (options.action, options.split_suffix(name)) {
            (Action::Compress, Some((suffix, _))) if !options.force || options.format != Format::Gzip => {
                Err(Problem::HasSuffix(suffix.to_owned()))
            }
            (Action::Compress, _) => Ok(format!("{name}{}", options.new_suffix())),
            (_, Some((_, plain))) if options.use_name == Some(true) => {
                let header = gzip::Decoder::new(io::BufReader::new(File::open(name)?))?.header;
                Ok(self.saved_name(&header, name).filter(|saved| saved != name).unwrap_or(plain))
            }
            (_, Some((_, plain))) => Ok(plain),
            (_, None) if options.format == Format::Bzip2 => Ok(format!("{name}.out")),
            (_, None) => Err(Problem::UnknownSuffix),
        }
    }

    /// With `-N`, returns the file name from the header, as a path in the compressed file's directory.
    fn saved_name(&self, header: &gzip::Header, compressed: &str) -> Option<String> {
        if self.options.use_name != Some(true) {
            return None;
        }
        let saved = Path::new(str::from_utf8(header.name.as_ref()?).ok()?).file_name()?;
        Some(Path::new(compressed).with_file_name(saved).display().to_string())
    }

    fn header(&self, name: Option<&str>, status: &Status) -> gzip::Header {
        if self.options.use_name == Some(false) || status.kind != FileType::RegularFile {
            return gzip::Header::default();
        }
        let name = name.and_then(|name| name.rsplit('/').next()).map(Vec::from);
        gzip::Header { name, modified: status.modified.tv_sec.try_into().unwrap_or(0) }
    }

    fn conclude(&self, summary: &Summary, name: &str, target: &str) -> Result<(), Problem> {
        let options = self.options;
        if options.verbose {
            let verb = if options.keep { "created" } else { "replaced with" };
            match (options.format, options.action) {
                (Format::Gzip, Action::Test) => eprintln!("{name}:\t OK"),
                (Format::Gzip, _) => eprintln!("{name}:\t{} -- {verb} {target}", summary.saving()),
                (Format::Bzip2, Action::Test) => eprintln!("  {name}: ok"),
                _ => {
                    let ratio = summary.compressed as f64 / summary.plain as f64;
                    eprintln!("{name}: {} B / {} B = {ratio:.3}", summary.compressed, summary.plain);
                }
            }
        }
        if summary.has_trailing_garbage { Err(Problem::TrailingGarbage) } else { Ok(()) }
    }
}
