//! Executions that a guest starts and talks to, but that share nothing with it: no file, descriptor, limit or clock.
//!
//! The guest writes a request to a device and reads the reply, so it needs no import beyond WASI's own. The isolated
//! execution runs between two of the guest's slices, and at no other time. If the isolated execution fails, the guest
//! is ended, so that no guest can overlook a failure. `docs/guides/submitted-code.md` has the format of the requests.

use super::ending::{Ending, Outcome};
use super::finished::{IsolatedFailure, IsolatedReport};
use super::kernel::{Kernel, OpenFile, PipeEnd};
use super::scheduler::{Scheduler, Step};
use super::setup::PrepareIsolated;
use super::streams::Input;
use crate::common::units::Fuel;
use crate::common::{Error, Result, text};
use crate::ledger::price;

const MAX_KEPT_STDERR: usize = 64 << 10;

/// Starts the scheduler of a nested execution, given a kernel that has its first process.
type Schedule<'a> = &'a dyn Fn(Kernel) -> Result<Scheduler>;

/// Runs the isolated executions of one guest.
#[derive(Default)]
pub(super) struct IsolatedRunner {
    prepare: Option<PrepareIsolated>,
    /// The execution that waits for more input. There is at most one, so that a job never holds more than two
    /// executions.
    waiting: Option<WaitingExecution>,
    /// How many executions have been started. Each gets a seed of its own.
    started: u64,
    /// The fuel of the executions that are over.
    earlier_fuel: u64,
    time_limit: Option<Fuel>,
    stderr: Vec<u8>,
    report: IsolatedReport,
}

/// An execution that waits for more input.
struct WaitingExecution {
    scheduler: Scheduler,
    stdin: PipeEnd,
}

/// Why a request gets no reply.
enum RequestError {
    Failed(IsolatedFailure),
    /// The guest itself is at fault.
    BadRequest(&'static str),
    Host(Error),
}

impl From<Error> for RequestError {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

impl IsolatedRunner {
    pub fn new(prepare: Option<PrepareIsolated>) -> Self {
        Self { prepare, ..Self::default() }
    }

    pub fn into_report(self) -> IsolatedReport {
        IsolatedReport { stderr: String::from_utf8_lossy(&self.stderr).into_owned(), ..self.report }
    }

    /// Carries out a request of the execution `outer`, and hands it the reply or ends it.
    pub fn serve(&mut self, outer: &mut Kernel, request: &[u8], schedule: Schedule<'_>) -> Result<()> {
        match self.carry_out(outer, request, schedule) {
            Ok(stdout) => {
                let header = format!("{:020} {:020}\n", self.report.fuel / Fuel::PER_NANOSECOND, stdout.len());
                outer.answer_isolated_request([header.as_bytes(), &stdout[..]].concat());
            }
            Err(RequestError::Failed(failure)) => {
                self.report.failure = Some(failure);
                outer.end_execution(Ending::Exit(1));
            }
            Err(RequestError::BadRequest(fault)) => outer.refuse_isolated_request(fault),
            Err(RequestError::Host(error)) => return Err(error),
        }
        Ok(())
    }

    /// Returns what the isolated execution has printed in answer to the request.
    fn carry_out(
        &mut self,
        outer: &mut Kernel,
        request: &[u8],
        schedule: Schedule<'_>,
    ) -> Result<Vec<u8>, RequestError> {
        let Request { args, word, bytes } = Request::parse(request)?;
        match word {
            "run" => {
                let mut scheduler =
                    self.start(outer, args, OpenFile::of_input(Input::Bytes(bytes.into())), schedule)?;
                outer.backstop.excluding(|| scheduler.run_until(u64::MAX))?;
                let stdout = self.collect(&scheduler);
                match self.failure_of(scheduler) {
                    Some(failure) => Err(RequestError::Failed(failure)),
                    None => Ok(stdout),
                }
            }
            "start" => {
                let [reads, stdin] = PipeEnd::pair(true);
                let scheduler = self.start(outer, args, OpenFile::of_pipe(reads), schedule)?;
                self.send(outer, WaitingExecution { scheduler, stdin }, bytes)
            }
            "send" => {
                let waiting =
                    self.waiting.take().ok_or(RequestError::BadRequest("is for a program that is not running"))?;
                self.send(outer, waiting, bytes)
            }
            "refuse" => {
                let cause = text::excerpt(bytes, MAX_KEPT_STDERR);
                Err(RequestError::Failed(IsolatedFailure { outcome: Outcome::Exited, cause }))
            }
            _ => Err(RequestError::BadRequest("has an unknown word")),
        }
    }

