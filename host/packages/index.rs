//! What pip's index has answered so far: the wheels that pip has fetched, and why it found none for other queries.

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

/// Why a query has no wheel.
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
    /// The newest release that fits has a pure wheel, but that wheel is for another Python or was yanked.
    Unusable(Version),
}

pub(super) struct Index<'a> {
    allows_prereleases: bool,
    cancel: &'a Cancel,
    announce: &'a Announce,
    /// The guard of the announcement that packages are being fetched. It is set when pip is first needed.
    activity: Option<Box<dyn Send>>,
    /// By the query as pip was given it.
    answers: BTreeMap<String, Answer>,
    releases: BTreeMap<String, Releases>,
    /// The folders that hold the fetched wheels, which are deleted when this is dropped.
    folders: Vec<TempDir>,
}

impl Query {
    /// The query as pip is given it. Of what a user or a wheel wrote, only a parsed name and parsed versions reach pip.
    fn pip_argument(&self) -> String {
        let clauses = Vec::from_iter(self.versions.iter().map(ToString::to_string));
        format!("{}{}", self.name, clauses.join(","))
    }
}

impl<'a> Index<'a> {
    pub fn new(allows_prereleases: bool, cancel: &'a Cancel, announce: &'a Announce) -> Self {
        Self {
            allows_prereleases,
            cancel,
            announce,
            activity: None,
            answers: BTreeMap::new(),
            releases: BTreeMap::new(),
            folders: Vec::new(),
        }
    }

    pub fn answer(&self, query: &Query) -> Option<&Answer> {
        self.answers.get(&query.pip_argument())
    }

    /// The releases of a package that pip has seen and that fit `versions`, oldest first.
    pub fn releases(&self, name: &str, versions: &VersionSpecifiers) -> Vec<(Version, Form)> {
        let all = self.releases.get(name).into_iter().flatten();
        all.filter(|(version, _)| versions.contains(version)).map(|(version, form)| (version.clone(), *form)).collect()
    }

    /// Runs pip once for several queries. Afterwards either each query has an answer, or one is known to be missing.
    pub fn ask(&mut self, queries: &[&Query]) -> Result<()> {
        let names = text::first_few(&Vec::from_iter(queries.iter().map(|query| &query.name)), 6);
        self.activity.get_or_insert_with(|| (self.announce)(&format!("fetching {names} with pip")));
        let arguments = Vec::from_iter(queries.iter().map(|query| query.pip_argument()));
        let download =
            pip::download(&Vec::from_iter(arguments.iter().map(String::as_str)), self.allows_prereleases, self.cancel)?;
        self.folders.push(download.folder);
        self.releases.extend(download.log.releases);
        if let Some(failure) = download.failure {
            if let Some(outage) = download.log.outage {
                return Err(Error::failed(format!("pip cannot reach its index to fetch {names}: {outage}"))
                    .with_hint("check the network, and the index and proxy that `pip3 config list` shows"));
            }
            let query = queries.iter().find(|query| Some(&query.name) == download.log.unmatched.as_ref());
            let query = query.ok_or_else(|| Error::failed(format!("pip did not fetch {names}:\n{failure}")))?;
            self.answers.insert(query.pip_argument(), Answer::Missing(self.why_missing(query)));
            return Ok(());
        }
        for query in queries {
            let wheel = Wheel::find(&download.wheels, &query.name)?;
            let answer = match self.newest(query) {
                // pip goes back as far as it must for a pure wheel, and often finds an empty one that only reserved the
                // name.
                Some((version, Form::NativeWheel)) if version > wheel.version => {
                    Answer::Missing(Missing::Native { version, older_pure: Some(wheel.version) })
                }
                _ => Answer::Found(Rc::new(wheel)),
            };
            self.answers.insert(query.pip_argument(), answer);
        }
        Ok(())
    }

    /// The release that pip would take if any form would do.
    pub fn newest(&self, query: &Query) -> Option<(Version, Form)> {
        let fitting = self.releases(&query.name, &query.versions);
        let preferred = fitting.iter().rfind(|(version, _)| self.allows_prereleases || !version.any_prerelease());
        preferred.or(fitting.last()).cloned()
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
    /// Returns what is wrong, as the end of a sentence about the package, and a hint.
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
