//! Cases made from a seed. `[cases.generator]` in `task.toml` names the command, and says how many to make.
//!
//! ```no_run
//! use guest_sdk::generator::{self, Generated, Order};
//! use guest_sdk::{Random, Result};
//!
//! fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
//!     let largest: i64 = order.params.get("largest")?;
//!     let [a, b] = [(); 2].map(|()| random.within(2..=largest));
//!     Ok(Generated::new(format!("{}\n", a * b)).with_answer(format!("{a} {b}\n")))
//! }
//!
//! fn main() {
//!     generator::run(generate);
//! }
//! ```

use std::io::Write;

use super::scorer::Case;
use super::{Error, Params, Random, Result};

/// What a case is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Set {
    /// The agent may read it.
    Sample,
    /// It chooses winners.
    Scored,
    /// The agent learns nothing of it.
    HeldOut,
}

/// Which case to make.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Order {
    /// Its set.
    pub set: Set,
    /// Its number within the set, from 1.
    pub number: usize,
    /// The parameters of the generator's command.
    pub params: Params,
}

impl Order {
    /// An order for unit tests, with parameters as in `"size=10 noise=0.5"`.
    pub fn new(set: Set, number: usize, params: &str) -> Self {
        Self { set, number, params: Params::new(params) }
    }

    /// The item for this case's number, starting again after the last. Panics if there is none.
    pub fn rung<'a, T>(&self, ladder: &'a [T]) -> &'a T {
        &ladder[self.number.saturating_sub(1) % ladder.len()]
    }
}

/// A case.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generated {
    /// What the solution is given.
    pub input: Vec<u8>,
    /// What only the scorer sees.
    pub answer: Option<Vec<u8>>,
}

impl Generated {
    /// A case without an answer file.
    pub fn new(input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), answer: None }
    }

    /// The same with one.
    #[must_use]
    pub fn with_answer(self, answer: impl Into<Vec<u8>>) -> Self {
        Self { answer: Some(answer.into()), ..self }
    }

    /// What the scorer would get if the solution printed `output`, for unit tests.
    pub fn case(&self, output: impl AsRef<[u8]>) -> Case {
        self.answer.iter().fold(Case::new(&self.input, output), Case::with_answer)
    }
}

/// Makes the case that the arguments name.
pub fn run(generate: impl FnOnce(&Order, &mut Random) -> Result<Generated>) {
    let make = || {
        let usage = || Error::Fault("usage: GENERATOR [KEY=VALUE]... sample|scored|held-out NUMBER ANSWER".into());
        let (params, words) = Params::from_args();
        let [set, number, answer_path] = words.last_chunk().ok_or_else(usage)?;
        let sets = [("sample", Set::Sample), ("scored", Set::Scored), ("held-out", Set::HeldOut)];
        let (_, set) = sets.into_iter().find(|(name, _)| name == set).ok_or_else(usage)?;
        let order = Order { set, number: number.parse().map_err(|_| usage())?, params };
        let Generated { input, answer } = generate(&order, &mut Random::from_sandbox()?)?;
        answer.map_or(Ok(()), |answer| std::fs::write(answer_path, answer))?;
        let mut stdout = std::io::stdout();
        Ok(stdout.write_all(&input).and_then(|()| stdout.flush())?)
    };
    make().unwrap_or_else(|error: Error| error.exit());
}
