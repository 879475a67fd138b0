//! `exec`.

use std::io::{self, BufReader, IsTerminal, Read};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::json;

use super::args::ExecArgs;
use super::session::{self, Session};
use super::terminal;
use crate::common::{Cancel, Result, settings};
use crate::executor::{Request, Streams};
use crate::sandbox::{Input, Layout, Limits, MAX_MODULE, Output};

const NOT_FOUND_EXIT: i32 = 127;
const INPUT_CHUNK: usize = 1 << 16;
const SILENCE_WORTH_A_NOTE: Duration = Duration::from_secs(5);

/// Returns the guest's exit code.
pub(super) fn exec(session: &Session, args: ExecArgs) -> Result<u8> {
    let json = args.format.json;
    let policy = Limits::from_policy(&args.sandbox)?;
    let (store, _temporary) = match args.from {
        Some(_) => (session.existing_store()?, None),
        None if json => (session.store()?, None),
        None => session.passing_store()?,
    };
    let workspace = match (&args.dir, &args.from) {
        (Some(dir), _) => session::import(&store, dir, &args.import)?,
        (_, Some(name)) => session::take_snapshot(&store, name)?,
        _ => store.empty_tree()?,
    };
    let has_workspace = args.dir.is_some() || args.from.is_some();
    let mut request = Request {
        layout: match (args.bare, has_workspace) {
            (false, _) => Layout::Mounted,
            (true, true) => Layout::Bare,
            (true, false) => Layout::NoFiles,
        },
        env: args.env.into_iter().collect(),
        limits: Limits {
            time: args.time.unwrap_or(policy.time),
            memory: args.memory.unwrap_or(policy.memory),
            ..policy
        },
        seed: args.seed,
        keeps_changes: json,
        ..Request::new(workspace, &args.command)
    };
    if let Some(path) = &args.module {
        request = request.module(settings::read_at_most(path, MAX_MODULE)?);
        request.args.insert(0, path.file_name().unwrap_or_default().to_string_lossy().into());
    }

    session.catch_interrupts()?;
    let streams = Streams {
        stdin: if io::stdin().is_terminal() { Input::bytes([]) } else { HostInput::stream(session.cancel.clone()) },
        stdout: if json { Output::captured() } else { Output::Stream(Box::new(io::stdout())) },
        stderr: if json { Output::captured() } else { Output::Stream(Box::new(io::stderr())) },
    };
    let ran = session.executor(&store)?.run_with_streams(&request, streams)?;
    if json {
        store.keep(ran.snapshot).and_then(|()| store.sync())?;
        terminal::print_json(&json!({
            "exit_code": ran.exit_code,
            "outcome": ran.outcome,
            "notice": ran.notice,
            "stdout": String::from_utf8_lossy(&ran.stdout),
            "stderr": String::from_utf8_lossy(&ran.stderr),
            "fuel": ran.fuel,
            "snapshot": ran.snapshot,
        }))?;
    } else if let Some(notice) = ran.notice.filter(|_| !ran.was_told) {
        terminal::note(&format!("forkflush: {notice}"));
    }
    let names_host_file = || args.command.iter().any(|arg| Path::new(arg).is_relative() && Path::new(arg).is_file());
    if ran.exit_code != 0 && !has_workspace && names_host_file() {
        terminal::note("hint: the workspace was empty; add `--dir .` to copy this folder into it");
    } else if ran.exit_code == NOT_FOUND_EXIT && !json {
        terminal::note(
            "hint: files do not last from one `exec` to the next; for a whole command line, use -- sh -c '…'",
        );
    }
    Ok(ran.exit_code as u8)
}

/// The host's standard input, read only when the guest asks for it, and in a way that Ctrl-C can interrupt.
struct HostInput {
    cancel: Cancel,
    has_started: bool,
}

impl HostInput {
    fn stream(cancel: Cancel) -> Input {
        Input::Stream(Box::new(BufReader::with_capacity(INPUT_CHUNK, Self { cancel, has_started: false })))
    }
}

impl Read for HostInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (_waiting, wait) = mpsc::channel::<()>();
        if !std::mem::replace(&mut self.has_started, true) {
            std::thread::spawn(move || {
                if wait.recv_timeout(SILENCE_WORTH_A_NOTE) == Err(RecvTimeoutError::Timeout) {
                    terminal::note("forkflush: waiting for standard input; if there is none, add </dev/null");
                }
            });
        }
        let mut chunk = vec![0; buffer.len()];
        let read = self.cancel.abandonable(move || io::stdin().read(&mut chunk).map(|count| (chunk, count)));
        let (chunk, count) = read.map_err(io::Error::other)??;
        buffer[..count].copy_from_slice(&chunk[..count]);
        Ok(count)
    }
}
