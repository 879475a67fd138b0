//! What the warehouse asks of the agent, and which answers are right.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use guest_sdk::Random;
use serde::{Deserialize, Serialize};

pub const SHELVES: u32 = 500;
const AISLE: u32 = 10;
/// So that the stock always fits a state record.
const MOST_ITEMS: usize = 250;
const KINDS: [&str; 8] = ["bolt", "gear", "pump", "lamp", "belt", "fuse", "hose", "vent"];
const USAGE: &str =
    "answer with `store ITEM SHELF`, `ship ITEM SHELF`, `move ITEM FROM TO` or `wait`; shelves are 1 to 500";

/// The item on each shelf that has one.
pub type Shelves = BTreeMap<u32, String>;

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// The aisle is drawn at random, so an item's name says nothing of its place.
    Delivery {
        item: String,
        first_shelf: u32,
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
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.to_lowercase();
        let shelf = |word: &str| word.parse().ok().filter(|shelf| (1..=SHELVES).contains(shelf)).ok_or(USAGE);
        Ok(match Vec::from_iter(text.split_whitespace())[..] {
            ["store", item, to] => Self::Store(item.into(), shelf(to)?),
            ["ship", item, from] => Self::Ship(item.into(), shelf(from)?),
            ["move", item, from, to] => Self::Move(item.into(), shelf(from)?, shelf(to)?),
            ["wait"] => Self::Wait,
            _ => return Err(USAGE),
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

pub fn any_shelf(random: &mut Random) -> u32 {
    random.within(1..=SHELVES.into()) as u32
}

impl Event {
    pub fn random(shelves: &Shelves, random: &mut Random) -> Self {
        let stocked = shelves.iter().nth(random.below(shelves.len().max(1)));
        match (random.below(100), stocked) {
            (0..4, Some(_)) => Self::Order { item: new_item(shelves, random) },
            (4..7, Some(_)) => Self::Repair { shelf: any_shelf(random) },
            (7..20, Some((shelf, _))) => Self::Repair { shelf: *shelf },
            (draw, Some((_, item))) if draw < 50 || shelves.len() >= MOST_ITEMS => Self::Order { item: item.clone() },
            _ => {
                let has_room = |first: &u32| shelves.range(first..&(first + AISLE)).count() < AISLE as usize;
                let aisles = Vec::from_iter((1..=SHELVES).step_by(AISLE as usize).filter(has_room));
                Self::Delivery { item: new_item(shelves, random), first_shelf: *random.pick(&aisles) }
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
            (Self::Delivery { item, first_shelf }, Command::Store(named, to))
                if named == item && (*first_shelf..first_shelf + AISLE).contains(to) =>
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
            Self::Delivery { item, first_shelf } => {
                write!(
                    formatter,
                    "Delivery. Store {item} on one of shelves {first_shelf} to {}.",
                    first_shelf + AISLE - 1
                )
            }
            Self::Order { item } => write!(formatter, "Order. Ship {item}."),
            Self::Repair { shelf } => write!(formatter, "Repair. Empty shelf {shelf}."),
        }
    }
}
