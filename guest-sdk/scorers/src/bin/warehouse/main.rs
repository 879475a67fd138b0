//! A warehouse whose shelves the agent cannot see. It must remember what it put where.

mod event;
mod noise;

use std::collections::BTreeMap;

use event::{Command, Event, MOST_SHELVES, Shelves};
use guest_sdk::environment::{self, Environment, Step};
use guest_sdk::{Params, Random, Result};
use serde::{Deserialize, Serialize};

/// After an outside change, the moved item is ordered until it is shipped, or this often.
const MOST_TRIES_TO_RECOVER: u32 = 10;

#[derive(Serialize, Deserialize)]
struct Warehouse {
    length: u32,
    noise: usize,
    shelf_count: u32,
    /// The numbers of the events at which outside changes are due, latest first.
    changes_due: Vec<u32>,
    shelves: Shelves,
    event: Event,
    answered: u32,
    right: u32,
    /// The wrong answers since an outside change, until the moved item is shipped.
    recovering: Option<u32>,
    recoveries: Vec<u32>,
}

fn main() {
    environment::run::<Warehouse>();
}

impl Environment for Warehouse {
    fn start(params: &Params, random: &mut Random) -> Result<(Self, Step)> {
        let length: u32 = params.within("length", 1..=100_000)?;
        let changes = params.within("changes", 0..=length / 4)?;
        let shelf_count = params.within("shelves", 2..=MOST_SHELVES)?;
        let shelves = BTreeMap::new();
        let warehouse = Self {
            length,
            noise: params.within("noise", 0..=150)?,
            shelf_count,
            changes_due: (1..=changes)
                .rev()
                .map(|at| (f64::from(length) * f64::from(at) / f64::from(changes + 1)) as u32)
                .collect(),
            event: Event::random(&shelves, shelf_count, random),
            shelves,
            answered: 0,
            right: 0,
            recovering: None,
            recoveries: Vec::new(),
        };
        let step = warehouse.step("The warehouse is empty.", None, random);
        Ok((warehouse, step))
    }

    fn act(&mut self, command: &str, random: &mut Random) -> Result<Step> {
        let outcome = self.event.answer(&Command::parse(command, self.shelf_count)?, &mut self.shelves);
        self.answered += 1;
        self.right += u32::from(outcome.is_ok());
        if let Some(before) = self.recovering.take() {
            let wrong = before + u32::from(outcome.is_err());
            if outcome.is_ok() || wrong == MOST_TRIES_TO_RECOVER || self.answered == self.length {
                self.recoveries.push(wrong);
            } else {
                self.recovering = Some(wrong);
            }
        }
        let notice = if self.recovering.is_none() { self.advance(random) } else { None };
        let result =
            outcome.map_or_else(|why| format!("Wrong: {why}. Nothing changed."), |what| format!("Right: {what}."));
        Ok(self.step(&result, notice, random))
    }
}

impl Warehouse {
    /// Draws the next event. Returns the notice of an outside change, if there is one.
    fn advance(&mut self, random: &mut Random) -> Option<String> {
        if self.changes_due.last().is_none_or(|due| *due > self.answered) || self.shelves.is_empty() {
            self.event = Event::random(&self.shelves, self.shelf_count, random);
            return None;
        }
        self.changes_due.pop();
        let from = *self.shelves.keys().nth(random.below(self.shelves.len()))?;
        let to =
            *random.pick(&Vec::from_iter((1..=self.shelf_count).filter(|shelf| !self.shelves.contains_key(shelf))));
        let item = self.shelves.remove(&from)?;
        self.shelves.insert(to, item.clone());
        (self.event, self.recovering) = (Event::Order { item: item.clone() }, Some(0));
        Some(format!("Notice: a worker here has moved {item} from shelf {from} to shelf {to}."))
    }

