//! Runs a task's generator, which makes cases from seeds: when the task is loaded, and afresh for an audit.

use std::sync::Arc;

use super::cache::cached;
use super::cases::{Case, CaseSet, Cases, Role, SeedKind};
use super::manifest::Generator;
use super::runner::failure_of;
use super::{DATA_PATH, TaskRunner};
use crate::common::{Error, Result, in_parallel, text};
use crate::executor::{Mount, Request};
use crate::runtimes::command_line;
use crate::store::{Blob, Entry};

impl TaskRunner<'_> {
    /// Adds the generator's cases to each set. A set that the agent may not read gets seeds that depend on the secret.
    pub(super) fn add_generated_cases(&self, generator: &Generator, cases: &mut Cases) -> Result<()> {
        let samples = self.generate_cases(generator, CaseSet::Sample, generator.sample, SeedKind::Public)?;
        cases.add(CaseSet::Sample, samples);

        let are_scored_hidden = !cases.of(CaseSet::Sample).is_empty() || self.task.manifest.cases.hidden;
        let seed_kind = if are_scored_hidden { SeedKind::Hidden } else { SeedKind::Public };
        let scored = self.generate_cases(generator, CaseSet::Scored, generator.scored, seed_kind)?;
        cases.add(CaseSet::Scored, scored);

        let held_out = self.generate_cases(generator, CaseSet::HeldOut, generator.held_out, SeedKind::Hidden)?;
        cases.add(CaseSet::HeldOut, held_out);
        Ok(())
    }

    /// Returns the scored cases for one repeat of an audit. Generated cases are made afresh, and all have other seeds.
    pub(super) fn audit_cases(&self, repeat: u32) -> Result<Arc<[Case]>> {
        // The lock is held while the cases are made, so that branches do not all make the same cases.
        let mut by_repeat = self.task.cases.of_audits.lock();
        if let Some(cases) = by_repeat.get(&repeat) {
            return Ok(cases.clone());
        }
        let seed_kind = SeedKind::Audit(repeat);
        let from_files = self.task.cases.of(CaseSet::Scored).iter().filter(|case| !case.is_generated);
        let mut cases = Vec::from_iter(from_files.map(|case| case.with_seed_kind(seed_kind)));
        if let Some(generator) = &self.task.manifest.cases.generator {
            // Fresh cases are numbered as the scored cases are, since a generator may choose sizes by the number.
            cases.extend(self.generate_cases(generator, CaseSet::Scored, generator.scored, seed_kind)?);
        }
        Ok(by_repeat.entry(repeat).or_insert(cases.into()).clone())
    }

    fn generate_cases(&self, generator: &Generator, set: CaseSet, count: u16, kind: SeedKind) -> Result<Vec<Case>> {
        let numbers = Vec::from_iter(1..=count);
        in_parallel(&numbers, self.executor.jobs(), |number| self.generate_case(generator, set, *number, kind))
    }

    /// Makes one case. The generator prints the input, and may write an answer to the file that it is given.
    fn generate_case(&self, generator: &Generator, set: CaseSet, number: u16, kind: SeedKind) -> Result<Case> {
        let Self { task, store, executor } = *self;
        let name = format!("{set}-{number}");
        let line = format!("{} {set} {number} /out/answer", generator.run);
        let mut request = Request::new(task.scorer, command_line(&line))
            .mount("/out", Mount::Writable(store.empty_tree()?))
            .packages(&task.packages)
            .mount(DATA_PATH, task.data_mount())
            .seed(task.seed(Role::Generator, &name, kind));
        request.limits = task.scorer_limits;

        let objects_of =
            |(input, answer): &(Blob, Option<Blob>)| answer.iter().chain([input]).copied().map(Entry::file).collect();
        let (input, answer) = cached(store, executor, &request, objects_of, || {
            let execution = executor.execute(&request)?;
            if let Some(failure) = failure_of(&execution) {
                let stderr = text::excerpt(&execution.stderr, 2000);
                return Err(Error::invalid(format!("the generator failed on case {name}: {failure}\n{stderr}")));
            }
            let answer = store.child(execution.mounts[0], "answer")?.and_then(|entry| entry.as_blob());
            Ok((store.put_blob(&execution.stdout)?, answer))
        })?;

        let mut case = Case::new(&name, &task.manifest.cases, input, answer);
        case.seed_kind = kind;
        case.is_generated = true;
        Ok(case)
    }
}
