//! Settings, and the files that hold them.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{Error, Result};

/// Settings that would change git's output but are not implemented, each with the one value that is supported.
const FIXED_SETTINGS: &[(&str, &str)] = &[
    ("commit.gpgsign", "false"),
    ("core.abbrev", "7"),
    ("core.autocrlf", "false"),
    ("core.bare", "false"),
    ("core.ignorecase", "false"),
    ("diff.algorithm", "myers"),
    ("diff.context", "3"),
    ("diff.mnemonicprefix", "false"),
    ("diff.noprefix", "false"),
    ("diff.renames", "true"),
    ("extensions.objectformat", "sha1"),
    ("format.pretty", "medium"),
    ("include.path", ""),
    ("log.date", "default"),
    ("log.follow", "false"),
    ("merge.ff", "true"),
    ("status.branch", "false"),
    ("status.short", "false"),
    ("status.showuntrackedfiles", "normal"),
];

/// Settings as pairs of key and value. A later pair overrides an earlier pair with the same key.
#[derive(Default, Clone)]
pub struct Config(pub Vec<(String, String)>);

impl Config {
    /// Loads the user's settings, then the repository's, then the `overrides` from `-c`.
    pub fn load(common_dir: Option<&Path>, overrides: &Config) -> Result<Config> {
        let mut config = Config::default();
        for path in global_path().into_iter().chain(common_dir.map(|folder| folder.join("config"))) {
            config.0.extend(ConfigFile::open(path)?.settings().0);
        }
        config.0.extend(overrides.0.clone());
        Ok(config)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn is_off(&self, key: &str) -> bool {
        self.get(key).and_then(boolean) == Some(false)
    }

    pub fn check_supported(&self) -> Result {
        for &(key, fixed) in FIXED_SETTINGS {
            let Some(value) = self.get(key) else { continue };
            if value != fixed && (boolean(fixed).is_none() || boolean(fixed) != boolean(value)) {
                unsupported!("the setting {key}={value}");
            }
        }
        Ok(())
    }
}

pub fn boolean(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" | "" => Some(false),
        _ => None,
    }
}

pub fn global_path() -> Option<PathBuf> {
    let in_home = || Some(PathBuf::from(std::env::var_os("HOME")?).join(".gitconfig"));
    std::env::var_os("GIT_CONFIG_GLOBAL").map(PathBuf::from).or_else(in_home)
}

/// The key with its section and name in lower case. A subsection between them keeps its case.
pub fn normalize_key(key: &str) -> Result<String> {
    let (Some(first), Some(last)) = (key.find('.'), key.rfind('.')) else {
        refuse!("key does not contain a section: {key}");
    };
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if !is_word(&key[..first]) || !is_word(&key[last + 1..]) || key.contains(['\n', '"', ']']) {
        refuse!("invalid key: {key}");
    }
    Ok(key[..first].to_lowercase() + &key[first..last] + &key[last..].to_lowercase())
}

/// A file of settings, kept line by line so that an edit leaves the rest as it was.
pub struct ConfigFile {
    path: PathBuf,
    lines: Vec<Line>,
}

struct Line {
    text: String,
    section: String,
    setting: Option<(String, String)>,
}

impl ConfigFile {
    pub fn open(path: PathBuf) -> Result<ConfigFile> {
        let mut lines = Vec::new();
        let mut section = String::new();
        for (number, text) in disk::read_text(&path)?.lines().enumerate() {
            let bad_line = || Error::Fatal(format!("bad config line {} in file {}", number + 1, path.display()));
            let mut rest = text.trim();
            if let Some(header) = rest.strip_prefix('[') {
                let (header, after) = header.split_once(']').ok_or_else(bad_line)?;
                section = match header.split_once(' ') {
                    Some((name, subsection)) => format!("{}.{}", name.to_lowercase(), subsection.trim_matches('"')),
                    None => header.to_lowercase(),
                };
                rest = after.trim();
            }
            let mut setting = None;
            if !rest.is_empty() && !rest.starts_with(['#', ';']) {
                let (name, value) = rest.split_once('=').unwrap_or((rest, "true"));
                let key = format!("{section}.{}", name.trim().to_lowercase());
                setting = Some((key, parse_value(value.trim()).ok_or_else(bad_line)?));
            }
            lines.push(Line { text: text.into(), section: section.clone(), setting });
        }
        Ok(ConfigFile { path, lines })
    }

    pub fn settings(&self) -> Config {
        Config(self.lines.iter().filter_map(|line| line.setting.clone()).collect())
    }

    pub fn remove(&mut self, key: &str) {
        self.lines.retain(|line| line.setting.as_ref().is_none_or(|(name, _)| name != key));
    }

    /// Adds a value for a key. With `replaces`, the new value replaces all earlier values, at the first one's line.
    pub fn insert(&mut self, typed_key: &str, value: &str, replaces: bool) -> Result {
        let key = normalize_key(typed_key)?;
        let (section, name) = (&key[..key.rfind('.').unwrap_or(0)], typed_key.rsplit('.').next().unwrap_or(""));
        let mut escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t");
        if value.contains(['#', ';']) || value.trim() != value {
            escaped = format!("\"{escaped}\"");
        }
        let setting = Some((key.clone(), value.into()));
        let line = Line { text: format!("\t{name} = {escaped}"), section: section.into(), setting };
        let existing = self.lines.iter().position(|line| line.setting.as_ref().is_some_and(|(name, _)| *name == key));
        if replaces && let Some(at) = existing {
            self.remove(&key);
            self.lines.insert(at, line);
        } else if let Some(last) = self.lines.iter().rposition(|line| line.section == section) {
            self.lines.insert(last + 1, line);
        } else {
            let text = match section.split_once('.') {
                Some((name, subsection)) => format!("[{name} \"{subsection}\"]"),
                None => format!("[{section}]"),
            };
            self.lines.extend([Line { text, section: section.into(), setting: None }, line]);
        }
        Ok(())
    }

    pub fn save(&self) -> Result {
        disk::replace(&self.path, self.lines.iter().map(|line| line.text.clone() + "\n").collect::<String>())
    }
}

fn parse_value(text: &str) -> Option<String> {
    let mut value = String::new();
    let mut is_quoted = false;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => return Some(value.trim_end().into()),
            '\\' => value.push(match characters.next()? {
                'n' => '\n',
                't' => '\t',
                other => other,
            }),
            _ => value.push(character),
        }
    }
    Some(value)
}
