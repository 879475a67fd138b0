//! The wheels that pip has fetched so far, and why it found none for the rest.

use std::collections::BTreeMap;
use std::rc::Rc;

use pep440_rs::{Version, VersionSpecifiers};
use tempfile::TempDir;

use super::pip_log::{Form, Releases};
use super::wheel::Wheel;
use super::{pip, python};
use crate::common::{Announce, Cancel, Error, Result, text};

/// A package, and all that is asked of its version.
pub(super) struct Query {
    pub name: String,
    pub versions: VersionSpecifiers,
}

#[derive(Clone)]
pub(super) enum Answer {
    Found(Rc<Wheel>),
    Missing(Missing),
}

#[derive(Clone)]
pub(super) enum Missing {
    UnknownName,
    /// No release fits.
    NoSuchVersion,
    /// The newest release that fits needs native code. An older one may have a pure wheel.
    Native {
        version: Version,
        older_pure: Option<Version>,
    },
    /// The newest release that fits has no wheel.
    OnlySource(Version),
    /// The newest release that fits has a pure wheel, but it is for another Python or was withdrawn.
    Unusable(Version),
}

pub(super) struct Index<'a> {
    allows_prereleases: bool,
    cancel: &'a Cancel,
    announce: &'a Announce,
    /// Set when pip is first needed.
    activity: Option<Box<dyn Send>>,
    /// By what pip was asked.
    answers: BTreeMap<String, Answer>,
    releases: BTreeMap<String, Releases>,
    folders: Vec<TempDir>,
}

impl Query {
    /// As pip is given it. Nothing that a user or a wheel wrote reaches pip but a parsed name and parsed versions.
    fn spelt(&self) -> String {
        let clauses = Vec::from_iter(self.versions.iter().map(ToString::to_string));
        format!("{}{}", self.name, clauses.join(","))
    }
}

impl<'a> Index<'a> {
    pub fn new(allows_prereleases: bool, cancel: &'a Cancel, announce: &'a Announce) -> Self {
        let (answers, releases) = Default::default();
        Self { allows_prereleases, cancel, announce, activity: None, answers, releases, folders: Vec::new() }
    }

    pub fn answer(&self, query: &Query) -> Option<&Answer> {
        self.answers.get(&query.spelt())
    }

    /// The releases of a package that pip has seen and that fit, oldest first.
    pub fn releases(&self, name: &str, versions: &VersionSpecifiers) -> Vec<(Version, Form)> {
        let all = self.releases.get(name).into_iter().flatten();
        all.filter(|(version, _)| versions.contains(version)).map(|(version, form)| (version.clone(), *form)).collect()
    }

    /// Asks pip, once. Afterwards each query has an answer, or else at least one is known to be missing.
    pub fn ask(&mut self, queries: &[&Query]) -> Result<()> {
        let names = text::first_few(&Vec::from_iter(queries.iter().map(|query| &query.name)), 6);
        self.activity.get_or_insert_with(|| (self.announce)(&format!("fetching {names} with pip")));
        let spelt = Vec::from_iter(queries.iter().map(|query| query.spelt()));
        let download =
            pip::download(&Vec::from_iter(spelt.iter().map(String::as_str)), self.allows_prereleases, self.cancel)?;
        self.folders.push(download.folder);
        self.releases.extend(download.log.releases);
        if let Some(complaint) = download.complaint {
            if let Some(outage) = download.log.outage {
                return Err(Error::failed(format!("pip cannot reach its index to fetch {names}: {outage}"))
                    .with_hint("check the network, and the index and proxy that `pip3 config list` shows"));
            }
            let query = queries.iter().find(|query| Some(&query.name) == download.log.unmatched.as_ref());
            let query = query.ok_or_else(|| Error::failed(format!("pip did not fetch {names}:\n{complaint}")))?;
            self.answers.insert(query.spelt(), Answer::Missing(self.why_missing(query)));
            return Ok(());
        }
        for query in queries {
            let wheel = Wheel::find(&download.wheels, &query.name)?;
            let answer = match self.newest(query) {
                // pip goes back as far as it must for a pure wheel, which is often an empty one that reserved the name.
                Some((version, Form::NativeWheel)) if version > wheel.version => {
                    Answer::Missing(Missing::Native { version, older_pure: Some(wheel.version) })
                }
                _ => Answer::Found(Rc::new(wheel)),
            };
            self.answers.insert(query.spelt(), answer);
        }
        Ok(())
    }

    /// The release that pip would take if any form would do.
    pub fn newest(&self, query: &Query) -> Option<(Version, Form)> {
        let fitting = self.releases(&query.name, &query.versions);
        fitting
            .iter()
            .rfind(|(version, _)| self.allows_prereleases || !version.any_prerelease())
            .or(fitting.last())
            .cloned()
    }

    fn why_missing(&self, query: &Query) -> Missing {
        match self.newest(query) {
            None if self.releases.contains_key(&query.name) => Missing::NoSuchVersion,
            None => Missing::UnknownName,
            Some((version, Form::NativeWheel)) => Missing::Native { version, older_pure: None },
            Some((version, Form::Source)) => Missing::OnlySource(version),
            Some((version, Form::PureWheel)) => Missing::Unusable(version),
        }
    }
}

impl Missing {
    /// What is wrong, as the end of a sentence about the package, and what to do.
    pub fn explain(&self, name: &str, index: &Index<'_>) -> (String, String) {
        match self {
            Self::UnknownName => (
                "does not exist in pip's index".into(),
                "check the spelling: a package's name can differ from that of the module which it provides".into(),
            ),
            Self::NoSuchVersion => {
                let known = index.releases(name, &VersionSpecifiers::empty());
                let newest_first = Vec::from_iter(known.iter().rev().map(|(version, _)| version.to_string()));
                ("has no such version".into(), format!("its versions are {}", text::first_few(&newest_first, 8)))
            }
            Self::Native { version, older_pure } => {
                let older = older_pure.as_ref().map(|older| {
                    format!("; the older {older} has a pure wheel, so if that is of use, name `{name}=={older}`")
                });
                let problem = format!("needs native code: {name} {version} has no pure-Python wheel");
                (problem, format!("only pure Python can be added to the sandbox{}", older.unwrap_or_default()))
            }
            Self::OnlySource(version) => (
                format!("has no wheel: {name} {version} comes only as source, and building it would run its code here"),
                format!(
                    "if it is pure Python and you trust it, run `pip wheel --no-deps -w DIR {name}=={version}`, \
                     and set PIP_FIND_LINKS to the full path of DIR"
                ),
            ),
            Self::Unusable(version) => (
                format!(
                    "has no wheel for Python {}: that of {version} is for another, or was yanked",
                    python::short_version()
                ),
                "allow other versions of it".into(),
            ),
        }
    }
}
