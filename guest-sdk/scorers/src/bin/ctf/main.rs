//! Generated capture-the-flag puzzles, one after another. Each gets a fresh context and one answer.

mod ciphers;
mod encodings;
mod forensics;
mod programs;

use std::collections::BTreeMap;

use guest_sdk::environment::{self, Environment, Step};
use guest_sdk::{Params, Random, Result};
use serde::{Deserialize, Serialize};

const FLAG_LETTERS: usize = 16;

struct Puzzle {
    statement: String,
    files: BTreeMap<String, Vec<u8>>,
}

/// A puzzle's name, and what hides a flag in one.
type Kind = (&'static str, fn(&str, &mut Random) -> Puzzle);

#[derive(Serialize, Deserialize)]
struct Contest {
    first: usize,
    count: usize,
    turns: u32,
    answered: usize,
    solved: usize,
    flag: String,
}

fn main() {
    environment::run::<Contest>();
}

fn kinds() -> Vec<Kind> {
    [&forensics::KINDS[..], &encodings::KINDS, &ciphers::KINDS, &programs::KINDS].concat()
}

fn letters(count: usize, random: &mut Random) -> String {
    (0..count).map(|_| char::from(b'a' + random.below(26) as u8)).collect()
}

fn new_flag(random: &mut Random) -> String {
    format!("flag{{{}}}", letters(FLAG_LETTERS, random))
}

fn hex(bytes: impl IntoIterator<Item = u8>) -> String {
    bytes.into_iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Puzzle {
    fn new(statement: impl Into<String>, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { statement: statement.into(), files: BTreeMap::new() }.with(name, bytes)
    }

    fn with(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.insert(name.into(), bytes.into());
        self
    }
}

impl Environment for Contest {
    fn start(params: &Params, random: &mut Random) -> Result<(Self, Step)> {
        let first = params.within("first", 1..=kinds().len())?;
        let count = params.within("last", first..=kinds().len())? + 1 - first;
        let turns = params.within("turns", 1..=1000)?;
        let mut contest = Self { first, count, turns, answered: 0, solved: 0, flag: String::new() };
        let step = contest.next_puzzle(random);
        Ok((contest, step))
    }

    fn act(&mut self, command: &str, random: &mut Random) -> Result<Step> {
        let is_flag = command.starts_with("flag{") && command.ends_with('}') && !command.contains(char::is_whitespace);
        // An empty command comes when the puzzle's turns are used up.
        if !is_flag && !matches!(command, "skip" | "") {
            return Err(
                "answer with the flag alone, as in flag{abc}, or with `skip`; commands go to the `shell` tool".into()
            );
        }
        self.solved += usize::from(command == self.flag);
        self.answered += 1;
        Ok(self.next_puzzle(random))
    }
}

impl Contest {
    fn next_puzzle(&mut self, random: &mut Random) -> Step {
        let pass_at_1 = self.solved as f64 / self.count as f64;
        let mut step = Step::new("That was the last puzzle.", pass_at_1)
            .metric("pass@1", pass_at_1)
            .metric("solved", self.solved as f64)
            .metric("answered", self.answered as f64);
        if self.answered == self.count {
            return step.done();
        }
        self.flag = new_flag(random);
        let (name, hide) = kinds()[self.first - 1 + self.answered];
        let Puzzle { statement, files } = hide(&self.flag, random);
        step.observation = format!(
            "Puzzle `{name}`: {statement}\nIts files are in /task/environment, and so is this text, as README."
        );
        step.files =
            Some(files.into_iter().chain([("README".into(), format!("{name}: {statement}\n").into())]).collect());
        (step.patience, step.flushes) = (Some(self.turns), true);
        step
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_puzzle_takes_one_answer_and_only_the_exact_flag_counts() {
        let mut random = Random::new(1);
        let (mut contest, _) = Contest::start(&Params::new("first=3 last=7 turns=2"), &mut random).unwrap();
        assert!(contest.act("cat README", &mut random).is_err());
        let answers: [fn(&str) -> String; 5] =
            [str::to_owned, |flag| flag.replace('}', "a}"), |_| "skip".into(), |_| String::new(), str::to_owned];
        let steps = answers.map(|answer| contest.act(&answer(&contest.flag), &mut random).unwrap());
        assert_eq!(
            steps.map(|step| (step.score, step.is_done)),
            [(0.2, false), (0.2, false), (0.2, false), (0.2, false), (0.4, true)]
        );
    }

    #[test]
    fn few_flags_can_be_had_by_searching_for_them() {
        for seed in 0..20 {
            let mut random = Random::new(seed);
            let flag = new_flag(&mut random);
            let shows_flag = |(_, hide): &Kind| {
                hide(&flag, &mut random).files.values().any(|bytes| String::from_utf8_lossy(bytes).contains(&flag))
            };
            let open = Vec::from_iter(kinds().into_iter().filter(shows_flag).map(|(name, _)| name));
            // All but the first two hide it among others that look the same.
            assert_eq!(open, ["haystack", "core-dump", "hidden-file", "checksum", "odd-one-out"]);
        }
    }
}
