//! `-exec`, `-execdir`, `-ok` and `-okdir`.

use std::cell::RefCell;
use std::fs::File;

use super::entry::Entry;
use super::expression::Progress;
use crate::error::{Error, Result, bail};
use crate::system;
use crate::text::{lossy, quote, replace_all};

/// The total bytes of paths beyond which a batch is run.
const MAX_BATCH_SIZE: usize = 120 << 10;

pub struct Exec {
    /// The command's arguments, without the `{}` of a command that ends with `+`.
    command: Vec<Vec<u8>>,
    pub is_in_folder: bool,
    asks: bool,
    /// The paths collected for the next run. Only a command that ends with `+` has a batch.
    batch: Option<RefCell<Batch>>,
}

#[derive(Default)]
struct Batch {
    paths: Vec<Vec<u8>>,
    size: usize,
    folder: Option<String>,
}

impl Exec {
    /// Takes the command and its terminator from the start of `args`.
    pub fn parse(name: &str, args: &mut &[Vec<u8>]) -> Result<Self> {
        let asks = name.starts_with("-ok");
        let has_braces = |arg: &Vec<u8>| arg.windows(2).any(|pair| pair == b"{}");
        let ends_batch = |index: usize| !asks && index > 0 && args[index] == b"+" && has_braces(&args[index - 1]);
        let Some(end) = (0..args.len()).find(|&index| args[index] == b";" || ends_batch(index)) else {
            bail!("missing argument to `{name}'");
        };
        if end == 0 {
            bail!("invalid argument `;' to `{name}'");
        }
        let mut command = args[..end].to_vec();
        let is_batched = ends_batch(end);
        if is_batched {
            let last = command.pop().unwrap_or_default();
            if command.iter().any(has_braces) {
                bail!("Only one instance of {{}} is supported with {name} ... +");
            }
            if last != b"{}" {
                let (braces, last) = (quote("{}"), quote(&lossy(&last)));
                bail!("In {} the {braces} must appear by itself, but you specified {last}", quote("-exec ... {} +"));
            }
        }
        *args = &args[end + 1..];
        Ok(Self { command, is_in_folder: name.ends_with("dir"), asks, batch: is_batched.then(RefCell::default) })
    }

    pub fn perform(&self, entry: &Entry, progress: &mut Progress) -> Result<bool> {
        let (folder, path) = match entry.split() {
            _ if !self.is_in_folder => (None, entry.path.to_owned()),
            (None, name) if name.starts_with('/') => (Some("/"), name.to_owned()),
            (Some(""), name) => (Some("/"), format!("./{name}")),
            (folder, name) => (folder, format!("./{name}")),
        };
        let Some(batch) = &self.batch else {
            let args: Vec<_> = self.command.iter().map(|arg| replace_all(arg, b"{}", path.as_bytes())).collect();
            if self.asks && !is_confirmed(&args[0], entry.path, progress) {
                return Ok(false);
            }
            return self.run(&args, folder, progress);
        };
        if batch.borrow().size > MAX_BATCH_SIZE || batch.borrow().folder.as_deref() != folder {
            self.run_batch(progress)?;
        }
        let mut batch = batch.borrow_mut();
        batch.size += path.len() + 1;
        batch.paths.push(path.into());
        batch.folder = folder.map(String::from);
        Ok(true)
    }

    pub fn run_batch(&self, progress: &mut Progress) -> Result<()> {
        let Batch { paths, folder, .. } = self.batch.as_ref().map(RefCell::take).unwrap_or_default();
        if !paths.is_empty() && !self.run(&[&self.command[..], &paths].concat(), folder.as_deref(), progress)? {
            progress.has_failed = true;
        }
        Ok(())
    }

    /// Runs the command, and returns whether it succeeded.
    fn run(&self, args: &[Vec<u8>], folder: Option<&str>, progress: &mut Progress) -> Result<bool> {
        progress.console.flush()?;
        let program = quote(&lossy(&args[0]));
        if let Err(error) = system::check_program(&args[0], folder) {
            progress.console.warn(Error::io(program, &error));
            return Ok(false);
        }
        let start_and_wait = || {
            let command = system::command(args, folder)?;
            if self.asks {
                // The standard input holds the user's answers, so the command must not read it.
                return command.descriptor(0, &File::open("/dev/null")?).spawn()?.wait();
            }
            command.spawn()?.wait()
        };
        let status = start_and_wait().map_err(|error| Error::io(format!("cannot run {program}"), &error))?;
        if let Some(signal) = status.signal {
            progress.console.warn(format!("{program} terminated by signal {}", signal.0));
        }
        Ok(status.code == 0)
    }
}

fn is_confirmed(program: &[u8], path: &str, progress: &Progress) -> bool {
    progress.console.write_stderr(format!("< {} ... {path} > ? ", lossy(program)).as_bytes());
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok() && answer.starts_with(['y', 'Y'])
}
