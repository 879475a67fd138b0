//! Resolves requirements to one wheel for each package that they need.
//!
//! Each package gets the newest version that fits. Where two demands cannot both be met, the resolver backtracks to an
//! older version of a package that made one of them. It never backtracks to avoid native code, which would quietly give
//! a version from years ago.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use pep440_rs::{Version, VersionSpecifier, VersionSpecifiers};

use super::demand::{self, Demand, Demands};
use super::index::{Answer, Index, Missing, Query};
use super::pip_log::Form;
use super::wheel::Wheel;
use super::{Requirements, python};
use crate::common::{Error, Result};

/// How many older versions are tried, in all. Each takes a call of pip.
const MAX_BACKTRACKS: usize = 40;
/// The most rounds of one attempt. Each round settles one more level of dependencies.
const MAX_ROUNDS: usize = 200;

pub(super) struct Resolution {
    /// The chosen wheels, in the order of their names.
    pub wheels: Vec<Rc<Wheel>>,
    pub notices: Vec<String>,
}

/// A package that has no wheel for what is demanded of it.
struct DeadEnd {
    error: Error,
    /// Wheels whose older versions might demand something else, the likeliest first.
    suspects: Vec<Rc<Wheel>>,
}

enum Attempt {
    Resolved(Resolution),
    Stuck(DeadEnd),
}

type Chosen = BTreeMap<String, Rc<Wheel>>;

struct Resolver<'a, 'b> {
    list: &'a Requirements,
    index: &'a mut Index<'b>,
    /// Versions that have led to a dead end.
    rejected: Vec<(String, Version)>,
    backtracks: usize,
}

pub(super) fn resolve(list: &Requirements, index: &mut Index<'_>) -> Result<Resolution> {
    match (Resolver { list, index, rejected: Vec::new(), backtracks: 0 }).search()? {
        Attempt::Resolved(resolution) => Ok(resolution),
        Attempt::Stuck(dead_end) => Err(dead_end.error),
    }
}

impl Resolver<'_, '_> {
    /// Makes an attempt, and backtracks if that gets stuck. If all fails, it returns the first dead end, since that is
    /// about the newest versions.
    fn search(&mut self) -> Result<Attempt> {
        let attempt = self.attempt()?;
        let Attempt::Stuck(dead_end) = &attempt else { return Ok(attempt) };
        for suspect in &dead_end.suspects {
            if self.backtracks == MAX_BACKTRACKS {
                break;
            }
            self.backtracks += 1;
            self.rejected.push((suspect.name.clone(), suspect.version.clone()));
            if let resolved @ Attempt::Resolved(_) = self.search()? {
                return Ok(resolved);
            }
            self.rejected.pop();
        }
        Ok(attempt)
    }

    /// Chooses the newest wheels that fit, leaving out the versions that have been rejected.
    fn attempt(&mut self) -> Result<Attempt> {
        let mut chosen = Chosen::new();
        for _ in 0..MAX_ROUNDS {
            let demands = self.demands(&chosen)?;
            let queries = self.open_queries(&demands, &chosen);
            if queries.is_empty() {
                return self.finish(&demands, &chosen).map(Attempt::Resolved);
            }
            let mut unasked = Vec::new();
            for query in &queries {
                match self.index.answer(query) {
                    Some(Answer::Found(wheel)) => {
                        chosen.insert(query.name.clone(), wheel.clone());
                    }
                    Some(Answer::Missing(why)) => return Ok(Attempt::Stuck(self.dead_end(query, why, &demands))),
                    None if self.is_contradictory(query) => {
                        return Ok(Attempt::Stuck(self.dead_end(query, &Missing::NoSuchVersion, &demands)));
                    }
                    None => unasked.push(query),
                }
            }
            if !unasked.is_empty() {
                self.index.ask(&unasked)?;
            }
        }
        Err(Error::invalid("the packages' versions do not settle, since each choice overturns another")
            .with_hint("state their versions, as `pip freeze` prints them"))
    }

    /// Whether the releases that pip has already listed show that none fits.
    fn is_contradictory(&self, query: &Query) -> bool {
        let is_listed = !self.index.releases(&query.name, &VersionSpecifiers::empty()).is_empty();
        is_listed && self.index.newest(query).is_none()
    }

