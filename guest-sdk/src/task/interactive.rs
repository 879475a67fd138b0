//! A scorer that talks to the solution while it runs. `task.toml` needs `interactive = true` under `[scorer]`.
//!
//! ```
//! use guest_sdk::interactive::Dialogue;
//! use guest_sdk::scorer::{Case, Score, Verdict};
//!
//! fn judge(case: &Case, dialogue: &mut Dialogue) -> Verdict {
//!     let secret: u32 = case.input().read("the secret")?;
//!     for guesses in 1..=100 {
//!         match dialogue.hear("a guess")?.within("a guess", 1..=1000)? {
//!             guess if guess < secret => dialogue.say("higher")?,
//!             guess if guess > secret => dialogue.say("lower")?,
//!             _ => return dialogue.say("right").map(|()| Score::new(f64::from(guesses), "")),
//!         }
//!     }
//!     Err("it took more than 100 guesses".into())
//! }
//!
//! // `main` would be `guest_sdk::interactive::run(judge)`. This is a unit test:
//! let mut said = Vec::new();
//! let verdict = judge(&Case::new("7", ""), &mut Dialogue::new("5\n7\n".as_bytes(), &mut said));
//! assert_eq!((verdict?.value, &said[..]), (2.0, &b"higher\nright\n"[..]));
//! # Ok::<(), guest_sdk::Error>(())
//! ```

use std::fmt::Display;
use std::io::{self, BufRead, Write};

use super::scorer::{Case, Verdict, verdict_to_json};
use super::{Error, Reader, Result};

/// The two pipes between the scorer and the solution.
pub struct Dialogue<'a> {
    from_solution: Box<dyn BufRead + 'a>,
    to_solution: Box<dyn Write + 'a>,
    lines_heard: usize,
}

impl<'a> Dialogue<'a> {
    /// A dialogue for unit tests.
    pub fn new(from_solution: impl BufRead + 'a, to_solution: impl Write + 'a) -> Self {
        Self { from_solution: Box::new(from_solution), to_solution: Box::new(to_solution), lines_heard: 0 }
    }

    /// Sends a line, at once.
    pub fn say(&mut self, line: impl Display) -> Result<()> {
        Ok(self.to_solution.write_all(format!("{line}\n").as_bytes()).and_then(|()| self.to_solution.flush())?)
    }

    /// Waits for the next line that is not blank. If the solution ends first, it is invalid.
    pub fn hear(&mut self, what: impl Display) -> Result<Reader> {
        let mut line = Vec::new();
        while line.trim_ascii().is_empty() {
            line.clear();
            if self.from_solution.read_until(b'\n', &mut line)? == 0 {
                return Err(Error::Invalid(format!("expected {what}, but the solution has ended")));
            }
            self.lines_heard += 1;
        }
        Ok(Reader::of_line(&String::from_utf8_lossy(&line), self.lines_heard, None))
    }
}

/// Reads the input and the answer, talks to the solution, and writes the verdict. The case's output is empty.
pub fn run(judge: impl FnOnce(&Case, &mut Dialogue) -> Verdict) {
    let (case, verdict_path) = Case::from_args().unwrap_or_else(|error| error.exit());
    let verdict = verdict_to_json(judge(&case, &mut Dialogue::new(io::stdin().lock(), io::stdout())));
    std::fs::write(verdict_path, verdict.to_string()).unwrap_or_else(|cause| Error::from(cause).exit());
}
