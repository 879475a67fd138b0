//! The children that run in the background, and how they have ended.

use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;

use crate::sys::{self, Ended, Pid};

#[derive(Default)]
pub struct Jobs {
    /// The jobs, oldest first. A job stays until it has been waited for or reported.
    pub list: Vec<Job>,
    /// `$!`
    pub last_pid: Option<Pid>,
    /// The processes of `>(…)`, which may still have output to write when their command has ended.
    pub filters: Vec<Pid>,
    /// Whether the list belongs to this subshell's parent. The subshell can name these jobs, but not wait for them.
    pub is_inherited: bool,
    ended: FxHashMap<Pid, Ended>,
}

#[derive(Clone)]
pub struct Job {
    pub number: usize,
    /// The process of each command in the job's pipeline.
    pub pids: Vec<Pid>,
    pub text: BString,
}

impl Jobs {
    pub fn add(&mut self, pids: Vec<Pid>, text: BString) {
        if std::mem::take(&mut self.is_inherited) {
            self.list.clear();
        }
        self.last_pid = pids.last().copied();
        self.list.push(Job { number: self.list.last().map_or(1, |job| job.number + 1), pids, text });
    }

    /// Collects the children that have ended, since the sandbox keeps only a limited number of them.
    pub fn collect(&mut self) {
        while let Some(ended) = sys::next_ended() {
            self.record(ended);
        }
    }

    pub fn record(&mut self, ended: Ended) {
        self.ended.insert(ended.pid, ended);
    }

    pub fn ending(&self, pid: Pid) -> Option<&Ended> {
        self.ended.get(&pid)
    }

    pub fn take_ending(&mut self, pid: Pid) -> Option<Ended> {
        self.ended.remove(&pid)
    }

    pub fn is_done(&self, job: &Job) -> bool {
        job.pids.iter().all(|pid| self.ended.contains_key(pid))
    }

    /// Returns the job that `%1`, `%%`, `%-`, `%name` or `%?text` names.
    pub fn find(&self, spec: &[u8]) -> Option<&Job> {
        let mut latest_first = self.list.iter().rev();
        match spec.strip_prefix(b"%")? {
            b"" | b"%" | b"+" => latest_first.next(),
            b"-" => latest_first.take(2).next_back(),
            [b'?', part @ ..] => latest_first.find(|job| job.text.contains_str(part)),
            start => match start.to_str_lossy().parse::<usize>() {
                Ok(number) => latest_first.find(|job| job.number == number),
                Err(_) => latest_first.find(|job| job.text.starts_with(start)),
            },
        }
    }

    pub fn remove(&mut self, number: usize) {
        self.list.retain(|job| job.number != number);
    }
}
