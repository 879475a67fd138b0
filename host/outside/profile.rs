//! How to start an agent program. `docs/guides/own-agent.md` explains each key.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::usage::UsageRules;
use crate::common::{Error, Result, settings, text};
use crate::journal::Policy;

static PROFILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies/agent");

const ANYWHERE: [&str; 6] = ["mcp_config", "mcp_command", "mcp_ticket", "usage_file", "prompt", "conversation"];
const MAX_SLICE: u64 = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    pub(super) command: Vec<String>,
    #[serde(default)]
    pub(super) start: Vec<String>,
    pub(super) resume: Option<Vec<String>>,
    pub(super) fork: Option<Vec<String>>,
    pub(super) model: Option<Vec<String>>,
    pub(super) effort: Option<Vec<String>>,
    #[serde(default)]
    pub own_tools_off: bool,
    /// The most turns between two reports of its usage.
    #[serde(default = "default_slice")]
    pub(super) slice: u64,
    #[serde(default)]
    pub(super) env: BTreeMap<String, String>,
    /// More keys for our entry in `{mcp_config}`.
    #[serde(default)]
    pub(super) mcp_server: Map<String, Value>,
    #[serde(default)]
    pub usage: UsageRules,
}

fn default_slice() -> u64 {
    10
}

impl Profile {
    pub fn is_bundled(name: &str) -> bool {
        settings::is_bundled(&PROFILES, name)
    }

    /// Each bundled profile's name and text.
    pub fn bundled() -> impl Iterator<Item = (&'static str, &'static str)> {
        settings::bundled(&PROFILES)
    }

    /// The text of the bundled profile of that name, or else of the file at that path.
    pub fn text(name_or_path: &str) -> Result<String> {
        settings::policy_text(&PROFILES, "agent profile", name_or_path)
    }

    pub fn load(name_or_path: &str) -> Result<Self> {
        let profile: Self = settings::parse(name_or_path, Self::text(name_or_path)?.as_bytes())?;
        profile.check().map(|()| profile).map_err(|error| error.about(name_or_path))
    }

    fn check(&self) -> Result<()> {
        if self.command.first().is_none_or(String::is_empty) {
            return Err(Error::invalid("`command` must start with the program's name"));
        }
        if !self.mentions("mcp_config") && !self.mentions("mcp_ticket") {
            return Err(Error::invalid("nothing tells the program where our tools are").with_hint(
                "pass it {mcp_config}, or have it start `{mcp_command} attach {mcp_ticket}` as an MCP server",
            ));
        }
        if !(1..=MAX_SLICE).contains(&self.slice) {
            return Err(Error::invalid(format!("`slice` must be from 1 to {MAX_SLICE}")));
        }
        let own =
            [(&self.resume, "conversation"), (&self.fork, "parent"), (&self.model, "model"), (&self.effort, "effort")];
        let own = own.into_iter().flat_map(|(words, key)| words.iter().flatten().map(move |word| (word, key)));
        for (word, own_key) in self.always_used().chain(&self.start).map(|word| (word, "")).chain(own) {
            let keys = word.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
            let mut keys =
                keys.filter(|key| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c)));
            if let Some(key) = keys.find(|key| !ANYWHERE.contains(key) && *key != own_key) {
                return Err(Error::invalid(format!("{{{key}}} stands for nothing in `{}`", text::one_line(word, 80)))
                    .with_hint(format!("these may stand anywhere: {}", ANYWHERE.join(", "))));
            }
        }
        self.usage.check()
    }

    /// Refuses options that the program could not be given.
    pub fn check_options(&self, policy: &Policy, model: bool, effort: bool) -> Result<()> {
        let lacks =
            |key: &str, purpose: &str| Error::invalid(format!("its profile has no `{key}`, so it cannot {purpose}"));
        if !policy.flush && self.fork.is_none() {
            return Err(lacks("fork", "copy a conversation").with_hint("choose a policy that flushes"));
        }
        if !policy.models.is_empty() {
            return Err(Error::invalid("all its branches use one model").with_hint("remove `models` from the policy"));
        }
        match (model && self.model.is_none(), effort && self.effort.is_none()) {
            (true, _) => Err(lacks("model", "be given --model")),
            (_, true) => Err(lacks("effort", "be given --reasoning-effort")),
            _ => Ok(()),
        }
    }

    fn always_used(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(self.env.values())
    }

    pub(super) fn mentions(&self, key: &str) -> bool {
        self.always_used().any(|word| word.contains(&format!("{{{key}}}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bundled_profiles_are_valid_and_report_usage() {
        let profiles = Vec::from_iter(Profile::bundled().map(|(name, _)| Profile::load(name).unwrap()));
        assert_eq!(profiles.len(), 2);
        assert!(profiles.iter().all(|it| it.own_tools_off && it.usage.has_tokens() && it.usage.has_usd()));
    }
}
