//! `view` and `report`: serve the dashboard, or write it to one HTML file.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use super::args::{ReportArgs, ViewArgs};
use super::session::{self, Session};
use super::terminal;
use crate::common::units::Bytes;
use crate::common::{Context, Error, Result, text};
use crate::journal::RunId;
use crate::web::{self, Api};

const DEFAULT_PORT: u16 = 7474;

pub(super) fn view(session: &Session, args: &ViewArgs) -> Result<()> {
    let store = session.existing_store()?;
    let run = args.run.as_ref().map(|name| RunId::find(&store, name)).transpose()?;
    let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let bound = match args.port {
        Some(port) => bind(port),
        None => bind(DEFAULT_PORT).or_else(|_| bind(0)),
    };
    let listener = bound.map_err(|error| {
        Error::failed(format!("cannot listen on loopback: {error}")).with_hint("name another --port, or leave it out")
    })?;
    let address = listener.local_addr().or_failed(|| "cannot listen on loopback")?;
    terminal::print(&format!("http://{address}/{}", run.map(|id| format!("#/run/{id}")).unwrap_or_default()))?;
    terminal::note("open that in a browser; Ctrl-C stops the dashboard, and runs keep going");
    web::serve(listener, Api::new(store, session.jobs()))
}

pub(super) fn report(session: &Session, args: &ReportArgs) -> Result<()> {
    let store = session.existing_store()?;
    let out = &args.out;
    let runs = session::find_runs(&store, &args.runs)?;
    runs.iter().flat_map(|id| id.read(&store)).for_each(|state| session.warn_of_versions(&store, &state));
    let cannot_write = || format!("cannot write {}", out.display());
    match std::fs::read(out) {
        Ok(old) if !old.is_empty() && !web::is_report(&old) => {
            return Err(
                Error::invalid(format!("{} exists and is not a report", out.display())).with_hint("name another file")
            );
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error).or_invalid(cannot_write),
        _ => {}
    }
    let report = web::report(&Api::new(store, session.jobs()), &runs, args.max_size)?;
    if let Some(folder) = out.parent() {
        std::fs::create_dir_all(folder).or_failed(cannot_write)?;
    }
    std::fs::write(out, &report.html).or_failed(cannot_write)?;
    if report.turns_left_out > 0 {
        let turns = text::counted(report.turns_left_out, "turn");
        terminal::warn(&format!("the texts and files of {turns} are left out; to have them, raise --max-size"));
    }
    let size = Bytes(report.html.len() as u64).rounded();
    terminal::print(&format!(
        "wrote {} ({size}); it holds the prompts, replies and files of {}",
        out.display(),
        text::counted(runs.len(), "run")
    ))
}
