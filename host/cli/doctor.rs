//! `doctor`: checks in a minute for the problems that would otherwise stop a long run.

use serde_json::json;

use super::args::DoctorArgs;
use super::findings::{Report, Status};
use super::model_trial::{self, Estimate};
use super::session::{self, Session};
use super::{run_settings, terminal};
use crate::common::units::Bytes;
use crate::common::{Context, Error, Result, text};
use crate::executor::{Executor, Request};
use crate::journal::RunId;
use crate::run::{Runner, Settings};
use crate::store::{Lifetime, Store};

/// The task that is checked if none is named. It needs only Python.
const EXAMPLE_TASK: &str = "circle-packing";
const LITTLE_SPACE: Bytes = Bytes(1 << 30);

/// Returns whether nothing failed.
pub(super) fn doctor(session: &Session, args: &DoctorArgs) -> Result<bool> {
    let settings = Settings {
        policy: Some(args.policy.clone()),
        context: Some(args.context),
        ..run_settings::of_search(&args.search)?
    };
    session.catch_interrupts()?;
    let mut report = Report::new(args.format.json);
    if let Err(error) = check_store(session, &mut report) {
        report.failed("store", &error)?;
    }
    let estimate = check_run(session, args, settings, &mut report)?;
    let has_passed = report.has_passed();
    if args.format.json {
        terminal::print_json(&json!({"ok": has_passed, "checks": report.findings(), "estimate": estimate}))?;
    }
    Ok(has_passed)
}

fn check_store(session: &Session, report: &mut Report) -> Result<()> {
    let dir = std::path::absolute(session.store_dir()).or_invalid(|| "cannot find the store's folder")?;
    let existing = dir.ancestors().find(|folder| folder.exists()).unwrap_or(&dir);
    let state = if session.has_store() {
        let store = session.store()?;
        tempfile::tempfile_in(&dir).or_failed(|| format!("cannot write to {}", dir.display()))?;
        format!("has {}", text::counted(RunId::all(&store)?.len(), "run"))
    } else {
        // A trial store beside it meets the same permissions and filesystem, and leaves nothing behind.
        let trial = tempfile::tempdir_in(existing).or_failed(|| format!("cannot write to {}", existing.display()))?;
        Store::open_for(trial.path(), Lifetime::Persistent)?;
        "can be made".into()
    };
    #[cfg(unix)]
    let free = rustix::fs::statvfs(existing).ok().map(|disk| Bytes(disk.f_bavail.saturating_mul(disk.f_frsize)));
    #[cfg(not(unix))]
    let free = None::<Bytes>;
    let space = free.map(|free| format!(", with {} free", free.rounded())).unwrap_or_default();
    let detail = format!("{} {state}{space}", session.store_dir().display());
    if free.is_some_and(|free| free < LITTLE_SPACE) {
        return report.add(
            "store",
            Status::Warning,
            detail,
            Some("a full disk stops a run; `forkflush gc` frees space"),
        );
    }
    report.ok("store", detail)
}

/// Checks all that a run with these settings needs, in a store of its own. Later checks depend on earlier ones.
fn check_run(
    session: &Session,
    args: &DoctorArgs,
    settings: Settings,
    report: &mut Report,
) -> Result<Option<Estimate>> {
    let (store, _temporary) = session::temporary_store()?;
    let builder = match run_settings::builder(session, &store, settings, Some(&args.search.cluster)) {
        Ok(builder) => builder,
        Err(error) => return report.failed("runtimes", &error).map(|()| None),
    };
    if let Err(error) = check_runtimes(&store, &builder.executor, report) {
        return report.failed("runtimes", &error).map(|()| None);
    }
    let task = match builder.load_task(args.task.as_deref().unwrap_or(EXAMPLE_TASK)) {
        Ok(task) => task,
        Err(error) => return report.failed("task", &error).map(|()| None),
    };
    let runner = Runner::new(&builder, &task);
    let plan = match runner.plan() {
        Ok(plan) => plan,
        Err(error) => return report.failed("settings", &error).map(|()| None),
    };
    runner.warn_about(&plan)?;
    report.ok("settings", format!("the policy {} fits a budget of {}", plan.policy_name, plan.budget))?;
    model_trial::run(session, &builder, &task, &plan, report)
}

fn check_runtimes(store: &Store, executor: &Executor, report: &mut Report) -> Result<()> {
    let ran = executor.run(&Request::new(store.empty_tree()?, ["sh", "-c", "python -c 'print(6 * 7)'"]))?;
    if ran.stdout != b"42\n" {
        let said = text::excerpt(&[ran.stdout, ran.stderr].concat(), 300);
        return Err(Error::failed(format!("Python does not run in the shell: {said}"))
            .with_hint("try `forkflush runtime install python`"));
    }
    report.ok("runtimes", "the shell and Python run".into())?;
    for runtime in executor.runtimes().list()?.iter().filter(|runtime| !runtime.installed) {
        let detail = format!("{} is not installed, so its first use needs the network", runtime.name);
        let hint = format!("to do that now, run `forkflush runtime install {}`", runtime.name);
        report.add("runtimes", Status::Warning, detail, Some(&hint))?;
    }
    Ok(())
}
