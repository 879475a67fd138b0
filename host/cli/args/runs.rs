//! The flags of the commands that make runs or look at them.

use std::path::PathBuf;

use clap::{Arg, Args};

use super::{CoordinatorArgs, Format};
use crate::analysis::SAMPLES_PER_RUN;
use crate::common::units::{Bytes, Fuel, split_quantity};
use crate::journal::ContextKind;
use crate::model::{Effort, PriceOverride, ReplyForm};
use crate::search::{DEFAULT_BUDGET, DEFAULT_POLICY};
use crate::task::MAX_REPEATS;

const MODEL_OPTIONS: &str = "Model options";

#[derive(Args)]
pub(in crate::cli) struct RunArgs {
    /// A bundled task's name or a task's folder; TASK:key=value sets a parameter
    pub task: String,
    #[command(flatten)]
    pub options: RunOptions,
}

#[derive(Args)]
pub(in crate::cli) struct RunOptions {
    /// The search policy, which says when and how widely to fork; `forkflush policies` lists the names
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_POLICY)]
    pub policy: String,
    /// What the agent keeps between turns
    #[arg(long, value_name = "KIND", default_value = "state", ignore_case = true)]
    pub context: ContextKind,
    /// The run's seed; the same seed and the same replies give the same run
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Start from a snapshot such as last:best; for `run`, `empty` starts with no solution [default: the task's
    /// starting solution]
    #[arg(long, value_name = "SNAPSHOT")]
    pub from: Option<String>,
    /// A new or empty folder for the best solution [default: forkflush-out/TASK-RUN]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// End the run as soon as its best score is at least as good as this
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    pub stop_at: Option<f64>,
    #[command(flatten)]
    pub watch: WatchArgs,
    #[command(flatten)]
    pub config: ConfigArgs,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub search: SearchArgs,
}

#[derive(Args)]
pub(in crate::cli) struct WatchArgs {
    /// A shell command to run at each new best and at the end; it gets the event as JSON on stdin
    #[arg(long, value_name = "COMMAND")]
    pub notify: Option<String>,
    /// Append a line to this file for every request, error and event
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}

// The file is read before the other flags are. A doc comment here would replace each command's own description.
#[derive(Args)]
pub(in crate::cli) struct ConfigArgs {
    /// A TOML file whose keys are the long options of `run`; flags override it [default: forkflush.toml, if there is
    /// one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Args)]
pub(in crate::cli) struct DoctorArgs {
    /// The task that is to be run [default: circle-packing, as an example]
    pub task: Option<String>,
    /// The search policy that is to be used, as for `run`
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_POLICY)]
    pub policy: String,
    /// What the agent keeps between turns, as for `run`
    #[arg(long, value_name = "KIND", default_value = "state", ignore_case = true)]
    pub context: ContextKind,
    #[command(flatten)]
    pub config: ConfigArgs,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub search: SearchArgs,
}

#[derive(Args)]
pub(in crate::cli) struct CompareArgs {
    /// Bundled tasks' names or tasks' folders
    #[arg(required = true, value_name = "TASK")]
    pub tasks: Vec<String>,
    /// A policy to compare; repeat the flag for each policy
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_POLICY)]
    pub policy: Vec<String>,
    /// A context to compare; repeat the flag for each context. Every context is run with every policy
    #[arg(long, value_name = "KIND", default_value = "state", ignore_case = true)]
    pub context: Vec<ContextKind>,
    /// How many runs each pair of a policy and a context gets on each task; the seeds count from 0
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pub seeds: u16,
    /// Start every run with no solution [default: the task's starting solution]
    #[arg(long, value_name = "START", value_parser = ["empty"], ignore_case = true)]
    pub from: Option<String>,
    /// How many runs to drive at once; runs with a budget in hours would slow each other
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub parallel: u16,
    /// Only say what is left to do, and the most that it can cost
    #[arg(long)]
    pub dry_run: bool,
    /// Also draw the spread between runs against their mean score, with a point for each task
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// Print the table as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub search: SearchArgs,
}

