//! A task's cases and their seeds. This module reads the cases in `cases/`, and `generator` adds generated cases.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use parking_lot::Mutex;

use super::manifest::CaseRules;
use super::{Seed, Task, TaskSource};
use crate::common::{Error, Result, derive_seed, text};
use crate::store::{Blob, Entry, Store, TreeId};

/// One of the three groups that a task's cases fall into.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CaseSet {
    /// Cases that the agent may read and try.
    Sample,
    /// The cases that decide a submission's score.
    Scored,
    /// Cases that only the user learns of, which show whether a solution fits only the scored cases.
    HeldOut,
}

/// A larger file is taken as it is, without [`as_plain_text`].
const MAX_TIDIED_BYTES: u64 = 256 << 20;
const SETS: [CaseSet; 3] = [CaseSet::Sample, CaseSet::Scored, CaseSet::HeldOut];

/// Which of a case's programs a seed is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Generator,
    Solution,
    Scorer,
}

/// What a case's seeds depend on, besides the names of the task and the case.
#[derive(Clone, Copy)]
pub(super) enum SeedKind {
    /// The seeds depend on nothing else.
    Public,
    /// The generator's and the scorer's seeds depend on the task's secret.
    Hidden,
    /// All seeds depend on the secret and on this number of an audit's repeat.
    Audit(u32),
}

/// One input to score a solution on.
#[derive(Clone)]
pub(super) struct Case {
    pub name: String,
    /// The name under which the agent sees the input.
    file_name: Arc<str>,
    pub input: Blob,
    /// A file that only the scorer gets, such as the right answer.
    pub answer: Option<Blob>,
    pub is_generated: bool,
    pub seed_kind: SeedKind,
    /// The seed that the user has chosen, which is applied on top of the case's own seeds.
    pub seed: Seed,
}

#[derive(Default)]
pub(super) struct Cases {
    /// The cases of each set, indexed by [`CaseSet`].
    sets: [Vec<Case>; 3],
    /// The cases of an audit's repeats, by the repeat's number. Each list is made when it is first needed.
    pub of_audits: Mutex<BTreeMap<u32, Arc<[Case]>>>,
}

impl Display for CaseSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Sample => "sample",
            Self::Scored => "scored",
            Self::HeldOut => "held-out",
        })
    }
}

impl Cases {
    /// Reads the cases in `cases/`. A task with neither that folder nor a generator gets one empty case.
    pub fn read(store: &Store, source: &TaskSource, rules: &CaseRules) -> Result<Self> {
        let mut cases = Self::default();
        let Some(folder) = source.dir(store, "cases")? else {
            if rules.generator.is_none() {
                cases.add(CaseSet::Scored, vec![Case::new("default", rules, store.put_blob(b"")?, None)]);
            }
            return Ok(cases);
        };
        for (name, entry) in visible_entries(store, folder)? {
            let path = source.path(&format!("cases/{name}"));
            let set = SETS.into_iter().find(|set| set.to_string() == *name);
            let (Some(set), Some(dir)) = (set, entry.as_dir()) else {
                let hint = "cases go in the folders cases/scored, cases/sample and cases/held-out";
                return Err(Error::invalid(format!("{path} is not a set of cases")).with_hint(hint));
            };
            cases.add(set, read_set(store, dir, rules, &path)?);
        }
        Ok(cases)
    }

    pub fn add(&mut self, set: CaseSet, cases: Vec<Case>) {
        self.sets[set as usize].extend(cases);
    }

    pub fn of(&self, set: CaseSet) -> &[Case] {
        &self.sets[set as usize]
    }

    /// Returns a directory that holds the inputs of one set.
    pub fn inputs(&self, store: &Store, set: CaseSet) -> Result<TreeId> {
        store.put_tree(self.of(set).iter().map(|case| (case.file_name.clone(), Entry::file(case.input))).collect())
    }
}

impl Task {
    /// Returns the seed of one of a case's programs. Each role has a seed of its own, because a solution that had the
    /// generator's seed could make the answer again.
    pub(super) fn seed(&self, role: Role, case_name: &str, kind: SeedKind) -> u64 {
        let role_name = match role {
            Role::Generator => "generator",
            Role::Solution => "solution",
            Role::Scorer => "scorer",
        };
        let (needs_secret, repeat) = match kind {
            SeedKind::Public => (false, None),
            SeedKind::Hidden => (role != Role::Solution, None),
            SeedKind::Audit(repeat) => (true, Some(format!("audit {repeat}"))),
        };
        let mut parts = vec![role_name, &self.manifest.name, case_name];
        parts.extend(repeat.as_deref());
        if needs_secret && let Some(secret) = &self.source.secret {
            parts.push(secret.as_str());
        }
        derive_seed(&Vec::from_iter(parts.into_iter().map(str::as_bytes)))
    }
}

