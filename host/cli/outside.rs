//! `--agent`: from the user's options to a driver.

use std::path::Path;

use super::args::SearchArgs;
use super::{session, terminal};
use crate::common::{Context, Error, Result};
use crate::journal::{ContextKind, OutsideSpec, Plan, Policy};
use crate::outside::{Host, Profile};

const SECRET_NAMES: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "HEADERS"];
/// Anything shorter is a setting, such as `1`.
const SHORTEST_SECRET: usize = 8;

pub(super) fn spec(name: &str, args: &SearchArgs, policy: &Policy, context: ContextKind) -> Result<OutsideSpec> {
    let options = &args.model;
    let unfit = [
        (options.base_url.is_some(), "--base-url", "set the program's own variable, such as ANTHROPIC_BASE_URL"),
        (options.max_output_tokens.is_some(), "--max-output-tokens", "use the program's own setting"),
        (context != ContextKind::State, "--context", "the program keeps its own conversation"),
    ];
    if let Some((_, flag, hint)) = unfit.into_iter().find(|(is_given, ..)| *is_given) {
        return Err(Error::invalid(format!("{flag} does not go with --agent")).with_hint(hint));
    }
    let profile = Profile::load(name)?;
    profile
        .check_options(policy, options.model.is_some(), options.reasoning_effort.is_some())
        .map_err(|it| it.about(name))?;
    Ok(OutsideSpec {
        name: name.into(),
        model: options.model.clone(),
        effort: options.reasoning_effort.clone(),
        prices: options.price.last().map(|price| price.prices.clone()),
        reports_tokens: profile.usage.has_tokens(),
        reports_usd: profile.usage.has_usd(),
        largest_call: options.context_window.map(Into::into).or(profile.usage.largest_call),
        timeout_seconds: options.request_timeout.seconds(),
        has_host_tools: allowed(name, &profile, args.allow_host_tools)?,
    })
}

/// Returns whether the program keeps tools of its own.
fn allowed(name: &str, profile: &Profile, allows_host_tools: bool) -> Result<bool> {
    if profile.own_tools_off || allows_host_tools {
        return Ok(!profile.own_tools_off);
    }
    Err(Error::invalid(format!(
        "{name} does not state `own_tools_off = true`, so what the agent writes could run on this machine, outside the sandbox"
    ))
    .with_hint("switch the program's file and shell tools off in the profile, or accept that with --allow-host-tools"))
}

/// A profile is a command for the host, so only the user can name one that is not bundled.
pub(super) fn for_resuming(spec: &OutsideSpec, given: Option<&str>, allows_host_tools: bool) -> Result<OutsideSpec> {
    let name = given.or(Some(spec.name.as_str()).filter(|name| Profile::is_bundled(name))).ok_or_else(|| {
        Error::invalid("the run's agent is started by a profile file, which must be named again")
            .with_hint(format!("add{}", flags_for_resuming(spec)))
    })?;
    let has_host_tools = allowed(name, &Profile::load(name)?, allows_host_tools)?;
    Ok(OutsideSpec { name: name.into(), has_host_tools, ..spec.clone() })
}

pub(super) fn flags_for_resuming(spec: &OutsideSpec) -> String {
    let allowance = if spec.has_host_tools { " --allow-host-tools" } else { "" };
    if Profile::is_bundled(&spec.name) {
        String::new()
    } else {
        format!(" --agent {}{allowance}", terminal::quoted(&spec.name))
    }
}

pub(super) fn state_overshoot(plan: &Plan) -> Result<()> {
    let profile = plan.outside.as_ref().map(|spec| Profile::load(&spec.name)).transpose()?;
    profile.and_then(|profile| profile.overshoot(plan)).inspect(|line| terminal::note(line));
    Ok(())
}

pub(super) fn host() -> Result<Host> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let secrets = variables
        .filter(|(name, value)| {
            value.len() >= SHORTEST_SECRET && SECRET_NAMES.iter().any(|it| name.to_uppercase().contains(it))
        })
        .map(|(_, value)| value);
    // This outlasts an upgrade that replaces the program's file.
    let running = Path::new("/proc").join(std::process::id().to_string()).join("exe");
    let own_program = std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or(running);
    let empty_dir =
        std::path::absolute(session::cache_dir()?.join("agents")).or_failed(|| "cannot find the cache folder")?;
    Ok(Host { own_program, empty_dir, secrets: secrets.collect() })
}