    /// All demands so far: those of the user's list, and those of the chosen wheels that the list leads to.
    fn demands(&self, chosen: &Chosen) -> Result<Demands> {
        let mut pending = VecDeque::from_iter(self.list.wanted.iter().map(|wanted| Demand::of_user(wanted, self.list)));
        let mut demands = Demands::new();
        let mut followed = BTreeSet::new();
        while let Some(demand) = pending.pop_front() {
            let name = demand.requirement.name.clone();
            if let Some(wheel) = chosen.get(&name) {
                for extra in demand.requirement.extras.iter().map(String::as_str).chain([""]) {
                    if followed.insert((name.clone(), extra.to_owned(), demand.needs_hash)) {
                        for requirement in wheel.requirements(extra)? {
                            pending.push_back(demand.leading_to(wheel, requirement));
                        }
                    }
                }
            }
            demands.entry(name).or_default().push(demand);
        }
        for constraint in &self.list.constraints {
            if let Some(on_package) = demands.get_mut(&constraint.name) {
                on_package.push(Demand::of_user(constraint, self.list));
            }
        }
        Ok(demands)
    }

    /// The queries to answer next: for the chosen wheels that no longer fit or, if there are none, for the packages
    /// that have no wheel yet. A wheel's dependencies are not worth fetching while that wheel may be replaced.
    fn open_queries(&self, demands: &Demands, chosen: &Chosen) -> Vec<Query> {
        let mut outdated = Vec::new();
        let mut new = Vec::new();
        for (name, on_package) in demands.iter().filter(|(name, _)| python::built_in_version(name).is_none()) {
            let query = self.query(name, on_package);
            match chosen.get(name) {
                Some(wheel) if self.fits(wheel, &query) => {}
                Some(_) => outdated.push(query),
                None => new.push(query),
            }
        }
        if outdated.is_empty() { new } else { outdated }
    }

    fn fits(&self, wheel: &Wheel, query: &Query) -> bool {
        match self.index.answer(query) {
            Some(Answer::Found(found)) if found.version == wheel.version => true,
            _ => query.versions.contains(&wheel.version),
        }
    }

    fn query(&self, name: &str, on_package: &[Demand]) -> Query {
        let stated = on_package.iter().flat_map(|demand| demand.requirement.versions.iter().cloned());
        let rejected = self.rejected.iter().filter(|(other, _)| other == name);
        let excluded = rejected.map(|(_, version)| VersionSpecifier::not_equals_version(version.clone()));
        Query { name: name.into(), versions: BTreeSet::from_iter(stated.chain(excluded)).into_iter().collect() }
    }

    fn dead_end(&self, query: &Query, why: &Missing, demands: &Demands) -> DeadEnd {
        let on_package = &demands[&query.name];
        let error = demand::unmet(on_package, why, self.index);
        if !matches!(why, Missing::NoSuchVersion | Missing::Unusable(_)) {
            return DeadEnd { error, suspects: Vec::new() };
        }
        // Older dependents have lower bounds, so the demand with the highest lower bound is the likeliest to give way.
        let oldest_allowed = |demand: &Demand| {
            let allowed = self.index.releases(&query.name, &demand.requirement.versions);
            allowed.into_iter().next().map(|(version, _)| version)
        };
        let mut limiting = Vec::from_iter(on_package.iter().filter(|demand| !demand.requirement.versions.is_empty()));
        limiting.sort_by_cached_key(|demand| oldest_allowed(demand).map(std::cmp::Reverse));
        // A package that is stuck whatever its version may be one that an older dependent does without.
        limiting.extend(on_package.iter().filter(|demand| demand.requirement.versions.is_empty()));
        let mut seen = BTreeSet::new();
        let dependents = limiting.into_iter().filter_map(|demand| demand.chain.last().cloned());
        DeadEnd { error, suspects: dependents.filter(|wheel| seen.insert(wheel.name.clone())).collect() }
    }

    /// Checks the chosen wheels, and gathers the notices for the user.
    fn finish(&self, demands: &Demands, chosen: &Chosen) -> Result<Resolution> {
        let mut wheels = Vec::new();
        let mut notices = Vec::new();
        for (name, on_package) in demands {
            if let Some(version) = python::built_in_version(name) {
                notices.extend(on_package.iter().filter_map(|demand| demand.unmet_by_built_in(&version)));
                continue;
            }
            let wheel = &chosen[name];
            demand::check_wheel(on_package, wheel, self.list)?;
            notices.extend(on_package.iter().flat_map(|demand| demand.unknown_extras(wheel)));
            if let Some((newer, Form::Source)) = self.index.newest(&self.query(name, on_package))
                && newer > wheel.version
            {
                notices.push(format!("{wheel} is used, since {name} {newer} has no wheel"));
            }
            wheels.push(wheel.clone());
        }
        notices.dedup();
        Ok(Resolution { wheels, notices })
    }
}
