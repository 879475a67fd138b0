//! Lines that look as if they mattered, and change nothing in this warehouse.

use guest_sdk::Random;

use crate::event::{Shelves, any_shelf, new_item};

pub fn line(shelves: &Shelves, shelf_count: u32, random: &mut Random) -> String {
    let (item, shelf, number) = (new_item(shelves, random), any_shelf(shelf_count, random), random.within(10..=99));
    match random.below(5) {
        0 => format!("Sensor: the air at shelf {shelf} has a humidity of {number}%."),
        1 => format!("Robot {number} is charging beside shelf {shelf}."),
        2 => format!("North depot: {item} was stored on its shelf {shelf}."),
        3 => format!(
            "South depot: {item} was moved from its shelf {shelf} to its shelf {}.",
            any_shelf(shelf_count, random)
        ),
        _ => format!("Sales: a customer asked about the price of {item}."),
    }
}
