//! A profile is the TOML file that says how to start an agent program. `docs/guides/own-agent.md` explains each key.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::usage::UsageRules;
use crate::common::{Error, Result, settings, text};
use crate::journal::Policy;

static PROFILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies/agent");

/// The placeholders that may stand in any argument or variable of a profile.
const GLOBAL_PLACEHOLDERS: [&str; 6] =
    ["mcp_config", "mcp_command", "mcp_ticket", "usage_file", "prompt", "conversation"];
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
    /// The most turns between two reports of the program's usage.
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
        profile.check().map_err(|error| error.about(name_or_path))?;
        Ok(profile)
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
        for word in self.always_used().chain(&self.start) {
            check_placeholders(word, None)?;
        }
        let optional_arguments =
            [(&self.resume, "conversation"), (&self.fork, "parent"), (&self.model, "model"), (&self.effort, "effort")];
        for (words, own_placeholder) in optional_arguments {
            for word in words.iter().flatten() {
                check_placeholders(word, Some(own_placeholder))?;
            }
        }
        self.usage.check()
    }

    /// Refuses options that the program could not be given.
    pub fn check_options(&self, policy: &Policy, has_model: bool, has_effort: bool) -> Result<()> {
        let lacks =
            |key: &str, purpose: &str| Error::invalid(format!("its profile has no `{key}`, so it cannot {purpose}"));
        if !policy.flush && self.fork.is_none() {
            return Err(lacks("fork", "copy a conversation").with_hint("choose a policy that flushes"));
        }
        if !policy.models.is_empty() {
            return Err(Error::invalid("all its branches use one model").with_hint("remove `models` from the policy"));
        }
        if has_model && self.model.is_none() {
            return Err(lacks("model", "be given --model"));
        }
        if has_effort && self.effort.is_none() {
            return Err(lacks("effort", "be given --reasoning-effort"));
        }
        Ok(())
    }

    /// The arguments and the values of variables that every process of the program gets.
    fn always_used(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(self.env.values())
    }

    /// Whether every process of the program is given the placeholder `{key}`.
    pub(super) fn mentions(&self, key: &str) -> bool {
        self.always_used().any(|word| word.contains(&format!("{{{key}}}")))
    }
}

/// Refuses a `{key}` in `word` that is neither a global placeholder nor the word's own.
fn check_placeholders(word: &str, own_placeholder: Option<&str>) -> Result<()> {
    for after_brace in word.split('{').skip(1) {
        let Some((key, _)) = after_brace.split_once('}') else { continue };
        // Other text in braces, such as JSON, is no placeholder.
        let is_placeholder = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
        if is_placeholder && !GLOBAL_PLACEHOLDERS.contains(&key) && Some(key) != own_placeholder {
            return Err(Error::invalid(format!("{{{key}}} stands for nothing in `{}`", text::one_line(word, 80)))
                .with_hint(format!("these may stand anywhere: {}", GLOBAL_PLACEHOLDERS.join(", "))));
        }
    }
    Ok(())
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