#[derive(Args)]
pub(in crate::cli) struct SearchArgs {
    /// The budget of one run: 200turns, 2Mtokens, 20usd or 8h; with several, the first to run out ends the run
    #[arg(long, value_name = "AMOUNT", default_value = DEFAULT_BUDGET)]
    pub budget: Vec<String>,
    /// Hold every prompt to this many tokens, with its instructions and tools, so that contexts compare at one size
    #[arg(long, value_name = "TOKENS", value_parser = parse_tokens)]
    pub prompt_cap: Option<u32>,
    /// The sandbox's limits for the agent's own commands: `default`, `strict` or a file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    pub sandbox: String,
    /// The most virtual time that one of the agent's commands can ask for [default: the task's, or 10min]
    #[arg(long, value_name = "TIME")]
    pub command_time: Option<Fuel>,
    /// How many times each new best is scored again, on fresh cases and with other seeds, before it counts [default:
    /// the task's]
    #[arg(long, value_name = "REPEATS|off", value_parser = parse_audit_repeats)]
    pub audit: Option<u32>,
    /// Have the model read the diff of each new best for cheating, before it counts. Each such call costs a turn
    #[arg(long)]
    pub audit_diffs: bool,
    /// Let an agent program do the work: claude, copilot or a profile's file. --model is then passed on to it
    #[arg(long, value_name = "NAME|FILE")]
    pub agent: Option<String>,
    /// Accept an agent program whose own file and shell tools stay on, and so act outside the sandbox
    #[arg(long, requires = "agent")]
    pub allow_host_tools: bool,
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub cluster: CoordinatorArgs,
}

#[derive(Args)]
pub(in crate::cli) struct ModelArgs {
    /// The model: PROVIDER/NAME, where PROVIDER is openai, openai-responses, anthropic, gemini, ollama or openrouter;
    /// or a bare name with --base-url [default: none; a run then uses the tuner, and `map` compares token sequences]
    #[arg(long, value_name = "NAME", help_heading = MODEL_OPTIONS)]
    pub model: Option<String>,
    /// Where the model is served, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL", help_heading = MODEL_OPTIONS)]
    pub base_url: Option<String>,
    /// How hard the model is to think [default: the provider's]
    #[arg(long, value_name = "LEVEL", ignore_case = true, help_heading = MODEL_OPTIONS)]
    pub reasoning_effort: Option<Effort>,
    /// The longest reply, reasoning included [default: up to 32000, and higher after a reply is cut off]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = MODEL_OPTIONS)]
    pub max_output_tokens: Option<u32>,
    /// The form in which the model is first asked to reply [default: tools for a named provider, or else json]
    #[arg(long, value_name = "FORM", ignore_case = true, help_heading = MODEL_OPTIONS)]
    pub reply_form: Option<ReplyForm>,
    /// The model's context window in tokens; prompts are kept within it [default: the listed one, or 128000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1000..), help_heading = MODEL_OPTIONS)]
    pub context_window: Option<u32>,
    // The help is not a doc comment, since rustdoc would take `[MODEL:]` for a link.
    #[arg(long, value_name = "RATES", help_heading = MODEL_OPTIONS)]
    #[arg(help = "Dollars for a million tokens: [MODEL:]input=3,output=15,cache_read=0.3,cache_write=3.75 \
                  [default: the listed prices]")]
    pub price: Vec<PriceOverride>,
    /// A newer list of prices, in the format of the genai-prices project
    #[arg(long, value_name = "FILE", help_heading = MODEL_OPTIONS)]
    pub price_list: Option<PathBuf>,
    /// The most requests in flight at once [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), help_heading = MODEL_OPTIONS)]
    pub max_requests: Option<u16>,
    /// How long to wait for one whole reply [default: 30min]
    #[arg(long, value_name = "TIME", help_heading = MODEL_OPTIONS)]
    pub request_timeout: Option<Fuel>,
    /// How long a reply that has begun may be silent [default: 10min]
    #[arg(long, value_name = "TIME", help_heading = MODEL_OPTIONS)]
    pub idle_timeout: Option<Fuel>,
}

#[derive(Args)]
#[command(mut_args(help_for_resume))]
pub(in crate::cli) struct ResumeArgs {
    /// A run's id, a unique prefix of it, or `last`
    pub run: String,
    /// A new total, such as 400turns, or an amount to add, such as +10usd; other measures stay as they are
    #[arg(long, value_name = "AMOUNT")]
    pub budget: Vec<String>,
    /// The agent's profile, if the run was started with a file
    #[arg(long, value_name = "NAME|FILE")]
    pub agent: Option<String>,
    /// Accept an agent program whose own file and shell tools stay on, as for `run`
    #[arg(long, requires = "agent")]
    pub allow_host_tools: bool,
    /// A new score to end the run at
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    pub stop_at: Option<f64>,
    #[command(flatten)]
    pub watch: WatchArgs,
    #[command(flatten)]
    pub config: ConfigArgs,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub cluster: CoordinatorArgs,
}

