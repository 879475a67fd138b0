//! One step of scoring, for a user to run by hand with `forkflush exec --task`.
//!
//! The step's request is the same as scoring makes, so its result is the same too.

use super::case_run::{CaseRun, INPUT_PATH};
use super::cases::Case;
use super::error::SubmissionError;
use super::verdict::{Judgement, Verdict};
use super::{CaseSet, DATA_PATH, SHOWN_PATH, Seed, Step, Task, TaskRunner};
use crate::common::{Error, Result, text};
use crate::executor::{Data, Execution, Mount, Request};
use crate::runtimes::command_line;
use crate::store::{Blob, TreeId};

/// The order in which the sets are searched for a case that is named without its set.
const SETS: [CaseSet; 3] = [CaseSet::Scored, CaseSet::Sample, CaseSet::HeldOut];

/// The step, the case and the command that the user has asked for. Each may be left out.
pub(crate) struct StepChoice<'a> {
    pub step: Option<Step>,
    pub case: Option<&'a str>,
    /// The command to run. If this is empty, the step's own command is run.
    pub command: &'a [String],
    pub seed: Seed,
}

/// A step that is ready to run.
pub(crate) struct PreparedStep {
    /// This is `None` for an environment, which has no steps.
    pub step: Option<Step>,
    pub case: Option<String>,
    pub request: Request,
    /// Whether the command is the step's own, as scoring runs it.
    pub has_own_command: bool,
    /// The scorer's request, if the solution is to talk with the scorer of an interactive case.
    pub scorer: Option<Request>,
}

impl PreparedStep {
    /// Puts other bytes in the place of the case's input.
    pub fn replace_input(&mut self, input: Blob) {
        self.request.stdin = Data::Stored(input);
        for (path, mount) in &mut self.request.mounts {
            if path == INPUT_PATH {
                *mount = Mount::File(Data::Stored(input));
            }
        }
    }
}

impl TaskRunner<'_> {
    /// Runs the steps that come before the chosen step, and returns the chosen step's request.
    pub fn prepare_step(&self, workspace: TreeId, choice: &StepChoice<'_>) -> Result<PreparedStep> {
        let task = self.task;
        if task.has_environment() {
            return self.prepare_in_environment(workspace, choice);
        }
        let step = task.choose_step(choice);
        let Some(line) = task.command_of(step) else {
            return Err(
                Error::invalid(format!("{} has no {step} step", task.manifest.name)).with_hint("leave out --step")
            );
        };
        if step == Step::Run && choice.command.is_empty() && task.is_run_by_scorer_alone() {
            return Err(Error::invalid(format!("only the scorer of {} runs the solution", task.manifest.name))
                .with_hint("give a command after `--`, or use `forkflush score`"));
        }
        let has_cases = step == Step::Run && task.manifest.benchmark.is_none();
        if choice.case.is_some() && !has_cases {
            return Err(Error::invalid(format!("the {step} step of {} has no cases", task.manifest.name))
                .with_hint("leave out --case"));
        }

        let mut case_name = None;
        let mut scorer = None;
        let has_own_command = choice.command.is_empty() || is_spelling_of(choice.command, &line);
        let mut request = if let Some(benchmark) = &task.manifest.benchmark {
            self.benchmark_step(benchmark, workspace, step, choice.seed).map_err(not_reached)?
        } else if step == Step::Build {
            self.build_request(workspace, &line, choice.seed)?
        } else {
            let case = task.find_case(choice.case)?.with_seed(choice.seed);
            let built = self.build_with_seed(workspace, choice.seed).map_err(not_reached)?;
            if task.is_interactive() && (has_own_command || choice.case.is_some()) {
                scorer = Some(self.scorer_request(built, &case));
            }
            case_name = Some(case.name.clone());
            self.solution_request(built, &case)
        };
        if !has_own_command {
            request.args = choice.command.to_vec();
        }
        Ok(PreparedStep { step: Some(step), case: case_name, request, has_own_command, scorer })
    }

    /// Lets a solution talk with the scorer. Returns the solution's execution, and the verdict in words.
    pub fn talk_with_scorer(&self, solution: &Request, scorer: &Request) -> Result<(Execution, String)> {
        let CaseRun { solution_run, judgement, is_deadlocked, .. } = self.run_in_dialogue(solution, scorer)?;
        let verdict = match judgement {
            Some(Judgement::Verdict(Verdict { score: Some(score), feedback, .. })) => {
                format!("it scored {}. {feedback}", text::score(score))
            }
            Some(Judgement::Verdict(Verdict { feedback, .. })) => format!("it is invalid. {feedback}"),
            Some(Judgement::Fault(fault)) => fault.to_string(),
            None if is_deadlocked => "it is invalid, since it and the scorer each wait for the other".into(),
            None => "it is invalid, since it failed".into(),
        };
        Ok((solution_run, verdict.trim_end().into()))
    }

    /// Prepares a command that sees the task's files as an agent's first command does.
    fn prepare_in_environment(&self, workspace: TreeId, choice: &StepChoice<'_>) -> Result<PreparedStep> {
        let task = self.task;
        if choice.command.is_empty() || choice.case.is_some() || choice.step.is_some() {
            let name = &task.manifest.name;
            return Err(Error::invalid(format!("{name} is an environment, so it has no solution, steps or cases"))
                .with_hint(format!("give only a command, such as `-- ls {SHOWN_PATH}`")));
        }
        let shown = self.begin_episode(choice.seed.0)?.shown(self.store)?;
        let request = Request::new(workspace, choice.command)
            .packages(&task.packages)
            .mount(DATA_PATH, task.data_mount())
            .mount(SHOWN_PATH, Mount::ReadOnly(shown))
            .seed(choice.seed.0);
        Ok(PreparedStep { step: None, case: None, request, has_own_command: false, scorer: None })
    }
}

