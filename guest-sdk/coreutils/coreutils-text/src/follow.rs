//! `tail -f` and `tail -F`, once uutils' `tail` has printed the end of each file.
#![expect(unsafe_code, reason = "the edits to `tail` find these functions by their names")]

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use guest_sdk::process::{Signal, kill};
use uucore::display::Quotable;
use uucore::error::{UResult, USimpleError};
use uucore::sandbox::MetadataExt;
use uucore::show_error;

/// Short, because GNU's `tail` is told of changes at once, whatever `-s` says.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

struct Watched {
    path: PathBuf,
    reader: Option<Box<dyn Read>>,
    inode: u64,
    size: u64,
}

thread_local! {
    static WATCHED: RefCell<Vec<Watched>> = const { RefCell::new(Vec::new()) };
}

/// `reader` stands after what was printed. It is absent if the file could not be opened.
#[unsafe(no_mangle)]
fn tail_watch(path: &Path, reader: Option<Box<dyn BufRead>>) {
    let (inode, size) = path.metadata().map_or((0, 0), |file| (file.ino(), file.len()));
    let reader = reader.map(|reader| reader as Box<dyn Read>);
    WATCHED.with_borrow_mut(|files| files.push(Watched { path: path.into(), reader, inode, size }));
}

#[unsafe(no_mangle)]
fn tail_follow(by_name: bool, retry: bool, headers: bool, pid: Option<u64>) -> UResult<()> {
    let mut files = WATCHED.take();
    let mut last_printed = files.iter().rposition(|file| file.reader.is_some());
    let mut stdout = io::stdout().lock();
    loop {
        if !retry && files.iter().all(|file| file.reader.is_none()) {
            return Err(USimpleError::new(1, "no files remaining"));
        }
        // Asked first, so that the process's last words are still printed.
        let is_last_round = pid.is_some_and(|pid| pid != 0 && kill(pid as i32, Signal(0)).is_err());
        for (index, file) in files.iter_mut().enumerate() {
            let added = file.read_added(by_name, retry)?;
            if headers && !added.is_empty() && last_printed != Some(index) {
                let gap = if last_printed.is_some() { "\n" } else { "" };
                writeln!(stdout, "{gap}==> {} <==", file.path.display())?;
                last_printed = Some(index);
            }
            stdout.write_all(&added)?;
        }
        stdout.flush()?;
        if is_last_round {
            return Ok(());
        }
        end_if_output_is_closed()?;
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Lets `tail -f log | grep -q ready` end although the log no longer grows.
fn end_if_output_is_closed() -> io::Result<()> {
    use uucore::libc::{POLLERR, POLLHUP, POLLOUT, poll, pollfd};
    let mut output = pollfd { fd: 1, events: POLLOUT, revents: 0 };
    // SAFETY: the call writes only `output`.
    unsafe { poll(&mut output, 1, 1) };
    if output.revents & (POLLERR | POLLHUP) != 0 {
        kill(guest_sdk::process::ids()?.process, Signal::PIPE)?;
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    Ok(())
}

impl Watched {
    fn read_added(&mut self, by_name: bool, retry: bool) -> io::Result<Vec<u8>> {
        self.notice_changes(by_name, retry)?;
        let mut added = Vec::new();
        if let Some(reader) = &mut self.reader {
            reader.read_to_end(&mut added)?;
        }
        Ok(added)
    }

    /// Starts again if the file was truncated, or if the name that is followed now belongs to another file.
    fn notice_changes(&mut self, by_name: bool, retry: bool) -> io::Result<()> {
        let name = self.path.quote();
        let Some(now) = self.path.metadata().ok().filter(|file| file.is_file()) else {
            if by_name && self.reader.take().is_some() {
                show_error!("{name} has become inaccessible: No such file or directory");
            }
            return Ok(());
        };
        let is_same_file = now.ino() == self.inode;
        match self.reader {
            None if retry => show_error!("{name} has appeared;  following new file"),
            Some(_) if by_name && !is_same_file => show_error!("{name} has been replaced;  following new file"),
            Some(_) if is_same_file && now.len() < self.size => show_error!("{}: file truncated", self.path.display()),
            _ => {
                self.size = now.len();
                return Ok(());
            }
        }
        self.reader = Some(Box::new(File::open(&self.path)?));
        (self.inode, self.size) = (now.ino(), now.len());
        Ok(())
    }
}
