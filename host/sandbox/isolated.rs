//! Executions that a guest starts and talks to, but that share nothing with it: no file, descriptor, limit or clock.
//!
//! The guest writes a request to a device and reads the reply, so it needs no import beyond WASI's own. The isolated
//! execution runs between two of the guest's slices, and at no other time. If it fails, the guest is ended, so that no
//! guest can overlook a failure. `docs/guides/submitted-code.md` has the format of the requests.

use std::collections::VecDeque;
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::ending::{Ending, Status};
use super::kernel::{CallResult, Cause, Kernel, OpenFile, PipeEnd};
use super::scheduler::{Machine, Step};
use super::{Input, Launch, Outcome, Output, Setting};
use crate::common::units::Fuel;
use crate::common::{Error, Result, text};
use crate::ledger::price;

const MAX_KEPT_STDERR: usize = 64 << 10;

/// Makes what an isolated execution starts from, given its arguments. The limit on time is for all of them together.
pub(crate) type PrepareIsolated = Box<dyn Fn(Vec<String>) -> Result<(Setting, Launch)> + Send>;

/// What came of all the isolated executions of one guest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IsolatedReport {
    pub fuel: u64,
    pub drew_random_bytes: bool,
    /// The end of what they printed there.
    pub stderr: String,
    /// The one for which the guest was ended.
    pub failure: Option<IsolatedFailure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IsolatedFailure {
    pub outcome: Outcome,
    pub cause: String,
}

/// The state of the device.
#[derive(Default)]
pub(super) struct Isolated {
    prepare: Option<PrepareIsolated>,
    /// It counts against the guest's memory.
    request: Vec<u8>,
    is_reply_awaited: bool,
    reply: VecDeque<u8>,
    /// There is at most one, so that a job never holds more than two executions.
    waiting: Option<Waiting>,
    started: u64,
    /// Of those that are over.
    earlier_fuel: u64,
    time_limit: Option<Fuel>,
    stderr: Vec<u8>,
    report: IsolatedReport,
}

/// An execution that waits for more input.
struct Waiting {
    machine: Machine,
    stdin: PipeEnd,
}

