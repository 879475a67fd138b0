//! `--log`: writes the program's `tracing` events to a file.

use std::fs::OpenOptions;
use std::path::Path;
use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::common::{Context, Result};

/// Starts appending this program's events to a file. Each event is one line, which is written at once.
pub(super) fn start(path: &Path) -> Result<()> {
    let file = OpenOptions::new().create(true).append(true).open(path);
    let file = file.or_invalid(|| format!("cannot write the log {}", path.display()))?;
    // The events of the HTTP libraries are left out, since they may hold a key.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let writer =
        tracing_subscriber::fmt::layer().with_writer(Mutex::new(file)).with_ansi(false).log_internal_errors(false);
    let subscriber = tracing_subscriber::registry().with(writer).with(own_events);
    tracing::subscriber::set_global_default(subscriber).or_failed(|| "cannot start the log")?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "forkflush has started");
    Ok(())
}
