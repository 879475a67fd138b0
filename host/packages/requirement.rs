//! One requirement, as PEP 508 spells it: `name[extras] versions ; marker`.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use pep440_rs::{VersionSpecifier, VersionSpecifiers};

use super::marker;
use super::name::normalize;
use crate::common::{Error, Result, text};

const ARCHIVE_ENDINGS: [&str; 6] = [".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".egg"];
const ONLY_BY_NAME: &str = "name a package of pip's index, as in `attrs>=23`; \
     put other code into the workspace, or its wheel into a folder that PIP_FIND_LINKS names";

#[derive(Debug, Clone)]
pub(super) struct Requirement {
    /// The name is normalised, as are the extras.
    pub name: String,
    pub extras: BTreeSet<String>,
    pub versions: VersionSpecifiers,
}

impl Requirement {
    /// Parses a requirement. Returns `None` if its marker does not hold for the sandbox. `extra` is the extra that is
    /// asked of the package which states the requirement.
    pub fn parse(typed: &str, extra: &str) -> Result<Option<Self>> {
        let shown = text::one_line(typed, 200);
        let unreadable = |problem: String| {
            Error::invalid(format!("`{shown}` is not a requirement: {problem}"))
                .with_hint("write one package at a time, as in `attrs`, `attrs==23.1` or `attrs[tests]>=23,<24`")
        };
        let (package, marker) = match typed.split_once(';') {
            Some((package, marker)) => (package.trim(), Some(marker)),
            None => (typed.trim(), None),
        };
        let applies = match marker {
            Some(marker) => marker::holds(marker, extra),
            None => Ok(true),
        };
        if applies == Ok(false) {
            return Ok(None);
        }
        if is_address_or_path(package) {
            let message = format!("`{shown}` is an address or a path, and packages are fetched only by name");
            return Err(Error::invalid(message).with_hint(ONLY_BY_NAME));
        }
        // A malformed marker is reported only now, since an address may itself have a `;`.
        applies.map_err(unreadable)?;
        Self::without_marker(package).map(Some).map_err(unreadable)
    }

    fn without_marker(package: &str) -> Result<Self, String> {
        let (name, rest) = package.split_at(package.find(|c| !is_name_character(c)).unwrap_or(package.len()));
        if !is_name(name) {
            return Err("it does not start with a package's name".into());
        }
        let (extras, versions) = match rest.trim_start().strip_prefix('[') {
            Some(rest) => rest.split_once(']').ok_or("its `[` is not closed")?,
            None => ("", rest),
        };
        let extras = Vec::from_iter(extras.split(',').map(str::trim).filter(|extra| !extra.is_empty()));
        if let Some(extra) = extras.iter().find(|extra| !is_name(extra)) {
            return Err(format!("`{extra}` is not the name of an extra"));
        }
        let extras = extras.into_iter().map(normalize).collect();
        Ok(Self { name: normalize(name), extras, versions: parse_versions(versions.trim())? })
    }
}

impl Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        if !self.extras.is_empty() {
            write!(formatter, "[{}]", Vec::from_iter(self.extras.iter().map(String::as_str)).join(","))?;
        }
        formatter.write_str(&Vec::from_iter(self.versions.iter().map(ToString::to_string)).join(","))
    }
}

fn parse_versions(typed: &str) -> Result<VersionSpecifiers, String> {
    let bare = typed.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(typed);
    let parse = |clause: &str| {
        // Old wheels have bounds such as `>=1.4.*`, which pip long accepted.
        let is_lower_bound = clause.starts_with(">=");
        let clause = if is_lower_bound { clause.trim_end_matches(".*") } else { clause };
        let specifier = clause.parse::<VersionSpecifier>();
        specifier.map_err(|_| format!("`{clause}` is not a comparison with a version, such as `==1.2` or `>=1.2`"))
    };
    bare.split(',').map(str::trim).filter(|clause| !clause.is_empty()).map(parse).collect()
}

fn is_address_or_path(package: &str) -> bool {
    let is_archive = ARCHIVE_ENDINGS.iter().any(|ending| package.to_lowercase().ends_with(ending));
    is_archive || package.starts_with('.') || package.contains(['/', '\\', '@', ':'])
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

fn is_name(name: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    name.starts_with(is_alphanumeric) && name.ends_with(is_alphanumeric) && name.chars().all(is_name_character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_requirement_means_the_same() {
        for typed in ["a-b[x,y]>=1.4,<2", " A_B [ y , X ] ( <2, >= 1.4 ) ", "a.b[x,y]>=1.4.*,<2,;os_name=='posix'"] {
            assert_eq!(Requirement::parse(typed, "").unwrap().unwrap().to_string(), "a-b[x,y]>=1.4,<2");
        }
        for typed in
            ["", "a=1", "a 1.0", "a b", "a,b", "a[x", "a==", "-a", "é", "a==1;", "a @ b", "a.whl", "a==1 --pre"]
        {
            assert!(Requirement::parse(typed, "").is_err(), "{typed}");
        }
    }
}