impl Case {
    pub fn with_seed(&self, seed: Seed) -> Self {
        Self { seed, ..self.clone() }
    }

    pub fn with_seed_kind(&self, seed_kind: SeedKind) -> Self {
        Self { seed_kind, ..self.clone() }
    }

    pub fn new(name: &str, rules: &CaseRules, input: Blob, answer: Option<Blob>) -> Self {
        let file_name = rules.input.replace('*', name).into();
        Self {
            name: name.into(),
            file_name,
            input,
            answer,
            is_generated: false,
            seed_kind: SeedKind::Public,
            seed: Seed::USUAL,
        }
    }
}

/// Returns the entries of a directory whose names do not start with a dot.
fn visible_entries(store: &Store, dir: TreeId) -> Result<Vec<(Arc<str>, Entry)>> {
    Ok(store.entries(dir)?.into_iter().filter(|(name, _)| !name.starts_with('.')).collect())
}

/// Returns the part of a file's name that the pattern's `*` stands for, if the name fits the pattern.
fn case_name_in<'a>(file_name: &'a str, pattern: &str) -> Option<&'a str> {
    let (prefix, suffix) = pattern.split_once('*')?;
    file_name.strip_prefix(prefix)?.strip_suffix(suffix)
}

/// Gives a text file the form that programs expect, whatever editor saved it: no byte-order mark, and `\n` at the end
/// of every line. Any other file stays as it is.
fn as_plain_text(store: &Store, blob: Blob, path: &str) -> Result<Blob> {
    if blob.size > MAX_TIDIED_BYTES {
        return Ok(blob);
    }
    let bytes = store.read_blob(blob)?;
    if matches!(bytes[..], [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, _, ..]) {
        return Err(Error::invalid(format!("{path} is saved as UTF-16"))
            .with_hint("save it again as UTF-8; if it is not text, set `exact = true` under [cases] in task.toml"));
    }
    let Ok(mut text) = text::decode(path, &bytes) else { return Ok(blob) };
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if text.as_bytes() == bytes { Ok(blob) } else { store.put_blob(text.as_bytes()) }
}

/// Reads the cases in one set's folder, pairing each input with its answer. Messages call the folder `path`.
fn read_set(store: &Store, dir: TreeId, rules: &CaseRules, path: &str) -> Result<Vec<Case>> {
    let mut inputs = Vec::new();
    let mut answers = BTreeMap::new();
    for (file_name, entry) in visible_entries(store, dir)? {
        let invalid = |problem: &str| Error::invalid(format!("{path}/{file_name} {problem}"));
        let blob =
            entry.as_blob().ok_or_else(|| invalid("is not a plain file").with_hint("put a copy of each case there"))?;
        let blob = if rules.exact { blob } else { as_plain_text(store, blob, &format!("{path}/{file_name}"))? };
        // Where both patterns fit, as `*` and `*.ans` do, the longer pattern decides.
        match (case_name_in(&file_name, &rules.input), case_name_in(&file_name, &rules.answer)) {
            (input, Some(name)) if input.is_none_or(|input| name.len() <= input.len()) => {
                answers.insert(name.to_owned(), blob);
            }
            (Some(name), _) => inputs.push((name.to_owned(), blob)),
            (None, _) => {
                let problem = format!("fits neither {} nor {}", rules.input, rules.answer);
                return Err(
                    invalid(&problem).with_hint("rename or remove it, or set `input` under [cases] in task.toml")
                );
            }
        }
    }
    let cases = inputs.iter().map(|(name, input)| Case::new(name, rules, *input, answers.remove(name))).collect();
    if let Some(unpaired) = answers.into_keys().next() {
        let answer = rules.answer.replace('*', &unpaired);
        let input = rules.input.replace('*', &unpaired);
        return Err(Error::invalid(format!("{path}/{answer} has no {input} beside it")));
    }
    Ok(cases)
}
