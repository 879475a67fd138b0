//! What the warehouse asks of the agent, and which answers are right.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use guest_sdk::Random;
use serde::{Deserialize, Serialize};

/// At most half of the shelves are in use, so the stock always fits a state record.
pub const MOST_SHELVES: u32 = 500;
const AISLE: u32 = 10;
const KINDS: [&str; 8] = ["bolt", "gear", "pump", "lamp", "belt", "fuse", "hose", "vent"];
const USAGE: &str = "answer with `store ITEM SHELF`, `ship ITEM SHELF`, `move ITEM FROM TO` or `wait`";

/// The item on each shelf that has one.
pub type Shelves = BTreeMap<u32, String>;

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// The aisle is drawn at random, so an item's name says nothing of its place.
    Delivery {
        item: String,
        first_shelf: u32,
        last_shelf: u32,
    },
    Order {
        item: String,
    },
    Repair {
        shelf: u32,
    },
}

pub enum Command {
    Store(String, u32),
    Ship(String, u32),
    Move(String, u32, u32),
    Wait,
}

impl Command {
    pub fn parse(text: &str, shelf_count: u32) -> Result<Self, String> {
        let text = text.to_lowercase();
        let usage = || format!("{USAGE}; shelves are 1 to {shelf_count}");
        let shelf = |word: &str| word.parse().ok().filter(|shelf| (1..=shelf_count).contains(shelf)).ok_or_else(usage);
        Ok(match Vec::from_iter(text.split_whitespace())[..] {
            ["store", item, to] => Self::Store(item.into(), shelf(to)?),
            ["ship", item, from] => Self::Ship(item.into(), shelf(from)?),
            ["move", item, from, to] => Self::Move(item.into(), shelf(from)?, shelf(to)?),
            ["wait"] => Self::Wait,
            _ => return Err(usage()),
        })
    }
}

pub fn new_item(shelves: &Shelves, random: &mut Random) -> String {
    loop {
        let item = format!("{}-{}", random.pick(&KINDS), random.within(1000..=9999));
        if !shelves.values().any(|stocked| *stocked == item) {
            return item;
        }
    }
}

pub fn any_shelf(shelf_count: u32, random: &mut Random) -> u32 {
    random.within(1..=shelf_count.into()) as u32
}

impl Event {
    pub fn random(shelves: &Shelves, shelf_count: u32, random: &mut Random) -> Self {
        let is_half_full = shelves.len() >= shelf_count as usize / 2;
        let stocked = shelves.iter().nth(random.below(shelves.len().max(1)));
        match (random.below(100), stocked) {
            (0..4, Some(_)) => Self::Order { item: new_item(shelves, random) },
            (4..7, Some(_)) => Self::Repair { shelf: any_shelf(shelf_count, random) },
            (7..20, Some((shelf, _))) => Self::Repair { shelf: *shelf },
            (draw, Some((_, item))) if draw < 50 || is_half_full => Self::Order { item: item.clone() },
            _ => {
                let last_of = |first: u32| shelf_count.min(first + AISLE - 1);
                let has_room = |first: &u32| (*first..=last_of(*first)).any(|shelf| !shelves.contains_key(&shelf));
                let aisles = Vec::from_iter((1..=shelf_count).step_by(AISLE as usize).filter(has_room));
                let item = new_item(shelves, random);
                let first_shelf = *random.pick(&aisles);
                Self::Delivery { item, first_shelf, last_shelf: last_of(first_shelf) }
            }
        }
    }

    /// Carries out a right answer, and says what it did. A wrong one is not told what would have been right.
    pub fn answer(&self, command: &Command, shelves: &mut Shelves) -> Result<String, String> {
        let check_empty =
            |shelf| if shelves.contains_key(shelf) { Err(format!("shelf {shelf} is in use")) } else { Ok(()) };
        let check_holds = |shelf, item| match shelves.get(shelf) == Some(item) {
            true => Ok(()),
            false => Err(format!("shelf {shelf} does not hold {item}")),
        };
        match (self, command) {
            (Self::Delivery { item, first_shelf, last_shelf }, Command::Store(named, to))
                if named == item && (*first_shelf..=*last_shelf).contains(to) =>
            {
                check_empty(to)?;
                shelves.insert(*to, item.clone());
                Ok(format!("{item} is on shelf {to}"))
            }
            (Self::Order { item }, Command::Ship(named, from)) if named == item => {
                check_holds(from, item)?;
                shelves.remove(from);
                Ok(format!("{item} has left shelf {from}"))
            }
            (Self::Repair { shelf }, Command::Move(item, from, to)) if from == shelf => {
                check_holds(from, item).and(check_empty(to))?;
                shelves.remove(from);
                shelves.insert(*to, item.clone());
                Ok(format!("{item} has left shelf {from} and is on shelf {to}"))
            }
            (Self::Order { item }, Command::Wait) if !shelves.values().any(|stocked| stocked == item) => {
                Ok(format!("{item} is not in stock"))
            }
            (Self::Repair { shelf }, Command::Wait) if !shelves.contains_key(shelf) => {
                Ok(format!("shelf {shelf} is empty"))
            }
            _ => Err("that is not what the event asked for".into()),
        }
    }
}

impl Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Delivery { item, first_shelf, last_shelf } => {
                write!(formatter, "Delivery. Store {item} on one of shelves {first_shelf} to {last_shelf}.")
            }
            Self::Order { item } => write!(formatter, "Order. Ship {item}."),
            Self::Repair { shelf } => write!(formatter, "Repair. Empty shelf {shelf}."),
        }
    }
}
