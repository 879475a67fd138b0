//! [`RunBuilder`] and its setters: the library's way to configure a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Output, RunEvent, Settings, Start};
use crate::common::Cancel;
use crate::common::units::Fuel;
use crate::executor::Executor;
use crate::journal::{ContextKind, Limit, Measure};
use crate::model::{Effort, Money, PriceOverride, ReplyForm, VariableLookup};
use crate::store::{Skipped, Store, TreeId};

/// A limit on what a run spends, in one measure. If a run has several limits, the first to run out ends the run.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Budget {
    /// A number of turns, summed over all branches. A turn is one reply of the model and the actions in that reply.
    Turns(u64),
    /// A number of tokens, counting both input and output.
    Tokens(u64),
    /// An amount of US dollars. The model must have a listed price, or one from [`RunBuilder::price`].
    Usd(f64),
    /// An amount of real time. Time between a stop and a resume does not count.
    Time(Duration),
}

/// Configures a run, which is a search for a task's best solution, and then starts or resumes the run.
///
/// Call the setters that you need, and then [`start`](Self::start) or [`resume`](Self::resume). The commands
/// `forkflush run` and `forkflush resume` use this builder too.
///
/// ```no_run
/// use forkflush::{Budget, Executor, ExecutorOptions, RunBuilder, RunEvent, Store};
///
/// let store = Store::open(".forkflush")?;
/// let executor = Executor::new(&store, ExecutorOptions::new("cache"))?;
/// let run = RunBuilder::new(&store, &executor)
///     .model("my-model")
///     .base_url("http://localhost:8080/v1")
///     .budget(Budget::Turns(100))
///     .on_event(|event| {
///         if let RunEvent::NewBest { run, .. } = event {
///             dbg!(run.score);
///         }
///     })
///     .start("circle-packing")?;
/// store.export(run.snapshot.expect("the start is valid"), "best")?;
/// # Ok::<(), forkflush::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct RunBuilder<'a> {
    pub(crate) store: Store,
    pub(crate) executor: Executor,
    pub(crate) settings: Settings,
    pub(super) cancel: Cancel,
    pub(super) variables: VariableLookup,
    listener: Arc<dyn Fn(&RunEvent) + Send + Sync + 'a>,
}

impl Budget {
    /// Returns `limit` with this budget's measure set.
    fn added_to(self, limit: Limit) -> Limit {
        match self {
            Self::Turns(turns) => limit.at_most(Measure::Turns, turns),
            Self::Tokens(tokens) => limit.at_most(Measure::Tokens, tokens),
            Self::Usd(dollars) => limit.at_most(Measure::Nanodollars, Money::from_dollars(dollars).0),
            Self::Time(time) => {
                limit.at_most(Measure::Milliseconds, (time.as_secs_f64().min(Fuel::MAX.seconds()) * 1000.0) as u64)
            }
        }
    }
}

impl<'a> RunBuilder<'a> {
    /// Creates a builder whose runs are kept in `store`. `executor` must have been created for the same store.
    ///
    /// Without further settings, a run has 200 turns, and its agent is the tuner: a local search that adjusts the
    /// solution's constants and calls no model.
    pub fn new(store: &Store, executor: &Executor) -> Self {
        Self {
            store: store.clone(),
            executor: executor.clone(),
            settings: Settings::default(),
            cancel: executor.cancel().clone(),
            variables: Arc::new(|_| None),
            listener: Arc::new(|_| {}),
        }
    }

