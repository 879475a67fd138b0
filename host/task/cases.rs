//! A task's cases: read from `cases/`, or made by its generator.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use parking_lot::Mutex;

use super::cache::cached;
use super::manifest::{CaseRules, Generator};
use super::scoring::failure_of;
use super::{DATA_PATH, Scoring, Seed, Task};
use crate::common::{Error, Result, derive_seed, in_parallel, text};
use crate::executor::{Execute, Mount, Request};
use crate::runtimes::command_line;
use crate::store::{Blob, Entry, Store, TreeId};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CaseSet {
    Sample,
    Scored,
    HeldOut,
}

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
pub(super) enum Variant {
    /// Nothing.
    Public,
    /// Those of the generator and the scorer depend on the secret.
    Hidden,
    /// All depend on the secret and on the number of the audit's repeat.
    Audit(u32),
}

#[derive(Clone)]
pub(super) struct Case {
    pub name: String,
    file_name: Arc<str>,
    pub input: Blob,
    pub answer: Option<Blob>,
    pub is_generated: bool,
    pub variant: Variant,
    pub seed: Seed,
}

#[derive(Default)]
pub(super) struct Cases {
    sets: [Vec<Case>; 3],
    /// By the number of the repeat. Each is made when it is first needed.
    of_audits: Mutex<BTreeMap<u32, Arc<[Case]>>>,
}

impl Display for CaseSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["sample", "scored", "held-out"][*self as usize])
    }
}

impl Cases {
    pub fn load(store: &Store, task: &Task, executor: &dyn Execute) -> Result<Self> {
        let (rules, folder) = (&task.manifest.cases, task.source.dir(store, "cases")?);
        let mut cases = Self::default();
        for (name, entry) in visible_entries(store, folder)? {
            let path = task.source.path(&format!("cases/{name}"));
            let Some((set, dir)) = SETS.into_iter().find(|set| set.to_string() == *name).zip(entry.as_dir()) else {
                let hint = "cases go in the folders cases/scored, cases/sample and cases/held-out";
                return Err(Error::invalid(format!("{path} is not a set of cases")).with_hint(hint));
            };
            cases.sets[set as usize] = read_set(store, dir, rules, &path)?;
        }
        match &rules.generator {
            Some(generator) => cases.generate(Scoring { task, store, executor }, generator)?,
            None if folder.is_none() => {
                cases.sets[CaseSet::Scored as usize].push(Case::new("default", rules, store.put_blob(b"")?, None));
            }
            None => {}
        }
        if cases.of(CaseSet::Scored).is_empty() {
            let hint = format!("add files named {}, or remove cases/ to have one empty case", rules.input);
            return Err(Error::invalid(format!("{} has no case", task.source.path("cases/scored"))).with_hint(hint));
        }
        Ok(cases)
    }

    pub fn of(&self, set: CaseSet) -> &[Case] {
        &self.sets[set as usize]
    }

    pub fn inputs(&self, store: &Store, set: CaseSet) -> Result<TreeId> {
        store.put_tree(self.of(set).iter().map(|case| (case.file_name.clone(), Entry::file(case.input))).collect())
    }

    fn generate(&mut self, scoring: Scoring<'_>, generator: &Generator) -> Result<()> {
        for (set, count) in SETS.into_iter().zip([generator.sample, generator.scored, generator.held_out]) {
            let are_scored_hidden = !self.of(CaseSet::Sample).is_empty() || scoring.task.manifest.cases.hidden;
            let is_hidden = set == CaseSet::HeldOut || set == CaseSet::Scored && are_scored_hidden;
            let variant = if is_hidden { Variant::Hidden } else { Variant::Public };
            let made = scoring.generate(generator, set, count, variant)?;
            self.sets[set as usize].extend(made);
        }
        Ok(())
    }
}

