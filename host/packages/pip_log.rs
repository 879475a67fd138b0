//! Reads pip's log for the files that pip saw, which it reports nowhere else, and for the pages that it could not get.

use std::collections::BTreeMap;

use pep440_rs::Version;

use super::name::normalize;
use crate::common::text;

const SOURCE_ENDINGS: [&str; 4] = [".tar.gz", ".zip", ".tar.bz2", ".tgz"];

/// The kind of a release's file, from the least usable to the most. A release counts as the most usable kind that it
/// has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Source,
    NativeWheel,
    PureWheel,
}

pub(super) type Releases = BTreeMap<Version, Form>;

#[derive(Default)]
pub(super) struct PipLog {
    /// The releases that pip saw, by package.
    pub releases: BTreeMap<String, Releases>,
    /// The package that pip found no wheel for. pip stops at the first such package.
    pub unmatched: Option<String>,
    /// Why an index gave no answer. A reply that the index does not know a package is an answer, and not an outage.
    pub outage: Option<String>,
}

impl PipLog {
    pub fn read(log: &str) -> Self {
        let mut found = Self::default();
        for line in log.lines() {
            if let Some((_, requirement)) = line.split_once("No matching distribution found for ") {
                found.unmatched = requirement.split(['<', '>', '=', '!', '~', ' ']).next().map(normalize);
            } else if let Some((_, cause)) = line.split_once("Could not fetch URL ") {
                if !cause.contains(": 404 ") {
                    found.outage = Some(text::one_line(cause.trim_end_matches(" - skipping"), 500));
                }
            } else if line.contains(" link") || line.contains("Link ") {
                line.split_whitespace().filter(|word| word.contains("://")).for_each(|address| found.add_file(address));
            }
        }
        found
    }

    fn add_file(&mut self, address: &str) {
        let path = address.split(['#', '?']).next().unwrap_or_default().trim_end_matches(',');
        let file_name = path.rsplit('/').next().unwrap_or_default().replace("%2B", "+").replace("%21", "!");
        if let Some((name, version, form)) = parse_file_name(&file_name) {
            let best = self.releases.entry(name).or_default().entry(version).or_insert(form);
            *best = form.max(*best);
        }
    }
}

/// The package, the version and the form of a file such as `attrs-23.1.0-py3-none-any.whl` or `attrs-23.1.0.tar.gz`.
pub(super) fn parse_file_name(file_name: &str) -> Option<(String, Version, Form)> {
    let (name, version, form) = match file_name.strip_suffix(".whl") {
        Some(stem) => {
            let mut parts = stem.split('-');
            let form = if stem.ends_with("-none-any") { Form::PureWheel } else { Form::NativeWheel };
            (parts.next()?, parts.next()?, form)
        }
        None => {
            let stem = SOURCE_ENDINGS.iter().find_map(|ending| file_name.strip_suffix(ending))?;
            let (name, version) = stem.rsplit_once('-')?;
            (name, version, Form::Source)
        }
    };
    Some((normalize(name), version.parse().ok()?, form))
}
