//! Which objects of the store a run's events name.
//!
//! Garbage collection keeps only those objects. So no pattern here skips fields with `..`: a new field must not compile
//! until it has been considered.

use super::{
    Answer, Decision, Event, Files, NewBranch, Plan, Question, RecordedStep, StepOutcome, StoredInterpreter,
    Submission, Turn,
};
use crate::common::{Context, Result};
use crate::model::Role;
use crate::store::{Blob, Entry, Store, TreeId};
use crate::task::Episode;

/// An object of the store, with the words that tell the user what it is.
pub(crate) type Reference = (&'static str, Entry);

/// The role and the text of each message of a journalled prompt.
pub(crate) fn messages_of(store: &Store, prompt: Blob) -> Result<Vec<(Role, Blob)>> {
    serde_json::from_slice(&store.read_blob(prompt)?).or_failed(|| "cannot read a stored prompt")
}

impl Event {
    /// The objects that the event names. Fails only if a prompt's list of messages cannot be read.
    pub fn referenced_objects(&self, store: &Store) -> Result<Vec<Reference>> {
        Ok(match self {
            Self::Started { plan } => plan.referenced_objects(),
            Self::Reserved { branch: _, amount: _, prompt: Some(prompt) } => prompt_references(store, *prompt)?,
            Self::Reserved { branch: _, amount: _, prompt: None } => Vec::new(),
            Self::Decided { shown: _, decisions } => decisions.iter().flat_map(Decision::referenced_objects).collect(),
            Self::Asking { asker: _, amount: _, prompt } => prompt_references(store, *prompt)?,
            Self::Answered { asker: _, answer, usage: _, reported_cost: _ } => match answer {
                Answer::Files(files) => vec![("a workspace", Entry::Dir(*files))],
                Answer::Text(_) | Answer::Unaffordable | Answer::Basins(_) => Vec::new(),
            },
            Self::Replied { branch: _, text, ending: _, usage: _, reported_cost: _, rules: _, capped: _ } => {
                vec![("a reply", Entry::file(*text))]
            }
            Self::Summarised { branch: _, summary, turns: _, ending: _, usage: _, reported_cost: _ } => {
                vec![("a summary", Entry::file(*summary))]
            }
            Self::Stepped { branch: _, step: RecordedStep { command: _, outcome } } => match outcome {
                StepOutcome::Moved(episode) => episode_references(episode).into(),
                StepOutcome::Refused(_) => Vec::new(),
            },
            Self::Acted { branch: _, turn } => turn.referenced_objects(),
            Self::Resumed
            | Self::Extended { budget: _, is_leaders_alone: _, out: _ }
            | Self::TargetChanged { stop_at: _, out: _ }
            | Self::ModelsChanged { models: _, outside: _ }
            | Self::Adapted { model: _, max_output_tokens: _, reply_form: _, notice: _ }
            | Self::SetAside { branch: _, kind: _, cause: _, hint: _ }
            | Self::VersionsChanged { versions: _ }
            | Self::Executed { places: _ }
            | Self::Hinted { text: _ }
            | Self::AskFailed { asker: _, may_be_billed: _, cause: _, retry_in: _ }
            | Self::CallFailed { branch: _, may_be_billed: _, cause: _, retry_in: _, most_prompt_bytes: _ }
            | Self::Reported { branch: _, bill: _, conversation: _ }
            | Self::Stopped { reason: _ }
            | Self::Finished => Vec::new(),
        })
    }
}

fn prompt_references(store: &Store, prompt: Blob) -> Result<Vec<Reference>> {
    let messages = messages_of(store, prompt)?.into_iter().map(|(_, text)| text);
    Ok([prompt].into_iter().chain(messages).map(|blob| ("a prompt", Entry::file(blob))).collect())
}

impl Decision {
    fn referenced_objects(&self) -> Vec<Reference> {
        let trees = match self {
            Self::Start(NewBranch {
                files,
                parent: _,
                second_parent: _,
                brief: _,
                model: _,
                share: _,
                round: _,
                cause: _,
                group: _,
                labels: _,
            }) => match files {
                Files::Only(tree) => vec![*tree],
                Files::Parent | Files::Workspace { of: _, keeps_context: _ } => Vec::new(),
            },
            Self::Ask { question, share: _ } => match question {
                Question::Model { shown_files, instructions: _, text: _ } => Vec::from_iter(*shown_files),
                Question::Basins(programs) => programs.clone(),
                Question::NeededFiles(_) => Vec::new(),
            },
            Self::Extend { branch: _, share: _, leads: _ } | Self::Stop(_) => Vec::new(),
        };
        trees.into_iter().map(|tree| ("a workspace", Entry::Dir(tree))).collect()
    }
}

impl Plan {
    fn referenced_objects(&self) -> Vec<Reference> {
        let mut references = vec![("the task", Entry::Dir(self.task.folder))];
        references.extend(self.origin.iter().map(|origin| ("the project", Entry::Dir(origin.files))));
        references.extend(self.descent.iter().map(|descent| ("the first start", Entry::Dir(descent.first_start))));
        [references, self.start.referenced_objects("the starting solution")].concat()
    }
}

impl Turn {
    fn referenced_objects(&self) -> Vec<Reference> {
        let Self {
            workspace,
            scratch,
            tmp,
            times,
            interpreter,
            state_record,
            observation,
            submissions,
            unfinished_actions,
            rejection: _,
            waste: _,
            digest: _,
            failed_tool: _,
            flushes: _,
            turns_left: _,
        } = self;
        let mut references =
            Vec::from_iter(submissions.iter().flat_map(|submission| submission.referenced_objects("a submission")));
        references.push(("a workspace", Entry::Dir(*workspace)));
        references.extend(scratch.map(|scratch| ("/scratch", Entry::Dir(scratch))));
        references.extend(tmp.map(|tmp| ("/tmp", Entry::Dir(tmp))));
        references.extend(times.map(times_reference));
        if let Some(StoredInterpreter { memory, variables }) = interpreter {
            references
                .extend([("an interpreter", Entry::Dir(*memory)), ("a list of variables", Entry::file(*variables))]);
        }
        references
            .extend([("a state record", Entry::file(*state_record)), ("an observation", Entry::file(*observation))]);
        references.extend(
            unfinished_actions.map(|unfinished_actions| ("actions that did not run", Entry::file(unfinished_actions))),
        );
        references
    }
}

impl Submission {
    fn referenced_objects(&self, what: &'static str) -> Vec<Reference> {
        let Self {
            snapshot,
            workspace,
            times,
            episode,
            score: _,
            held_out_score: _,
            metrics: _,
            thrown_out: _,
            note: _,
            scorer_fault: _,
            by_case: _,
            case_scores: _,
        } = self;
        let of_episode = episode.iter().flat_map(episode_references);
        let files = [snapshot].into_iter().chain(workspace).map(|tree| (what, Entry::Dir(*tree)));
        files.chain(of_episode).chain(times.map(times_reference)).collect()
    }
}

fn episode_references(episode: &Episode) -> [Reference; 2] {
    let Episode { state, observation, seed: _, steps: _, score: _, metrics: _, turns_left: _, is_done: _, flushes: _ } =
        episode;
    [("the environment's state", Entry::Dir(*state)), ("an observation", Entry::file(*observation))]
}

fn times_reference(times: TreeId) -> Reference {
    ("the times of files", Entry::Dir(times))
}
