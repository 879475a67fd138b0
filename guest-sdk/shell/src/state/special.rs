//! Variables that the shell computes, such as `RANDOM` and `LINENO`.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};

use super::{Attributes, SET_OPTIONS, SHELL_OPTIONS, Shell, Value};
use crate::sys;

const COMPUTED: [&str; 17] = [
    "_",
    "BASHOPTS",
    "BASHPID",
    "BASH_COMMAND",
    "BASH_LINENO",
    "BASH_SOURCE",
    "BASH_SUBSHELL",
    "DIRSTACK",
    "EPOCHREALTIME",
    "EPOCHSECONDS",
    "FUNCNAME",
    "LINENO",
    "PIPESTATUS",
    "RANDOM",
    "SECONDS",
    "SHELLOPTS",
    "SRANDOM",
];

#[derive(Default)]
pub(super) struct State {
    /// The state of the generator behind `RANDOM`. With `None`, the next number takes a seed from the sandbox.
    seed: Option<u32>,
    last_random: u32,
    /// The moment at which `SECONDS` was 0, in seconds since 1970.
    start: f64,
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn random_bits() -> u32 {
    RandomState::new().hash_one(sys::own_pid()) as u32
}

impl State {
    /// Returns the next `RANDOM`. The generator is Park and Miller's, as in bash, so a seed gives the same numbers.
    fn next_random(&mut self) -> u32 {
        loop {
            let seed = Some(self.seed.unwrap_or_else(random_bits)).filter(|seed| *seed != 0).unwrap_or(123_459_876);
            let seed = (u64::from(seed) * 16_807 % 0x7fff_ffff) as u32;
            self.seed = Some(seed);
            let number = ((seed >> 16) ^ seed) & 0x7fff;
            if number != std::mem::replace(&mut self.last_random, number) {
                return number;
            }
        }
    }
}

impl Shell {
    pub(super) fn declare_computed_variables(&mut self) {
        self.special.start = now().as_secs_f64();
        for name in COMPUTED {
            let variable = self.variables.get_or_declare(name);
            variable.is_set = true;
            variable.attributes.insert(Attributes::COMPUTED);
            variable.attributes.set(Attributes::READONLY, name.ends_with("OPTS"));
        }
    }

    /// Keeps a subshell from repeating its parent's random numbers.
    pub fn forget_random_seed(&mut self) {
        self.special.seed = None;
    }

    pub(super) fn notice_assignment(&mut self, name: &str, value: &[u8]) {
        let number = || value.to_str_lossy().parse::<i64>().unwrap_or(0);
        match name {
            "PATH" => self.hashed.clear(),
            "OPTIND" => self.option_offset = 0,
            "SECONDS" => self.special.start = now().as_secs_f64() - number() as f64,
            "RANDOM" => self.special = State { seed: Some(number() as u32), last_random: 0, ..self.special },
            _ => {}
        }
    }

    pub(super) fn compute(&mut self, name: &str) {
        let value = match self.computed_list(name) {
            Some(items) => Value::list(items),
            None => Value::Scalar(self.computed_text(name)),
        };
        self.variables.get_or_declare(name).value = value;
    }

    fn computed_text(&mut self, name: &str) -> BString {
        match name {
            "BASHPID" => sys::own_pid().to_string().into(),
            "BASH_COMMAND" => self.command_text.clone(),
            "BASH_SUBSHELL" => self.subshell_depth.to_string().into(),
            "EPOCHREALTIME" => format!("{}.{:06}", now().as_secs(), now().subsec_micros()).into(),
            "EPOCHSECONDS" => now().as_secs().to_string().into(),
            "LINENO" => self.line.to_string().into(),
            "RANDOM" => self.special.next_random().to_string().into(),
            "SRANDOM" => random_bits().to_string().into(),
            "SECONDS" => ((now().as_secs_f64() - self.special.start) as i64).to_string().into(),
            "SHELLOPTS" => {
                let on = SET_OPTIONS.iter().filter(|(.., option)| self.options.contains(*option));
                bstr::join(":", on.map(|(name, ..)| name)).into()
            }
            "BASHOPTS" => {
                let on = SHELL_OPTIONS.iter().filter(|(_, option)| self.options.contains(*option));
                bstr::join(":", on.map(|(name, _)| name)).into()
            }
            _ => self.last_argument.clone(),
        }
    }

    fn computed_list(&self, name: &str) -> Option<Vec<BString>> {
        let calls = self.calls.iter().rev();
        // A script's file counts as the outermost call.
        let main = |text: &str| self.script_file.as_ref().map(|_| BString::from(text));
        Some(match name {
            "PIPESTATUS" => self.pipe_statuses.iter().map(|status| status.to_string().into()).collect(),
            "DIRSTACK" => [&self.directory].into_iter().chain(&self.directory_stack).cloned().collect(),
            "FUNCNAME" if !self.variables.is_in_function() => Vec::new(),
            "FUNCNAME" => {
                calls.map(|call| call.function.clone().unwrap_or("source".into())).chain(main("main")).collect()
            }
            "BASH_LINENO" => calls.map(|call| call.line.to_string().into()).chain(main("0")).collect(),
            "BASH_SOURCE" => {
                let named = |source: &BString| if source.is_empty() { "environment".into() } else { source.clone() };
                calls.map(|call| named(&call.source)).chain(self.script_file.clone()).collect()
            }
            _ => return None,
        })
    }
}
