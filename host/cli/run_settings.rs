//! Turns the flags and the environment into the library's `RunBuilder` and its settings.

use std::sync::Arc;
use std::time::Duration;

use super::args::{CoordinatorArgs, ModelArgs, SearchArgs};
use super::session::{self, Session};
use super::{cluster, terminal};
use crate::common::units::Fuel;
use crate::common::{Context, Result};
use crate::model::{ModelOptions, PriceList};
use crate::outside::Host;
use crate::run::{AgentProgram, RunBuilder, RunEvent, Settings};
use crate::search;
use crate::store::Store;

/// A variable whose name contains one of these words is taken to hold a secret.
const SECRET_NAMES: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "HEADERS"];
/// A shorter value is taken for a setting, such as `1`, and not for a secret.
const SHORTEST_SECRET: usize = 8;

/// Returns a builder with these settings, which reads keys from the environment and prints its warnings.
pub(super) fn builder<'a>(
    session: &Session,
    store: &Store,
    settings: Settings,
    cluster: Option<&CoordinatorArgs>,
) -> Result<RunBuilder<'a>> {
    raise_limit_on_open_files();
    let executor = session.executor(store)?;
    let cluster = match cluster {
        Some(args) => cluster::open(args, store, &executor)?,
        None => None,
    };
    let mut builder = RunBuilder::new(store, &executor).keys(variable).on_event(print_warning);
    builder.settings = Settings { cluster, host: Some(Arc::new(host)), secret: session::given_secret(), ..settings };
    Ok(builder)
}

pub(super) fn print_warning(event: &RunEvent) {
    if let RunEvent::Warning { message } = event {
        terminal::warn(message);
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub(super) fn of_search(args: &SearchArgs) -> Result<Settings> {
    Ok(Settings {
        budget: search::parse_budget(&args.budget)?,
        sandbox: Some(args.sandbox.clone()),
        command_time: args.command_time,
        prompt_cap: args.prompt_cap.map(Into::into),
        audit: args.audit,
        audits_diffs: args.audit_diffs,
        agent: agent_program(args.agent.as_deref(), args.allow_host_tools),
        ..of_model(&args.model)?
    })
}

pub(super) fn agent_program(profile: Option<&str>, allows_host_tools: bool) -> Option<AgentProgram> {
    profile.map(|profile| AgentProgram { profile: profile.into(), allows_host_tools })
}

pub(super) fn of_model(args: &ModelArgs) -> Result<Settings> {
    let duration = |time: Fuel| Duration::from_secs_f64(time.seconds());
    let models = ModelOptions {
        name: args.model.clone(),
        is_object: false,
        base_url: args.base_url.clone(),
        max_output_tokens: args.max_output_tokens.map(Into::into),
        reasoning_effort: args.reasoning_effort,
        reply_form: args.reply_form,
        context_window: args.context_window.map(Into::into),
        request_timeout: args.request_timeout.map(duration),
        idle_timeout: args.idle_timeout.map(duration),
        prices: args.price.clone(),
        price_list: args.price_list.as_deref().map(PriceList::load).transpose()?.unwrap_or_default(),
    };
    Ok(Settings { models, max_requests: args.max_requests.map(Into::into), ..Settings::default() })
}

/// Raises the soft limit on open files. Each request in flight needs a descriptor, and the usual limit is 256 or 1,024.
pub(super) fn raise_limit_on_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // macOS refuses more than this, and it is enough for the widest round.
        const WANTED: u64 = 10_240;
        let limit = getrlimit(Resource::Nofile);
        let wanted = Some(limit.maximum.map_or(WANTED, |most| most.min(WANTED)));
        if limit.current.is_some() && limit.current < wanted {
            // If this fails, fewer requests are made at once.
            let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, ..limit });
        }
    }
}

/// What an agent program needs of this machine.
fn host() -> Result<Host> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let secrets = variables
        .filter(|(name, value)| {
            value.len() >= SHORTEST_SECRET && SECRET_NAMES.iter().any(|word| name.to_uppercase().contains(word))
        })
        .map(|(_, value)| value);
    let own_program = super::launchers::own_program();
    let empty_dir =
        std::path::absolute(session::cache_dir()?.join("agents")).or_failed(|| "cannot find the cache folder")?;
    Ok(Host { own_program, empty_dir, secrets: secrets.collect() })
}
