//! Demands, which are requirements together with who made them, and what a user is told when a demand is not met.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pep440_rs::Version;

use super::Requirements;
use super::index::{Index, Missing};
use super::requirement::Requirement;
use super::wheel::Wheel;
use crate::common::{Error, Result};

/// The demands on each package. Each list starts with the demand that is nearest to the user's own.
pub(super) type Demands = BTreeMap<String, Vec<Demand>>;

pub(super) struct Demand {
    pub requirement: Requirement,
    /// The wheels that led to the demand, from one that the user asked for to the one that states the requirement.
    pub chain: Vec<Rc<Wheel>>,
    /// Whether the demand goes back to a requirements file that uses hashes.
    pub needs_hash: bool,
}

impl Demand {
    pub fn of_user(requirement: &Requirement, list: &Requirements) -> Self {
        Self {
            requirement: requirement.clone(),
            chain: Vec::new(),
            needs_hash: list.needing_hashes.contains(&requirement.name),
        }
    }

    /// The demand that `wheel` makes with `requirement`, where `wheel` was chosen to meet this demand.
    pub fn leading_to(&self, wheel: &Rc<Wheel>, requirement: Requirement) -> Self {
        let chain = self.chain.iter().chain([wheel]).cloned().collect();
        Self { requirement, chain, needs_hash: self.needs_hash }
    }

    /// The demand in words, such as `c>=2 (needed by b 1.0, for a 3.1)`.
    fn described(&self) -> String {
        let dependents = Vec::from_iter(self.chain.iter().rev().map(ToString::to_string));
        if dependents.is_empty() {
            return self.requirement.to_string();
        }
        format!("{} (needed by {})", self.requirement, dependents.join(", for "))
    }

    /// A notice for the user, if the `version` that comes with Python is not exactly what was asked for.
    pub fn unmet_by_built_in(&self, version: &Version) -> Option<String> {
        let name = &self.requirement.name;
        let asked = self.described();
        if !self.requirement.versions.contains(version) {
            return Some(format!("{asked} is not met: {name} {version} comes with the sandbox's Python, and is used"));
        }
        let has_extras = !self.requirement.extras.is_empty();
        has_extras.then(|| format!("{asked} comes with the sandbox's Python, so name what its extras need yourself"))
    }

    /// A notice for each extra that is asked for and that the wheel does not have.
    pub fn unknown_extras(&self, wheel: &Wheel) -> Vec<String> {
        let unknown = self.requirement.extras.iter().filter(|extra| !wheel.extras.contains(*extra));
        unknown.map(|extra| format!("{wheel} has no extra `{extra}`")).collect()
    }

    fn refusal(&self, problem: &str, hint: &str) -> Error {
        let error = Error::invalid(format!("{} {problem}", self.described())).with_hint(hint);
        match self.chain.first() {
            Some(first) => error.and_hint(&format!("another version of {} may do without it", first.name)),
            None => error,
        }
    }
}

/// The error for a package that has no wheel to meet all its demands.
pub(super) fn unmet(on_package: &[Demand], why: &Missing, index: &Index<'_>) -> Error {
    let name = &on_package[0].requirement.name;
    let limiting = Vec::from_iter(on_package.iter().filter(|demand| !demand.requirement.versions.is_empty()));
    let described = BTreeSet::from_iter(limiting.iter().map(|demand| demand.described()));
    if matches!(why, Missing::NoSuchVersion) && described.len() > 1 {
        let all = Vec::from_iter(described).join("; ");
        return Error::invalid(format!("no version of {name} meets all of these: {all}"))
            .with_hint("loosen one of them, or state versions that go together");
    }
    let (problem, hint) = why.explain(name, index);
    let is_about_version = matches!(why, Missing::NoSuchVersion | Missing::Unusable(_));
    let cause = match limiting.first() {
        Some(demand) if is_about_version => *demand,
        _ => &on_package[0],
    };
    cause.refusal(&problem, &hint)
}

/// Fails if a wheel is not pure after all, or is not one that the list's hashes allow.
pub(super) fn check_wheel(on_package: &[Demand], wheel: &Wheel, list: &Requirements) -> Result<()> {
    if let Some(file) = &wheel.native_file {
        let problem = format!("needs native code: the wheel of {wheel} holds {file}");
        return Err(on_package[0].refusal(&problem, "only pure Python can be added to the sandbox"));
    }
    let own = format!("sha256:{}", wheel.sha256);
    if let Some(stated) = list.hashes.get(&wheel.name) {
        if wheel.has_one_of(stated)? {
            return Ok(());
        }
        return Err(Error::invalid(format!("{} has the hash {own}, which is none of those stated", wheel.file_name()))
            .with_hint("check that the version is pinned, and that the hashes include that of its pure wheel"));
    }
    match on_package.iter().find(|demand| demand.needs_hash) {
        Some(demand) => Err(Error::invalid(format!("{} has no hash, though its list uses hashes", demand.described()))
            .with_hint(format!("if you trust it, add the line `{}=={} --hash={own}`", wheel.name, wheel.version))),
        None => Ok(()),
    }
}
