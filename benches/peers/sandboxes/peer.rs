//! Drives another project's sandbox through a script in a long-lived process.
//!
//! The script answers each line of JSON with a line of JSON. It times its own calls, so the pipe costs the peer
//! nothing.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Place, Result, installed};

const BASHKIT: &str = "bashkit==0.20.3";
const MONTY: &str = "pydantic-monty==1.7.0";
const PYODIDE: &str = "pyodide@314.0.8";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    Shell,
}

pub struct Peer {
    pub name: &'static str,
    /// The language whose state lasts between the peer's calls, and is in its snapshots.
    pub lasting: Language,
    pub starts_in_a_round: usize,
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

pub struct Ran {
    pub time: Duration,
    pub printed: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reply {
    Done { seconds: f64, printed: String },
    Failed { error: String },
}

impl Peer {
    pub fn bashkit(place: &Place) -> Result<Self> {
        let command = python_driver(place, BASHKIT, "drive_bashkit.py", include_str!("drive_bashkit.py"))?;
        Self::spawn("bashkit", Language::Shell, 40, command)
    }

    pub fn monty(place: &Place) -> Result<Self> {
        let command = python_driver(place, MONTY, "drive_monty.py", include_str!("drive_monty.py"))?;
        Self::spawn("Monty", Language::Python, 40, command)
    }

    pub fn pyodide() -> Result<Self> {
        // Node looks for a package beside the script that imports it.
        let script = installed::from_npm(PYODIDE)?.join("drive_pyodide.mjs");
        std::fs::write(&script, include_str!("drive_pyodide.mjs"))?;
        let mut command = Command::new(installed::node()?);
        command.arg(script);
        Self::spawn("Pyodide", Language::Python, 1, command)
    }

    fn spawn(name: &'static str, lasting: Language, starts_in_a_round: usize, mut command: Command) -> Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let requests = process.stdin.take().expect("it is a pipe");
        let replies = BufReader::new(process.stdout.take().expect("it is a pipe"));
        Ok(Self { name, lasting, starts_in_a_round, process, requests, replies })
    }

    /// Runs code in a new sandbox, which becomes the current sandbox. The time includes making the sandbox.
    pub fn run_in_new_sandbox(&mut self, language: Language, code: &str) -> Result<Ran> {
        self.ask(json!({"call": "start", "language": language, "code": code}))
    }

    /// Runs code in the current sandbox.
    pub fn run(&mut self, language: Language, code: &str) -> Result<Ran> {
        self.ask(json!({"call": "run", "language": language, "code": code}))
    }

    /// Writes the current sandbox's snapshot to a file.
    pub fn save(&mut self, path: &Path) -> Result<Duration> {
        Ok(self.ask(json!({"call": "save", "path": path}))?.time)
    }

    /// Makes a new current sandbox from a file that `save` wrote.
    pub fn restore(&mut self, path: &Path) -> Result<Duration> {
        Ok(self.ask(json!({"call": "restore", "path": path}))?.time)
    }

    fn ask(&mut self, request: serde_json::Value) -> Result<Ran> {
        self.requests.write_all(format!("{request}\n").as_bytes())?;
        let mut line = String::new();
        // This panics, so that a script that has crashed is not reported as a program that the peer cannot run.
        assert!(self.replies.read_line(&mut line)? > 0, "the script that drives {} has ended", self.name);
        match serde_json::from_str(&line)? {
            Reply::Done { seconds, printed } => Ok(Ran { time: Duration::from_secs_f64(seconds), printed }),
            Reply::Failed { error } => Err(error.trim().lines().last().unwrap_or_default().into()),
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn python_driver(place: &Place, requirement: &str, file: &str, script: &str) -> Result<Command> {
    place.write(file, script)?;
    Ok(place.command(installed::from_pypi(requirement)?.join("python"), file))
}