/// Why a request gets no reply.
enum Stop {
    Failed(IsolatedFailure),
    /// The guest itself is at fault.
    BadRequest(&'static str),
    Host(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

impl Isolated {
    pub fn new(prepare: Option<PrepareIsolated>) -> Self {
        Self { prepare, ..Self::default() }
    }

    pub fn into_report(self) -> IsolatedReport {
        IsolatedReport { stderr: String::from_utf8_lossy(&self.stderr).into_owned(), ..self.report }
    }

    /// Returns what the execution has printed in answer.
    fn carry_out(&mut self, outer: &mut Kernel, mut request: &[u8]) -> Result<Vec<u8>, Stop> {
        let mut args = Vec::new();
        loop {
            let (word, bytes) = next_part(&mut request).ok_or(Stop::BadRequest("is incomplete"))?;
            if word == "arg" {
                let arg = str::from_utf8(bytes).ok().filter(|arg| !arg.contains('\0'));
                args.push(arg.ok_or(Stop::BadRequest("has an argument that is not text"))?.to_owned());
                continue;
            }
            if !request.is_empty() {
                return Err(Stop::BadRequest("came before the last one was answered"));
            }
            return match word {
                "run" => {
                    let mut machine = self.start(outer, args, OpenFile::of_input(Input::Bytes(bytes.into())))?;
                    outer.backstop.excusing(|| machine.run_until(u64::MAX))?;
                    let stdout = self.collect(&machine);
                    self.failure_of(machine).map_or(Ok(stdout), |failure| Err(Stop::Failed(failure)))
                }
                "start" => {
                    let [reads, stdin] = PipeEnd::pair(true);
                    let machine = self.start(outer, args, OpenFile::of_pipe(reads))?;
                    self.send(outer, Waiting { machine, stdin }, bytes)
                }
                "send" => {
                    let waiting =
                        self.waiting.take().ok_or(Stop::BadRequest("is for a program that is not running"))?;
                    self.send(outer, waiting, bytes)
                }
                "refuse" => Err(Stop::Failed(IsolatedFailure {
                    outcome: Outcome::Exited,
                    cause: text::excerpt(bytes, MAX_KEPT_STDERR),
                })),
                _ => Err(Stop::BadRequest("has an unknown word")),
            };
        }
    }

    fn start(&mut self, outer: &mut Kernel, args: Vec<String>, stdin: OpenFile) -> Result<Machine, Stop> {
        let Some(prepare) = self.prepare.as_ref().filter(|_| !args.is_empty()) else {
            return Err(Stop::BadRequest("names no command"));
        };
        self.waiting = None;
        outer.ledger().spend(price::SPAWN);
        let (mut setting, launch) = prepare(args)?;
        self.time_limit = Some(setting.limits.time);
        self.earlier_fuel = self.report.fuel;
        setting.limits.time = Fuel(setting.limits.time.0.saturating_sub(self.earlier_fuel));
        setting.seed = setting.seed.wrapping_add(self.started);
        self.started += 1;
        let kernel = Kernel::new(outer.sandbox.clone(), setting, [Output::captured(), Output::captured()]);
        let streams = [stdin, OpenFile::of_output(0), OpenFile::of_output(1)];
        Ok(outer.backstop.excusing(|| Machine::new(kernel, launch, streams))?)
    }

    fn send(&mut self, outer: &mut Kernel, mut waiting: Waiting, input: &[u8]) -> Result<Vec<u8>, Stop> {
        outer.backstop.excusing(|| waiting.feed(input))?;
        let stdout = self.collect(&waiting.machine);
        if !waiting.machine.is_over() {
            self.waiting = Some(waiting);
            return Ok(stdout);
        }
        let early_exit =
            IsolatedFailure { outcome: Outcome::Exited, cause: "it exited while the scorer was calling it".into() };
        Err(Stop::Failed(self.failure_of(waiting.machine).unwrap_or(early_exit)))
    }

    /// Brings the report up to date, and returns the new part of the execution's stdout.
    fn collect(&mut self, machine: &Machine) -> Vec<u8> {
        let mut kernel = machine.kernel();
        self.report.fuel = self.earlier_fuel + kernel.now().min(kernel.limits().time.0);
        self.report.drew_random_bytes |= !kernel.is_seedless();
        let [stdout, stderr] = kernel.take_outputs();
        self.stderr.extend(stderr);
        self.stderr.drain(..self.stderr.len().saturating_sub(MAX_KEPT_STDERR));
        stdout
    }

    /// How an execution that is over has failed, if it has.
    fn failure_of(&self, machine: Machine) -> Option<IsolatedFailure> {
        let (finished, _) = machine.finish();
        let cause = match (finished.outcome, finished.exit_code, finished.notice, self.time_limit) {
            (Outcome::Exited, 0, ..) => return None,
            // The notice would state only the time that was left for this one.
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

impl Waiting {
    /// Runs the execution until it has read all of `input` and waits for more, or ends.
    fn feed(&mut self, mut input: &[u8]) -> Result<()> {
        self.machine.kernel().backstop.resume();
        while !self.machine.is_over() {
            if self.machine.step()? != Step::Stalled {
                continue;
            }
            let waits_for_input = self.machine.kernel().waits_for_other_side();
            if !waits_for_input {
                self.machine.idle()?;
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

/// Takes `WORD LENGTH`, a line break and that many bytes from the start of a request.
fn next_part<'a>(request: &mut &'a [u8]) -> Option<(&'a str, &'a [u8])> {
    let all: &'a [u8] = request;
    let line_end = all.iter().position(|byte| *byte == b'\n')?;
    let (word, length) = str::from_utf8(&all[..line_end]).ok()?.split_once(' ')?;
    let (bytes, rest) = all[line_end + 1..].split_at_checked(length.parse().ok()?)?;
    *request = rest;
    Some((word, bytes))
}

impl Kernel {
    pub(super) fn write_isolated(&mut self, parts: &[&[u8]]) -> CallResult<()> {
        // Otherwise one thread could be handed the reply to another's request.
        if self.isolated.is_reply_awaited || !self.isolated.reply.is_empty() {
            return Err(bad_request("came before the last one was answered").into());
        }
        for part in parts {
            self.charge(price::HOST_BUFFER + part.len() as u64 * price::BYTE)?;
            self.ledger().take_memory(part.len() as u64)?;
            self.isolated.request.extend_from_slice(part);
        }
        Ok(())
    }

    pub(super) fn read_isolated(&mut self, buffer: &mut [u8]) -> CallResult<usize> {
        if !self.isolated.request.is_empty() {
            self.isolated.is_reply_awaited = true;
            return Err(self.wait_uninterrupted(Cause::Isolated, Some(self.now())));
        }
        let count = self.isolated.reply.len().min(buffer.len());
        self.charge(price::HOST_BUFFER + count as u64 * price::BYTE)?;
        self.isolated.reply.read_exact(&mut buffer[..count]).expect("the reply has that many bytes");
        Ok(count)
    }

    /// Answers the request that a process waits on, if there is one. No guest may be on this thread's stack.
    pub(super) fn serve_isolated(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.isolated.is_reply_awaited) {
            return Ok(());
        }
        let mut isolated = std::mem::take(&mut self.isolated);
        let request = std::mem::take(&mut isolated.request);
        self.ledger().return_memory(request.len() as u64);
        match isolated.carry_out(self, &request) {
            Ok(stdout) => {
                let header = format!("{:020} {:020}\n", isolated.report.fuel / Fuel::PER_NANOSECOND, stdout.len());
                isolated.reply = [header.as_bytes(), &stdout[..]].concat().into();
            }
            Err(Stop::Failed(failure)) => {
                isolated.report.failure = Some(failure);
                self.end_execution(Ending::Exit(1));
            }
            Err(Stop::BadRequest(fault)) => self.end_execution(bad_request(fault)),
            Err(Stop::Host(error)) => return Err(error),
        }
        self.isolated = isolated;
        Ok(())
    }
}

fn bad_request(fault: &str) -> Ending {
    Ending::Decided(Status::not_started(1, format!("its request to run the submission {fault}")))
}