/// Rewrites the help of a model's option for `resume`, where an option that is left out stays as it was.
fn help_for_resume(option: Arg) -> Arg {
    let help = option.get_help().map(ToString::to_string).unwrap_or_default();
    match help.split_once(" [default:") {
        Some((meaning, _)) if option.get_help_heading() == Some(MODEL_OPTIONS) => {
            option.help(format!("{meaning} [default: as it was]"))
        }
        _ => option,
    }
}

#[derive(Args)]
pub(in crate::cli) struct HintArgs {
    /// A run's id, a unique prefix of it, or `last`
    pub run: String,
    /// The advice
    #[arg(required = true)]
    pub text: Vec<String>,
}

#[derive(Args)]
pub(in crate::cli) struct RunName {
    /// A run's id, a unique prefix of it, or `last`
    pub run: String,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub(in crate::cli) struct ShowArgs {
    /// A run's id, a unique prefix of it, or `last`
    pub run: String,
    /// Print the turns of this branch, such as 2.1
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Print this turn of the branch in full, with its prompt
    #[arg(long, value_name = "N", requires = "branch")]
    pub turn: Option<usize>,
    /// Print this question in full, with its prompt, answer and cost
    #[arg(long, value_name = "N", conflicts_with = "branch")]
    pub question: Option<usize>,
    /// List every branch and question, however many there are
    #[arg(long, conflicts_with_all = ["branch", "question"])]
    pub all: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub(in crate::cli) struct ViewArgs {
    /// The run to open [default: the list of runs]
    pub run: Option<String>,
    /// The port to listen on, on loopback only [default: 7474, or any that is free]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
}

#[derive(Args)]
pub(in crate::cli) struct ReportArgs {
    /// Runs' ids, unique prefixes of them, or `last`
    #[arg(required = true, value_name = "RUN")]
    pub runs: Vec<String>,
    /// The file to write; only an earlier report is replaced
    #[arg(long, value_name = "FILE.html")]
    pub out: PathBuf,
    /// Leave out turns' texts and files once the report has this size, counted before compression
    #[arg(long, value_name = "SIZE", default_value = "50MiB")]
    pub max_size: Bytes,
}

#[derive(Args)]
pub(in crate::cli) struct MapArgs {
    /// Runs of one task: ids, unique prefixes of them, or `last`
    #[arg(required = true, value_name = "RUN")]
    pub runs: Vec<String>,
    /// How many submissions to take from each run
    #[arg(long, value_name = "N", default_value_t = SAMPLES_PER_RUN, value_parser = clap::value_parser!(u16).range(2..=1000))]
    pub samples: u16,
    /// How many triplets of submissions to judge for likeness [default: for each point, 50 with a model and 100
    /// without]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(10..=1_000_000))]
    pub triplets: Option<u32>,
    /// The most that this command spends on a model: 2000turns, 2Mtokens or 5usd
    #[arg(long, value_name = "AMOUNT", default_value = "3Mtokens")]
    pub budget: Vec<String>,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub model: ModelArgs,
}

fn parse_audit_repeats(typed: &str) -> Result<u32, String> {
    match typed.trim().to_lowercase().as_str() {
        "off" | "false" | "none" => Ok(0),
        number => match number.parse() {
            Ok(repeats) if repeats <= MAX_REPEATS => Ok(repeats),
            _ => Err(format!("give `off`, or a number of repeats up to {MAX_REPEATS}")),
        },
    }
}

/// Parses a count of tokens. It is written like a budget in tokens, but the word `tokens` may be left out.
fn parse_tokens(text: &str) -> Result<u32, &'static str> {
    const EXPECTED: &str = "write a whole number of tokens above 0, such as 1800 or 4k";
    let (number, unit) = split_quantity(text).ok_or(EXPECTED)?;
    let tokens = match unit.strip_suffix("tokens").unwrap_or(&unit) {
        "" => number,
        "k" => (number * 1e3).round(),
        "m" => (number * 1e6).round(),
        _ => return Err(EXPECTED),
    };
    if tokens.fract() == 0.0 && (1.0..=u32::MAX.into()).contains(&tokens) { Ok(tokens as u32) } else { Err(EXPECTED) }
}