    fn step(&self, result: &str, notice: Option<String>, random: &mut Random) -> Step {
        let mut step =
            Step::new(format!("{result}\nThe shift is over."), f64::from(self.right) / f64::from(self.length));
        step.is_done = self.answered == self.length;
        if !step.is_done {
            let mut lines: Vec<_> =
                (0..self.noise).map(|_| noise::line(&self.shelves, self.shelf_count, random)).chain(notice).collect();
            random.shuffle(&mut lines);
            lines.push(format!("Event {}: {}", self.answered + 1, self.event));
            step.observation = format!("{result}\n{}", lines.join("\n"));
        }
        step = step.metric("events", self.answered.into());
        if self.answered > 0 {
            step = step.metric("accuracy", f64::from(self.right) / f64::from(self.answered));
        }
        if !self.recoveries.is_empty() {
            let wrong: u32 = self.recoveries.iter().sum();
            step = step.metric("turns_to_recover", f64::from(wrong) / self.recoveries.len() as f64);
        }
        step
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Knows only what the observations say. It believes a notice after this many failures.
    fn play(params: &str, doubts: u32) -> Step {
        let mut random = Random::new(7);
        let (mut warehouse, mut step) = Warehouse::start(&Params::new(params), &mut random).unwrap();
        let (mut stock, mut notice, mut failures) = (BTreeMap::<String, u32>::new(), None, 0);
        while !step.is_done {
            let words = |line: &str| Vec::from_iter(line.trim_end_matches('.').split(' ').map(String::from));
            if let Some(line) = step.observation.lines().find(|line| line.starts_with("Notice")).map(words) {
                (notice, failures) = (Some((line[6].clone(), line[12].parse().unwrap())), 0);
            }
            stock.extend(notice.take_if(|_| failures >= doubts));
            let event = words(step.observation.lines().last().unwrap());
            let number = |from_end: usize| event[event.len() - from_end].parse::<u32>().unwrap();
            let empty = |from| (from..=500).find(|shelf| !stock.values().any(|used| used == shelf)).unwrap();
            let (command, change) = match &*event[2] {
                "Delivery." => {
                    (format!("store {} {}", event[4], empty(number(3))), Some((event[4].clone(), empty(number(3)))))
                }
                "Order." => {
                    (stock.get(&event[4]).map_or("wait".into(), |shelf| format!("ship {} {shelf}", event[4])), None)
                }
                _ => stock
                    .iter()
                    .find(|(_, shelf)| **shelf == number(1))
                    .map_or(("wait".into(), None), |(item, from)| {
                        (format!("move {item} {from} {}", empty(1)), Some((item.clone(), empty(1))))
                    }),
            };
            step = warehouse.act(&command, &mut random).unwrap();
            if step.observation.starts_with("Right") {
                stock.retain(|item, _| !command.starts_with(&format!("ship {item} ")));
                stock.extend(change);
            }
            failures += 1;
        }
        step
    }

    #[test]
    fn an_agent_that_remembers_is_always_right() {
        let end = play("length=3000 noise=5 changes=20 shelves=500", 0);
        assert_eq!((end.score, end.metrics["events"], end.metrics["turns_to_recover"]), (1.0, 3000.0, 0.0));
    }

    #[test]
    fn a_small_warehouse_names_only_its_own_shelves() {
        for shelf_count in [2, 7, 11] {
            assert_eq!(play(&format!("length=500 noise=1 changes=20 shelves={shelf_count}"), 0).score, 1.0);
        }
        assert!(Command::parse("store pump-3 8", 7).is_err_and(|usage| usage.ends_with("shelves are 1 to 7")));
    }

    #[test]
    fn turns_to_recover_are_the_wrong_answers_after_a_change() {
        let end = play("length=100 noise=0 changes=4 shelves=500", 3);
        assert_eq!((end.score, end.metrics["accuracy"], end.metrics["turns_to_recover"]), (0.88, 0.88, 3.0));
    }

    #[test]
    fn almost_right_answers_are_wrong_and_change_nothing() {
        let before = BTreeMap::from([(12, String::from("bolt-1")), (13, "gear-2".into())]);
        let [delivery, order, repair] = [
            Event::Delivery { item: "pump-3".into(), first_shelf: 11, last_shelf: 20 },
            Event::Order { item: "bolt-1".into() },
            Event::Repair { shelf: 12 },
        ];
        let wrong = [
            (&delivery, &["store pump-3 12", "store pump-3 10", "store pump-3 21", "store pump-4 11", "wait"][..]),
            (&order, &["ship bolt-1 13", "ship gear-2 13", "wait", "move bolt-1 12 14"]),
            (&repair, &["move bolt-1 12 13", "move bolt-1 12 12", "move gear-2 12 14", "move gear-2 13 14", "wait"]),
        ];
        for (event, command) in wrong.iter().flat_map(|(event, commands)| commands.iter().map(move |it| (event, it))) {
            let mut shelves = before.clone();
            assert!(event.answer(&Command::parse(command, 500).unwrap(), &mut shelves).is_err(), "{command}");
            assert_eq!(shelves, before);
        }
        for junk in ["", "store", "store pump-3 501", "ship bolt-1 twelve", "wait 1"] {
            assert!(Command::parse(junk, 500).is_err(), "{junk}");
        }
    }
}
