//! All that the programs of a task's `scorer/` need.

pub mod environment;
mod error;
pub mod generator;
pub mod interactive;
mod params;
mod random;
mod reader;
pub mod scorer;

pub use error::{Error, Result};
pub use params::Params;
pub use random::Random;
pub use reader::{Reader, Word};