impl Task {
    /// Returns a step's command line, or `None` if the task has no such step.
    fn command_of(&self, step: Step) -> Option<String> {
        if let Some(benchmark) = &self.manifest.benchmark {
            return benchmark.command(step).map(String::from);
        }
        match step {
            Step::Build => self.manifest.solution.build.clone(),
            Step::Run => Some(self.manifest.solution.run.replace("{input}", INPUT_PATH)),
            Step::Test | Step::Setup => None,
        }
    }

    /// Picks the step that the user means. A step's own command, even with more arguments, chooses that step. Any other
    /// command runs in the last step, `Run`.
    fn choose_step(&self, choice: &StepChoice<'_>) -> Step {
        if let Some(step) = choice.step {
            return step;
        }
        if choice.case.is_some() {
            return Step::Run;
        }
        for length in (1..=choice.command.len()).rev() {
            for step in [Step::Run, Step::Build, Step::Test, Step::Setup] {
                if self.command_of(step).is_some_and(|line| is_spelling_of(&choice.command[..length], &line)) {
                    return step;
                }
            }
        }
        Step::Run
    }

    /// Finds a case by `NAME` or `SET/NAME`. The default is the first scored case.
    fn find_case(&self, name: Option<&str>) -> Result<&Case> {
        let mut known = Vec::new();
        for set in SETS {
            for case in self.cases.of(set) {
                let full_name = format!("{set}/{}", case.name);
                if name.is_none_or(|name| name == case.name || name == full_name) {
                    return Ok(case);
                }
                known.push(full_name);
            }
        }
        let name = text::one_line(name.unwrap_or_default(), 80);
        Err(Error::invalid(format!("{} has no case `{name}`", self.manifest.name))
            .with_hint(format!("its cases are {}", text::first_few(&known, 20))))
    }
}

/// Whether `arguments` are a way to type the command line `line`. If so, the line must be run as scoring runs it:
/// starting a shell takes time, so the clock would otherwise differ.
fn is_spelling_of(arguments: &[String], line: &str) -> bool {
    arguments == [line]
        || arguments == ["sh", "-c", line]
        || arguments == command_line(line)
        || shlex::split(line).is_some_and(|words| words == arguments)
}

/// Returns the error for a failure in the steps before the step that was asked for.
fn not_reached(error: SubmissionError) -> Error {
    match error {
        SubmissionError::Invalid(problem) => {
            Error::invalid(format!("scoring does not get that far, because {}", problem.trim_end()))
                .with_hint("mend that, or run a command on the files as they are, with --step build or without --task")
        }
        SubmissionError::Host(error) => error,
    }
}
