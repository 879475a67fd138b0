//! `mcp`: serves the sandbox to an MCP client, on standard input and output.

use std::time::Duration;

use super::args::McpArgs;
use super::session::{self, Session};
use super::terminal;
use crate::common::{Error, Result};
use crate::journal;
use crate::mcp::{self, Workbench};
use crate::sandbox::Limits;

pub(super) fn serve(session: &Session, args: &McpArgs) -> Result<()> {
    let limits = Limits::from_policy(&args.sandbox)?;
    let store = session.store()?;
    let executor = session.executor(&store)?;
    let task = args.task.as_ref().map(|task| session::load_task(&store, &executor, task)).transpose()?;
    if let Some(task) = task.as_ref().filter(|task| task.has_environment()) {
        return Err(Error::invalid(format!("{} is an environment, so it has nothing to submit", task.manifest.name))
            .with_hint("let your agent act in it, with `forkflush run TASK --policy single --agent NAME`"));
    }
    let start = match (&args.dir, &args.from, &task) {
        (Some(dir), ..) => session::import(&store, dir, &args.import)?,
        (_, Some(name), _) => {
            let snapshot = journal::find_snapshot(&store, name)?.whole;
            store.hold(snapshot)?;
            snapshot
        }
        (.., Some(task)) => task.start,
        _ => store.empty_tree()?,
    };
    let packages = match &task {
        Some(task) => task.packages.clone(),
        None => session::fetch_packages(&executor, &args.packages)?,
    };
    let bench = Workbench::new(&store, &executor, task.as_ref(), start, limits, args.command_time)?
        .with_packages(packages)
        .with_seed(args.seed)
        .with_isolation(args.isolate);
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        terminal::note(
            "forkflush: serving MCP on standard input and output; this command is for an MCP client to start",
        );
    }
    bench.serve(&session.command("export SNAPSHOT DIR"), &session.cancel, |server| {
        let runtime = mcp::runtime()?;
        let served = runtime.block_on(server.serve_client(tokio::io::stdin(), tokio::io::stdout()));
        // A read of standard input cannot be interrupted.
        runtime.shutdown_timeout(Duration::from_millis(100));
        served
    })?;
    store.flush()
}
