//! `runs`, `tasks`, `policies`, `agents` and `runtime`: the commands that list what there is, and install runtimes.

use serde_json::{Value, json};

use super::args::{Format, InstallArgs};
use super::session::{Session, temporary_store};
use super::{describe, terminal};
use crate::analysis;
use crate::common::{Result, text};
use crate::journal::RunId;
use crate::outside::Profile;
use crate::search;
use crate::task::{TaskSource, bundled_names};

/// Prints a list as JSON or as a table. Each item has its JSON and its row.
fn print<const N: usize>(format: Format, heading: [&str; N], items: Vec<(Value, [String; N])>) -> Result<()> {
    let (values, rows): (Vec<_>, Vec<_>) = items.into_iter().unzip();
    if format.json {
        return terminal::print_json(&values.into());
    }
    terminal::print_table(&[vec![heading.map(String::from)], rows].concat())
}

pub(super) fn runs(session: &Session, format: Format) -> Result<()> {
    let (store, _temporary) = session.existing_or_temporary_store()?;
    let mut items = Vec::new();
    for id in RunId::all(&store)? {
        let Ok(state) = id.read(&store).inspect_err(|error| terminal::warn(&error.to_string())) else { continue };
        let status = analysis::status(&state, &store)?;
        let row = [
            id.to_string(),
            state.started.to_zoned(jiff::tz::TimeZone::system()).strftime("%F %R").to_string(),
            text::one_line(&state.plan.task_name, 40),
            if state.plan.is_tuner() { "tuner".into() } else { analysis::agent(&state.plan) },
            text::one_line(&state.plan.policy_name, 40),
            status.into(),
            state.spent.turns.to_string(),
            describe::score(state.best().and_then(|best| best.score)),
        ];
        items.push((analysis::to_json(&state, status), row));
    }
    if items.is_empty() && !format.json {
        terminal::note("There is no run in this store yet. To begin: forkflush run circle-packing");
        return Ok(());
    }
    print(format, ["run", "started", "task", "agent", "policy", "status", "turns", "best"], items)
}

pub(super) fn tasks(format: Format) -> Result<()> {
    let (store, _temporary) = temporary_store()?;
    let items = bundled_names().map(|name| {
        let manifest = TaskSource::bundled(&store, name)?.manifest(&store)?;
        let value = json!({"name": name, "goal": manifest.goal, "description": manifest.description});
        Ok((value, [name.into(), manifest.goal.to_string(), manifest.description]))
    });
    print(format, ["task", "goal", "description"], items.collect::<Result<_>>()?)
}

pub(super) fn policies(name: Option<&str>) -> Result<()> {
    match name {
        Some(name) => terminal::print(search::policy_text(name)?.trim_end()),
        None => list_files(search::bundled_policies()),
    }
}

pub(super) fn agents(name: Option<&str>) -> Result<()> {
    match name {
        Some(name) => terminal::print(Profile::text(name)?.trim_end()),
        None => list_files(Profile::bundled()),
    }
}

/// Prints each bundled file's name, and the comment on its first line.
fn list_files(files: impl Iterator<Item = (&'static str, &'static str)>) -> Result<()> {
    let first_comment = |text: &str| text.lines().next().unwrap_or_default().trim_start_matches("# ").to_owned();
    terminal::print_table(&Vec::from_iter(files.map(|(name, text)| [name.into(), first_comment(text)])))
}

pub(super) fn runtimes(session: &Session, format: Format) -> Result<()> {
    let (store, _temporary) = temporary_store()?;
    let executor = session.executor(&store)?;
    let items = executor.runtimes().list()?.into_iter().map(|runtime| {
        let status = if runtime.installed { "installed" } else { "on first use" };
        (json!(runtime), [runtime.name, status.into(), runtime.commands.join(" "), runtime.description])
    });
    print(format, ["runtime", "status", "commands", "description"], items.collect())
}

pub(super) fn install(session: &Session, args: &InstallArgs) -> Result<()> {
    let (store, _temporary) = temporary_store()?;
    session.catch_interrupts()?;
    let name = session.executor(&store)?.runtimes().install(&args.name, args.from.as_deref(), &session.cancel)?;
    terminal::print(&format!("{name} is installed"))
}

pub(super) fn remove(session: &Session, name: &str) -> Result<()> {
    let (store, _temporary) = temporary_store()?;
    session.executor(&store)?.runtimes().remove(name)?;
    terminal::print(&format!("{name} is removed"))
}
