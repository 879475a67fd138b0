//! A world that answers an agent's actions. Its state is private, and is forked with the branch.
//!
//! ```
//! use guest_sdk::environment::{Environment, Step};
//! use guest_sdk::{Params, Random, Result};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Safe {
//!     code: i64,
//! }
//!
//! impl Environment for Safe {
//!     fn start(_: &Params, random: &mut Random) -> Result<(Self, Step)> {
//!         Ok((Self { code: random.within(0..=99) }, Step::new("Try a code from 0 to 99.", 0.0)))
//!     }
//!
//!     fn act(&mut self, command: &str, _: &mut Random) -> Result<Step> {
//!         let code: i64 = command.parse().map_err(|_| "a code is a number")?;
//!         Ok(if code == self.code { Step::new("It opens.", 1.0).done() } else { Step::new("No.", 0.0) })
//!     }
//! }
//!
//! // `main` would be `guest_sdk::environment::run::<Safe>()`. This is a unit test:
//! assert!(Safe { code: 7 }.act("7", &mut Random::new(0))?.is_done);
//! # Ok::<(), guest_sdk::Error>(())
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::scorer::to_json;
use super::{Error, Params, Random, Result};

const STATE_FILE: &str = "/state/state.json";
const SHOWN_DIR: &str = "/state/shown";

/// The private state of an episode. It is saved after each step.
pub trait Environment: Serialize + DeserializeOwned {
    /// Begins an episode. The numbers depend on the run's seed.
    fn start(params: &Params, random: &mut Random) -> Result<(Self, Step)>;

    /// Answers an action. After [`Error::Invalid`], the agent is told why and the state is as it was.
    fn act(&mut self, command: &str, random: &mut Random) -> Result<Step>;
}

/// Where an episode stands.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// All that the agent is told.
    pub observation: String,
    /// What the episode has earned so far.
    pub score: f64,
    /// Further figures for the user.
    pub metrics: BTreeMap<String, f64>,
    /// If given, these replace the files that the agent sees at `/task/environment`.
    pub files: Option<BTreeMap<String, Vec<u8>>>,
    /// After this many turns without an accepted action, the environment gets an empty command.
    pub patience: Option<u32>,
    /// The agent's context is emptied before it sees the observation.
    pub flushes: bool,
    /// The episode is over.
    pub is_done: bool,
}

impl Step {
    /// A step after which the episode goes on.
    pub fn new(observation: impl Into<String>, score: f64) -> Self {
        Self { observation: observation.into(), score, ..Self::default() }
    }

    /// Adds a figure.
    #[must_use]
    pub fn metric(mut self, name: &str, value: f64) -> Self {
        self.metrics.insert(name.into(), value);
        self
    }

    /// Ends the episode.
    #[must_use]
    pub fn done(self) -> Self {
        Self { is_done: true, ..self }
    }
}

/// Starts an episode or takes one step of it, as the last argument says.
pub fn run<E: Environment>() {
    println!("{}", to_json(step::<E>()));
}

fn step<E: Environment>() -> Result<Value> {
    let unusable = |cause: serde_json::Error| Error::Fault(format!("cannot keep the state as JSON: {cause}"));
    let ((params, words), mut random) = (Params::from_args(), Random::from_sandbox()?);
    let (state, step) = match words.last().map(String::as_str) {
        Some("start") => E::start(&params, &mut random)?,
        Some("act") => {
            let mut state: E = serde_json::from_slice(&fs::read(STATE_FILE)?).map_err(unusable)?;
            let step = state.act(std::io::read_to_string(std::io::stdin())?.trim(), &mut random)?;
            (state, step)
        }
        _ => return Err(Error::Fault("usage: ENVIRONMENT [KEY=VALUE]... start|act".into())),
    };
    fs::write(STATE_FILE, serde_json::to_vec(&state).map_err(unusable)?)?;
    step.files.as_ref().map_or(Ok(()), show)?;
    let Step { observation, score, metrics, patience, flushes, is_done, .. } = step;
    Ok(json!({
        "observation": observation,
        "score": score,
        "metrics": metrics,
        "patience": patience,
        "flush": flushes,
        "done": is_done,
    }))
}

fn show(files: &BTreeMap<String, Vec<u8>>) -> Result<()> {
    if fs::exists(SHOWN_DIR)? {
        fs::remove_dir_all(SHOWN_DIR)?;
    }
    for (name, bytes) in files {
        let path = Path::new(SHOWN_DIR).join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, bytes)?;
    }
    Ok(())
}