    /// Sets the model that acts as the agent.
    ///
    /// `name` is `PROVIDER/NAME`, such as `anthropic/claude-sonnet-5-5`. Together with [`base_url`](Self::base_url), it
    /// can be any name that your server knows.
    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.settings.models.name = Some(name.into());
        self
    }

    /// Sets the address of the model's server, such as `http://localhost:8080/v1`.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.settings.models.base_url = Some(url.into());
        self
    }

    /// Sets the function that looks up API keys. It gets a variable's name, such as `ANTHROPIC_API_KEY`.
    ///
    /// The library reads no key from the environment by itself. To allow that, pass `|name| std::env::var(name).ok()`.
    pub fn keys(mut self, look_up: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.variables = Arc::new(look_up);
        self
    }

    /// Sets how much the model reasons before it replies. The default is the provider's.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.settings.models.reasoning_effort = Some(effort);
        self
    }

    /// Sets the most tokens that one reply may have, reasoning included.
    ///
    /// By default, the run chooses a cap, and raises the cap after a reply is cut off.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.settings.models.max_output_tokens = Some(tokens.into());
        self
    }

    /// Sets the form in which the model is first asked to reply.
    ///
    /// The default is tool calls for a named provider, and JSON otherwise.
    pub fn reply_form(mut self, form: ReplyForm) -> Self {
        self.settings.models.reply_form = Some(form);
        self
    }

    /// Sets the model's prices, in dollars for a million input tokens and for a million output tokens. They replace the
    /// listed prices.
    pub fn price(mut self, input: f64, output: f64) -> Self {
        self.settings.models.prices.push(PriceOverride::new(None, input, output, None, None));
        self
    }

    /// Limits what the run spends in one measure. Call this once for each measure that you want to limit.
    ///
    /// For a resumed run, the amount is that measure's new total, and not an amount to add.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.settings.budget = budget.added_to(self.settings.budget);
        self
    }

    /// Ends the run as soon as its best score is at least as good as `score`.
    pub fn stop_at(mut self, score: f64) -> Self {
        self.settings.stop_at = Some(score);
        self
    }

    /// Sets the search policy, which decides when and how widely to fork. Give a bundled policy's name or the path of a
    /// policy file.
    ///
    /// The default is Fork-and-Flush. A resumed run ignores this setting.
    pub fn policy(mut self, name_or_path: impl Into<String>) -> Self {
        self.settings.policy = Some(name_or_path.into());
        self
    }

    /// Sets what the agent keeps between turns.
    ///
    /// The default is a state record. A resumed run keeps the context that it started with.
    pub fn context(mut self, context: ContextKind) -> Self {
        self.settings.context = Some(context);
        self
    }

    /// Limits the prompt of every turn and of every summary to this many tokens, whatever the kind of context.
    ///
    /// A resumed run ignores this setting.
    pub fn prompt_cap(mut self, tokens: u32) -> Self {
        self.settings.prompt_cap = Some(tokens.into());
        self
    }

    /// Sets the most virtual time that one of the agent's commands can ask for.
    ///
    /// The default is the task's `agent.command_time`, or else 10 minutes. A resumed run ignores this setting.
    pub fn command_time(mut self, time: Duration) -> Self {
        let fuel = time.as_secs_f64() * Fuel::PER_SECOND as f64;
        self.settings.command_time = Some(Fuel(fuel.round() as u64).min(Fuel::MAX));
        self
    }

    /// Sets how many times a submission is scored again, on fresh cases and with other seeds, before it may become its
    /// branch's best. With 0, there is no audit.
    ///
    /// The default is the task's. A resumed run ignores this setting.
    pub fn audit(mut self, repeats: u32) -> Self {
        self.settings.audit = Some(repeats);
        self
    }

    /// Has the model check a submission's diff for cheating, before the submission may become its branch's best.
    ///
    /// Each such call costs a turn. A resumed run ignores this setting.
    pub fn audit_diffs(mut self) -> Self {
        self.settings.audits_diffs = true;
        self
    }

    /// Sets the secret from which the task's hidden cases are generated, in place of the store's secret.
    ///
    /// The same text gives the same cases in any store, and `"none"` gives the cases that anyone can generate. A
    /// resumed run ignores this setting.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.settings.secret = Some(secret.into());
        self
    }

    /// Sets the seed of the run's random choices. The same seed and the same replies give the same run.
    ///
    /// The default is 0. A resumed run ignores this setting.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Starts from the files of `snapshot`, in place of the task's starting solution.
    ///
    /// A resumed run ignores this setting.
    pub fn start_from(mut self, snapshot: TreeId) -> Self {
        self.settings.start = Start::Snapshot(snapshot);
        self
    }

    /// Starts with no solution, so that the task's starting solution cannot steer the search.
    ///
    /// The workspace then has only the task's frozen files, and the text around its `evolve_blocks`. The run needs a
    /// [`model`](Self::model). A resumed run ignores this setting.
    pub fn start_empty(mut self) -> Self {
        self.settings.start = Start::Empty;
        self
    }

    /// Writes the best solution to `folder` when the run has finished. The folder must be new or empty.
    ///
    /// By default, no folder is written. A resumed run ignores this setting.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.output = Output::To(folder.into());
        self
    }

    /// Lets another thread stop the run by cancelling `cancel`. The stopped run can be resumed.
    ///
    /// The default is the executor's [`Cancel`].
    pub fn cancel(mut self, cancel: Cancel) -> Self {
        self.cancel = cancel;
        self
    }

    /// Sets the function that is called with each [`RunEvent`], in order.
    ///
    /// The listener is called on the run's own threads, and the run waits for it, so it should be quick.
    pub fn on_event(mut self, listener: impl Fn(&RunEvent) + Send + Sync + 'a) -> Self {
        self.listener = Arc::new(listener);
        self
    }

    /// Passes an event to the listener.
    pub(super) fn report(&self, event: &RunEvent) {
        (self.listener)(event);
    }

    pub(super) fn warn(&self, message: impl Into<String>) {
        self.report(&RunEvent::Warning { message: message.into() });
    }

    pub(super) fn warn_of_skipped(&self, skipped: &[Skipped]) {
        skipped.iter().for_each(|skipped| self.warn(skipped.to_string()));
    }
}