impl Scoring<'_> {
    /// The scored cases as one repeat of an audit has them: generated ones are made afresh, and all have other seeds.
    pub(super) fn audit_cases(&self, repeat: u32) -> Result<Arc<[Case]>> {
        let (all, variant) = (&self.task.cases, Variant::Audit(repeat));
        // The lock is held while they are made, so that branches do not all make the same ones.
        let mut known = all.of_audits.lock();
        if let Some(cases) = known.get(&repeat) {
            return Ok(cases.clone());
        }
        let from_files = all.of(CaseSet::Scored).iter().filter(|case| !case.is_generated);
        let mut cases = Vec::from_iter(from_files.map(|case| Case { variant, ..case.clone() }));
        if let Some(generator) = &self.task.manifest.cases.generator {
            // The same numbers as the scored cases have, since a generator may choose sizes by them.
            cases.extend(self.generate(generator, CaseSet::Scored, generator.scored, variant)?);
        }
        Ok(known.entry(repeat).or_insert(cases.into()).clone())
    }

    fn generate(&self, generator: &Generator, set: CaseSet, count: u16, variant: Variant) -> Result<Vec<Case>> {
        let Self { task, store, executor } = *self;
        in_parallel(&Vec::from_iter(1..=count), executor.jobs(), |number| {
            let name = format!("{set}-{number}");
            let line = format!("{} {set} {number} /out/answer", generator.run);
            let mut request = Request::new(task.scorer, command_line(&line))
                .mount("/out", Mount::Writable(store.empty_tree()?))
                .packages(&task.packages)
                .mount(DATA_PATH, task.data_mount())
                .seed(task.seed(Role::Generator, &name, variant));
            request.limits = task.scorer_limits;
            let named = |(input, answer): &(Blob, Option<Blob>)| {
                answer.iter().chain([input]).copied().map(Entry::file).collect()
            };
            let (input, answer) = cached(store, executor, &request, named, || {
                let made = executor.execute(&request)?;
                if let Some(failure) = failure_of(&made) {
                    let stderr = text::excerpt(&made.stderr, 2000);
                    return Err(Error::invalid(format!("the generator failed on case {name}: {failure}\n{stderr}")));
                }
                let answer = store.child(made.mounts[0], "answer")?.and_then(|entry| entry.as_blob());
                Ok((store.put_blob(&made.stdout)?, answer))
            })?;
            Ok(Case { variant, is_generated: true, ..Case::new(&name, &task.manifest.cases, input, answer) })
        })
    }
}

impl Task {
    /// Each role has a seed of its own. With the generator's, a solution could make the answer again.
    pub(super) fn seed(&self, role: Role, case_name: &str, variant: Variant) -> u64 {
        let role_name = match role {
            Role::Generator => "generator",
            Role::Solution => "solution",
            Role::Scorer => "scorer",
        };
        let (needs_secret, repeat) = match variant {
            Variant::Public => (false, None),
            Variant::Hidden => (role != Role::Solution, None),
            Variant::Audit(repeat) => (true, Some(format!("audit {repeat}"))),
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

    fn new(name: &str, rules: &CaseRules, input: Blob, answer: Option<Blob>) -> Self {
        let file_name = rules.input.replace('*', name).into();
        Self {
            name: name.into(),
            file_name,
            input,
            answer,
            is_generated: false,
            variant: Variant::Public,
            seed: Seed::USUAL,
        }
    }
}

fn visible_entries(store: &Store, dir: Option<TreeId>) -> Result<Vec<(Arc<str>, Entry)>> {
    let entries = dir.map(|dir| store.entries(dir)).transpose()?.unwrap_or_default();
    Ok(entries.into_iter().filter(|(name, _)| !name.starts_with('.')).collect())
}

fn name_in<'a>(file_name: &'a str, pattern: &str) -> Option<&'a str> {
    let (prefix, suffix) = pattern.split_once('*')?;
    file_name.strip_prefix(prefix)?.strip_suffix(suffix)
}

/// A text gets the form that programs expect, whatever editor saved it. Any other file stays as it is.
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

fn read_set(store: &Store, dir: TreeId, rules: &CaseRules, path: &str) -> Result<Vec<Case>> {
    let (mut inputs, mut answers) = (Vec::new(), BTreeMap::new());
    for (file_name, entry) in visible_entries(store, Some(dir))? {
        let invalid = |problem: &str| Error::invalid(format!("{path}/{file_name} {problem}"));
        let blob =
            entry.as_blob().ok_or_else(|| invalid("is not a plain file").with_hint("put a copy of each case there"))?;
        let blob = if rules.exact { blob } else { as_plain_text(store, blob, &format!("{path}/{file_name}"))? };
        // Where both patterns fit, as `*` and `*.ans` do, the longer one decides.
        match (name_in(&file_name, &rules.input), name_in(&file_name, &rules.answer)) {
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
    match answers.into_keys().next() {
        Some(name) => {
            let [answer, input] = [&rules.answer, &rules.input].map(|pattern| pattern.replace('*', &name));
            Err(Error::invalid(format!("{path}/{answer} has no {input} beside it")))
        }
        None => Ok(cases),
    }
}
