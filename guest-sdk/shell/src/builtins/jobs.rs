//! `wait`, `jobs` and `disown`.

use std::io;

use bstr::BString;

use super::flags::Flags;
use super::integer;
use crate::state::{Job, SIGNAL_NAMES, Shell};
use crate::stop::{Flow, Stop, failure};
use crate::sys::{self, Pid};

const NO_SUCH_CHILD: i32 = 127;

/// The outcome of a wait.
enum Waited {
    Done,
    NoChildren,
    /// A trap has run for this signal.
    Interrupted(u32),
}

pub fn without_job_control(_: &mut Shell, _: &[BString]) -> Flow {
    Err(failure("no job control"))
}

pub fn wait(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "fnp:")?;
    if shell.jobs.is_inherited {
        shell.jobs.list.clear();
    }
    if flags.has(b'n') {
        return shell.wait_for_next(flags.operands, flags.value(b'p'));
    }
    if flags.operands.is_empty() {
        let all = Vec::from_iter(shell.jobs.list.iter().flat_map(|job| &job.pids).chain(&shell.jobs.filters).copied());
        if let Waited::Interrupted(signal) = shell.wait_until(|shell| shell.have_ended(&all))? {
            return Ok(128 + signal as i32);
        }
        shell.jobs.list.clear();
        shell.jobs.filters.clear();
        return Ok(0);
    }
    let mut status = 0;
    for operand in flags.operands {
        let result =
            shell.job_named(operand).and_then(|job| match shell.wait_until(|shell| shell.have_ended(&job.pids))? {
                Waited::Interrupted(signal) => Ok(128 + signal as i32),
                _ => Ok(shell.finish_job(&job)),
            });
        status = shell.recover(result.map_err(|stop| stop.of_builtin("wait")))?;
    }
    Ok(status)
}

pub fn jobs(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "lnprs")?;
    shell.jobs.collect();
    let mut listed = shell.jobs.list.clone();
    if !flags.operands.is_empty() {
        listed = flags.operands.iter().map(|spec| shell.job_by_spec(spec)).collect::<Flow<_>>()?;
    }
    listed.retain(|job| !flags.has(b's') && !(shell.jobs.is_done(job) && (flags.has(b'r') || shell.jobs.is_inherited)));
    shell.print_lines(listed.iter().map(|job| match flags.last_of(b"lp") {
        Some(b'p') => job.pids[0].to_string(),
        Some(_) => shell.describe_job(job, &format!("{:5}", job.pids[0])),
        None => shell.describe_job(job, ""),
    }))?;
    if !flags.has(b'p') {
        for job in &listed {
            if shell.jobs.is_done(job) {
                shell.jobs.remove(job.number);
            }
        }
    }
    Ok(0)
}

pub fn disown(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "ahr")?;
    if flags.has(b'h') {
        return Ok(0);
    }
    if flags.operands.is_empty() && (flags.has(b'a') || flags.has(b'r')) {
        shell.jobs.list.clear();
        return Ok(0);
    }
    let current = ["%%".into()];
    shell.for_each_operand(
        "disown",
        if flags.operands.is_empty() { &current } else { flags.operands },
        |shell, spec| {
            let job = if spec.starts_with(b"%") { shell.job_by_spec(spec) } else { shell.job_named(spec) }?;
            shell.jobs.remove(job.number);
            Ok(0)
        },
    )
}

impl Shell {
    pub(super) fn job_by_spec(&self, spec: &BString) -> Flow<Job> {
        self.jobs.find(spec).cloned().ok_or_else(|| failure(format!("{spec}: no such job")))
    }

    /// Returns the job for a spec such as `%1`, or for a pid. A child that is in no job gets a job with the number 0.
    fn job_named(&self, operand: &BString) -> Flow<Job> {
        let unknown = |message| Stop::Failed { message, status: NO_SUCH_CHILD };
        if operand.starts_with(b"%") {
            return self.jobs.find(operand).cloned().ok_or_else(|| unknown(format!("{operand}: no such job")));
        }
        let pid = integer(operand).and_then(|number| Pid::try_from(number).ok());
        let pid = pid.ok_or_else(|| failure(format!("`{operand}': not a pid or valid job spec")))?;
        match self.jobs.list.iter().find(|job| job.pids.contains(&pid)) {
            Some(job) => Ok(job.clone()),
            None if self.jobs.ending(pid).is_some() || self.jobs.last_pid == Some(pid) => {
                Ok(Job { number: 0, pids: vec![pid], text: BString::default() })
            }
            None => Err(unknown(format!("pid {pid} is not a child of this shell"))),
        }
    }

    fn have_ended(&self, pids: &[Pid]) -> bool {
        pids.iter().all(|pid| self.jobs.ending(*pid).is_some())
    }

    fn wait_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Flow<Waited> {
        while !is_done(self) {
            match sys::wait(None) {
                Ok(ended) => self.jobs.record(ended),
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Ok(Waited::NoChildren),
                Err(_) => {
                    if let Some(signal) = self.run_signal_traps()? {
                        return Ok(Waited::Interrupted(signal));
                    }
                }
            }
        }
        Ok(Waited::Done)
    }

    /// Removes a job that has ended, and returns its status.
    fn finish_job(&mut self, job: &Job) -> i32 {
        self.jobs.remove(job.number);
        let statuses = job.pids.iter().map(|pid| self.jobs.ending(*pid).map_or(NO_SUCH_CHILD, |ended| ended.status));
        self.pipeline_status(&Vec::from_iter(statuses))
    }

    /// Runs `wait -n`. `variable` is set to the pid of the process that has ended.
    fn wait_for_next(&mut self, operands: &[BString], variable: Option<&[u8]>) -> Flow {
        let mut jobs = self.jobs.list.clone();
        if !operands.is_empty() {
            jobs = operands.iter().map(|operand| self.job_named(operand)).collect::<Flow<_>>()?;
        }
        let first_done = |shell: &Self| jobs.iter().find(|job| shell.jobs.is_done(job));
        if let Waited::Interrupted(signal) = self.wait_until(|shell| jobs.is_empty() || first_done(shell).is_some())? {
            return Ok(128 + signal as i32);
        }
        let Some(job) = first_done(self) else { return Ok(NO_SUCH_CHILD) };
        if let (Some(variable), Some(pid)) = (variable, job.pids.last()) {
            self.set_reference(variable, pid.to_string())?;
        }
        Ok(self.finish_job(job))
    }

    fn describe_job(&self, job: &Job, pid: &str) -> String {
        let mark = match self.jobs.list.iter().rev().position(|other| other.number == job.number) {
            Some(0) => '+',
            Some(1) => '-',
            _ => ' ',
        };
        let ended = match job.pids.last() {
            Some(pid) if self.jobs.is_done(job) => self.jobs.ending(*pid),
            _ => None,
        };
        let state = match ended.map(|ended| (ended.status, ended.signal)) {
            None => "Running".into(),
            Some((0, _)) => "Done".into(),
            Some((_, Some(9))) => "Killed".into(),
            Some((_, Some(15))) => "Terminated".into(),
            Some((_, Some(signal))) => format!("SIG{}", SIGNAL_NAMES[signal as usize - 1]),
            Some((status, None)) => format!("Exit {status}"),
        };
        format!("[{}]{mark} {pid} {state:24}{}{}", job.number, job.text, if ended.is_none() { " &" } else { "" })
    }
}
