//! `exec`.

use std::io;
use std::path::Path;

use serde_json::json;

use super::args::ExecArgs;
use super::session::{self, Session};
use super::write_back::WriteBack;
use super::{host_input, terminal};
use crate::common::{Result, settings};
use crate::executor::Request;
use crate::packages::Packages;
use crate::sandbox::{Layout, Limits, MAX_MODULE, Output, Streams};

const NOT_FOUND_EXIT: i32 = 127;
/// As in a shell, it is nothing to remark on when `head` has read enough.
const BROKEN_PIPE_EXIT: i32 = 141;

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
        keeps_changes: json || args.write,
        ..Request::new(workspace, &args.command)
    };
    if let Some(path) = &args.module {
        request = request.module(settings::read_at_most(path, MAX_MODULE)?);
        request.args.insert(0, path.file_name().unwrap_or_default().to_string_lossy().into());
    }

    session.catch_interrupts()?;
    let executor = session.executor(&store)?;
    let packages = session::fetch_packages(&executor, &args.packages)?;
    let request = request.packages(&packages);
    let streams = Streams {
        stdin: host_input::open(&session.cancel),
        stdout: if json { Output::captured() } else { Output::Stream(Box::new(io::stdout())) },
        stderr: if json { Output::captured() } else { Output::Stream(Box::new(io::stderr())) },
    };
    let ran = executor.run_with_streams(&request, streams)?;
    let write_back = match &args.dir {
        Some(dir) if args.write => WriteBack::apply(session, &store, dir, [workspace, ran.snapshot]),
        _ => WriteBack::default(),
    };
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
            "written": write_back.json(),
            "packages": packages.as_ref().map_or(&[][..], Packages::pins),
        }))?;
    } else if let Some(notice) = ran.notice.filter(|_| !ran.was_told && ran.exit_code != BROKEN_PIPE_EXIT) {
        terminal::note(&format!("forkflush: {notice}"));
    }
    write_back.into_result()?;
    let names_host_file = || args.command.iter().any(|arg| Path::new(arg).is_relative() && Path::new(arg).is_file());
    if ran.exit_code != 0 && !has_workspace && names_host_file() {
        terminal::note("hint: the workspace was empty; add `--dir .` to copy this folder into it");
    } else if ran.exit_code == NOT_FOUND_EXIT && !json && !args.write {
        terminal::note(
            "hint: files do not last from one `exec` to the next; for a whole command line, use -- sh -c '…'",
        );
    }
    Ok(ran.exit_code as u8)
}
