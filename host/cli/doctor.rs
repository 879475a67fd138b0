//! `doctor`: finds out in a minute what would otherwise stop a run in the night.

use serde::Serialize;
use serde_json::json;

use super::args::DoctorArgs;
use super::model_trial::{self, Estimate};
use super::session::{self, Session};
use super::{run_settings, terminal};
use crate::common::units::Bytes;
use crate::common::{Context, Error, ErrorKind, Result, text};
use crate::executor::{Executor, Request};
use crate::journal::RunId;
use crate::run::{Runner, Settings};
use crate::store::{Lifetime, Store};

/// Stands in when no task is named. It needs only Python.
const EXAMPLE_TASK: &str = "circle-packing";
const LITTLE_SPACE: Bytes = Bytes(1 << 30);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    detail: String,
    hint: Option<String>,
}

/// Prints each finding as it is made, unless JSON is wanted.
pub(super) struct Report {
    findings: Vec<Finding>,
    is_json: bool,
}

impl Report {
    pub fn add(&mut self, check: &'static str, status: Status, detail: String, hint: Option<&str>) -> Result<()> {
        if !self.is_json {
            let label = ["ok", "warning", "FAILED"][status as usize];
            terminal::print(&format!("{label:8} {check:9} {}", text::one_line(&detail, 600)))?;
            hint.map_or(Ok(()), |hint| terminal::print(&format!("{:18} hint: {hint}", "")))?;
        }
        self.findings.push(Finding { check, status, detail, hint: hint.map(String::from) });
        Ok(())
    }

    pub fn ok(&mut self, check: &'static str, detail: String) -> Result<()> {
        self.add(check, Status::Ok, detail, None)
    }

    pub fn failed(&mut self, check: &'static str, error: &Error) -> Result<()> {
        if error.kind() == ErrorKind::Interrupted {
            return Err(error.clone());
        }
        self.add(check, Status::Failed, error.to_string(), error.hint())
    }
}

/// Returns whether nothing failed.
pub(super) fn doctor(session: &Session, args: &DoctorArgs) -> Result<bool> {
    let settings = Settings {
        policy: Some(args.policy.clone()),
        context: Some(args.context),
        ..run_settings::of_search(&args.search)?
    };
    session.catch_interrupts()?;
    let mut report = Report { findings: Vec::new(), is_json: args.format.json };
    if let Err(error) = check_store(session, &mut report) {
        report.failed("store", &error)?;
    }
    let estimate = check_run(session, args, settings, &mut report)?;
    let is_well = report.findings.iter().all(|finding| finding.status != Status::Failed);
    if args.format.json {
        terminal::print_json(&json!({"ok": is_well, "checks": report.findings, "estimate": estimate}))?;
    }
    Ok(is_well)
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
        Store::open_for(trial.path(), Lifetime::Lasting)?;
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
    let builder = run_settings::builder(session, &store, settings, Some(&args.search.cluster));
    let builder = match builder.and_then(|it| check_runtimes(&store, &it.executor, report).map(|()| it)) {
        Ok(builder) => builder,
        Err(error) => return report.failed("runtimes", &error).map(|()| None),
    };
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