    fn start(
        &mut self,
        outer: &mut Kernel,
        args: Vec<String>,
        stdin: OpenFile,
        schedule: Schedule<'_>,
    ) -> Result<Scheduler, RequestError> {
        let prepare = match &self.prepare {
            Some(prepare) if !args.is_empty() => prepare,
            _ => return Err(RequestError::BadRequest("names no command")),
        };
        self.waiting = None;
        outer.ledger().spend(price::SPAWN);
        let (mut setup, launch) = prepare(args)?;
        self.time_limit = Some(setup.limits.time);
        self.earlier_fuel = self.report.fuel;
        setup.limits.time = Fuel(setup.limits.time.0.saturating_sub(self.earlier_fuel));
        setup.seed = setup.seed.wrapping_add(self.started);
        self.started += 1;
        let mut kernel = Kernel::capturing(setup);
        kernel.add_first_process(launch, OpenFile::standard_streams(stdin));
        Ok(outer.backstop.excluding(|| schedule(kernel))?)
    }

    /// Gives an execution more input, and returns what it prints before it waits again.
    fn send(
        &mut self,
        outer: &mut Kernel,
        mut waiting: WaitingExecution,
        input: &[u8],
    ) -> Result<Vec<u8>, RequestError> {
        outer.backstop.excluding(|| waiting.feed(input))?;
        let stdout = self.collect(&waiting.scheduler);
        if !waiting.scheduler.is_over() {
            self.waiting = Some(waiting);
            return Ok(stdout);
        }
        let early_exit =
            IsolatedFailure { outcome: Outcome::Exited, cause: "it exited while the scorer was calling it".into() };
        Err(RequestError::Failed(self.failure_of(waiting.scheduler).unwrap_or(early_exit)))
    }

    /// Brings the report up to date, and returns the new part of the execution's stdout.
    fn collect(&mut self, scheduler: &Scheduler) -> Vec<u8> {
        let mut kernel = scheduler.kernel();
        self.report.fuel = self.earlier_fuel + kernel.now().min(kernel.limits().time.0);
        self.report.drew_random_bytes |= !kernel.is_seedless();
        let [stdout, stderr] = kernel.take_outputs();
        self.stderr.extend(stderr);
        self.stderr.drain(..self.stderr.len().saturating_sub(MAX_KEPT_STDERR));
        stdout
    }

    /// Returns how an execution that is over has failed, if it has.
    fn failure_of(&self, scheduler: Scheduler) -> Option<IsolatedFailure> {
        let (finished, _) = scheduler.finish();
        let cause = match (finished.outcome, finished.exit_code, finished.notice, self.time_limit) {
            (Outcome::Exited, 0, ..) => return None,
            // The notice would state only the time that was left for this execution.
            (Outcome::Time, .., Some(limit)) if self.report.fuel >= limit.0 => {
                format!("it was stopped at the time limit of {limit}, which is for all of its work on one case")
            }
            (Outcome::Exited, code, Some(notice), _) => format!("it exited with code {code}; {notice}"),
            (_, _, Some(notice), _) => notice,
            (_, code, None, _) => format!("it exited with code {code}"),
        };
        Some(IsolatedFailure { outcome: finished.outcome, cause })
    }
}

impl WaitingExecution {
    /// Runs the execution until it has read all of `input` and waits for more, or ends.
    fn feed(&mut self, mut input: &[u8]) -> Result<()> {
        self.scheduler.kernel().backstop.resume();
        while !self.scheduler.is_over() {
            if self.scheduler.step()? != Step::Stalled {
                continue;
            }
            let waits_for_input = self.scheduler.kernel().waits_for_other_side();
            if !waits_for_input {
                self.scheduler.idle()?;
                continue;
            }
            match self.stdin.offer(input) {
                0 => break,
                taken => input = &input[taken..],
            }
        }
        Ok(())
    }
}

/// A request as a guest wrote it: any number of arguments, and then a word with its bytes.
struct Request<'a> {
    args: Vec<String>,
    word: &'a str,
    bytes: &'a [u8],
}

impl<'a> Request<'a> {
    fn parse(mut rest: &'a [u8]) -> Result<Self, RequestError> {
        let mut args = Vec::new();
        loop {
            let (word, bytes) = next_part(&mut rest).ok_or(RequestError::BadRequest("is incomplete"))?;
            if word != "arg" {
                if !rest.is_empty() {
                    return Err(RequestError::BadRequest("came before the last one was answered"));
                }
                return Ok(Self { args, word, bytes });
            }
            match str::from_utf8(bytes) {
                Ok(arg) if !arg.contains('\0') => args.push(arg.to_owned()),
                _ => return Err(RequestError::BadRequest("has an argument that is not text")),
            }
        }
    }
}

/// Takes `WORD LENGTH`, a line break and that many bytes from the start of a request.
fn next_part<'a>(request: &mut &'a [u8]) -> Option<(&'a str, &'a [u8])> {
    let all: &'a [u8] = request;
    let line_end = all.iter().position(|byte| *byte == b'\n')?;
    let (word, length) = str::from_utf8(&all[..line_end]).ok()?.split_once(' ')?;
    let (bytes, rest) = all[line_end + 1..].split_at_checked(length.parse().ok()?)?;
    *request = rest;
    Some((word, bytes))
}
