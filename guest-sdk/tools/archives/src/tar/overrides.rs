//! `--owner`, `--group`, `--mode` and `--mtime`: what new members get in place of their files' own values.

use std::path::Path;

use guest_sdk::process::Command;

use crate::files::Status;
use errors::Error;

#[derive(Default)]
pub struct Overrides {
    pub owner: Account,
    pub group: Account,
    mode: Option<String>,
    pub modified: Option<i64>,
    pub clamp_modified: bool,
}

/// A user or a group.
#[derive(Clone)]
pub struct Account {
    pub name: String,
    pub id: u64,
}

impl Default for Account {
    fn default() -> Self {
        Self { name: "root".to_owned(), id: 0 }
    }
}

/// Parses `NAME`, `ID` or `NAME:ID`.
impl From<&str> for Account {
    fn from(text: &str) -> Self {
        let (name, id) = match text.split_once(':') {
            Some((name, id)) => (name, id.parse().unwrap_or(0)),
            None => text.parse().map_or((text, 0), |id| ("", id)),
        };
        if name.is_empty() && id == 0 { Self::default() } else { Self { name: name.to_owned(), id } }
    }
}

impl Overrides {
    pub fn set_mode(&mut self, changes: String) -> Result<(), Error> {
        change_mode(&changes, 0, false).ok_or_else(|| Error::message("Invalid mode given on option"))?;
        self.mode = Some(changes);
        Ok(())
    }

    pub fn mode(&self, own: u32, is_directory: bool) -> u32 {
        self.mode.as_ref().and_then(|changes| change_mode(changes, own, is_directory)).unwrap_or(own)
    }

    pub fn modified(&self, own: i64) -> i64 {
        match self.modified {
            Some(time) if self.clamp_modified => time.min(own),
            Some(time) => time,
            None => own,
        }
    }
}

/// Applies a mode as `chmod` takes it, such as `600` or `go=rX,u+w`.
fn change_mode(changes: &str, mut mode: u32, is_directory: bool) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    const UMASK: u32 = 0o022;
    if changes.starts_with(|first: char| first.is_ascii_digit()) {
        return u32::from_str_radix(changes, 8).ok().filter(|&mode| mode <= 0o7777);
    }
    for clause in changes.split(',') {
        let (classes, actions) = clause.split_at(clause.find(OPERATORS)?);
        let mut affected = if classes.is_empty() { 0o7777 & !UMASK } else { 0 };
        for class in classes.chars() {
            affected |= [0o4700, 0o2070, 0o1007, 0o7777]["ugoa".find(class)?];
        }
        for (operator, letters) in actions.matches(OPERATORS).zip(actions.split(OPERATORS).skip(1)) {
            let search = if is_directory || mode & 0o111 != 0 { 0o111 } else { 0 };
            let mut bits = 0;
            for letter in letters.chars() {
                bits |= [0o444, 0o222, 0o111, search, 0o6000, 0o1000]["rwxXst".find(letter)?] & affected;
            }
            mode = match operator {
                "+" => mode | bits,
                "-" => mode & !bits,
                _ if classes.is_empty() => bits,
                _ => mode & !affected | bits,
            };
        }
    }
    Some(mode)
}

/// Seconds since 1970, from the path of a file or from anything that `date -d` understands.
pub fn parse_time(text: &str) -> Result<i64, Error> {
    if let Some(Ok(seconds)) = text.strip_prefix('@').map(str::parse) {
        return Ok(seconds);
    }
    if text.starts_with(['/', '.']) {
        let status = Status::of(Path::new(text), true).map_err(Error::at(format!("{text}: Cannot stat")))?;
        return Ok(status.modified.tv_sec);
    }
    let output = Command::new("date").args(["-d", text, "+%s"]).envs(std::env::vars_os()).output()?;
    let seconds = String::from_utf8_lossy(&output.stdout).trim().parse();
    seconds.map_err(|_| Error::Message(format!("unknown date format ‘{text}’")))
}
