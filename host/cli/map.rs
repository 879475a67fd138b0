//! `map`: places runs' submissions by how alike they are, and prints the basins and the jumps between them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::args::MapArgs;
use super::session::{self, Session};
use super::{run_settings, terminal};
use crate::analysis::{self, Judge, Map, RunHistory, Sample};
use crate::common::{Error, Result, text};
use crate::model::{Client, ModelSpec, Money, VariableLookup};
use crate::run::{DEFAULT_MAX_REQUESTS, request_slots};
use crate::search;
use crate::store::Store;
use crate::task::Goal;

const LISTED_JUMPS: usize = 5;

pub(super) fn map(session: &Session, args: &MapArgs) -> Result<()> {
    let store = session.existing_store()?;
    let runs = session::find_runs(&store, &args.runs)?;
    let mut sample = Sample::default();
    let mut goals = Vec::new();
    for id in &runs {
        let history = RunHistory::read(&store, id)?;
        sample.add(&store, &history, args.samples.into())?;
        goals.push((history.state.plan.task_name, history.state.plan.goal));
    }
    if let Some((other, _)) = goals.iter().find(|goal| **goal != goals[0]) {
        return Err(Error::invalid(format!(
            "a map is of one task, and these runs are of {} and of {other}",
            goals[0].0
        )));
    }
    let spec = run_settings::of_model(&args.model)?.models.specs(&[])?.pop();
    let triplets =
        args.triplets.map_or(analysis::default_triplets(sample.len(), spec.is_some()), |count| count as usize);
    let (map, spending) = match &spec {
        Some(spec) => with_model(session, &store, args, spec, sample, triplets)?,
        None => (Map::draw(&store, sample, None, triplets, session.jobs())?, Value::Null),
    };
    if spec.is_some() {
        map.keep(&store, &runs)?;
    }
    if args.format.json {
        let mut value = json!(map);
        value["judge"] = if spec.is_some() { "model-labelled" } else { "token-distance" }.into();
        value["spent"] = spending;
        return terminal::print_json(&value);
    }
    print(&map, goals[0].1)?;
    let names = Vec::from_iter(runs.iter().map(ToString::to_string)).join(" ");
    terminal::note(&format!("hint: to see it, run `{}`", session.command(&format!("report {names} --out map.html"))));
    Ok(())
}

/// Draws a map with a model as its judge. Also returns what was spent, as JSON.
fn with_model(
    session: &Session,
    store: &Store,
    args: &MapArgs,
    spec: &ModelSpec,
    sample: Sample,
    triplets: usize,
) -> Result<(Map, Value)> {
    let budget = search::parse_budget(&args.budget)?;
    if budget.milliseconds.is_some() {
        return Err(Error::invalid("a map's budget is in turns, tokens or usd, and not in time"));
    }
    search::check_prices(budget, std::slice::from_ref(spec))?;
    session.catch_interrupts()?;
    run_settings::raise_limit_on_open_files();
    let slots = request_slots(args.model.max_requests.map_or(DEFAULT_MAX_REQUESTS, Into::into));
    let requests = slots.count();
    let cancel = &session.cancel;
    let variables: VariableLookup = Arc::new(run_settings::variable);
    let model = Client::new(spec, &variables, Arc::new(slots), cancel.clone())?;
    terminal::note(&format!(
        "asking {} for {} specifications and up to {triplets} judgements, within {budget}",
        spec.name,
        sample.len()
    ));
    let bar = terminal::live_line("{bar:24} {elapsed} answer {pos} of {len}", (sample.len() + triplets) as u64);
    let judge = Judge {
        store,
        spec,
        model: &model,
        budget,
        requests,
        cancel,
        progress: &|| bar.inc(1),
        tally: Default::default(),
    };
    let map = Map::draw(store, sample, Some(&judge), triplets, session.jobs());
    bar.finish_and_clear();

    let tally = *judge.tally.lock();
    let usd = spec.prices.as_ref().map(|_| Money(tally.spent.nanodollars));
    let cost = usd.map(|usd| format!(", {usd}")).unwrap_or_default();
    let calls = text::counted(tally.spent.turns, "call");
    terminal::note(&format!(
        "spent {calls}, {} tokens{cost}; {} answers were cached",
        tally.spent.tokens, tally.cached
    ));
    if tally.unusable > 0 {
        terminal::warn(&format!("{} of the replies were cut off or not understood", tally.unusable));
    }
    if tally.unasked > 0 {
        terminal::warn(&format!(
            "the budget ran out with {} questions unasked; the same command asks only those",
            tally.unasked
        ));
    }
    let spending = json!({
        "turns": tally.spent.turns,
        "tokens": tally.spent.tokens,
        "usd": usd.map(Money::dollars),
        "cached": tally.cached,
        "unasked": tally.unasked,
        "unusable": tally.unusable,
    });
    Ok((
        map.map_err(|error| error.and_hint("the answers so far are cached, so the same command goes on from them"))?,
        spending,
    ))
}

fn print(map: &Map, goal: Goal) -> Result<()> {
    print_overview(map)?;
    print_basins(map, goal)?;
    print_jumps(map)
}

fn print_overview(map: &Map) -> Result<()> {
    let percent = |part: f64| format!("{:.0}%", 100.0 * part);
    let submissions = text::counted(map.submissions.unwrap_or(map.points.len()), "valid submission");
    let runs = text::counted(map.runs.len(), "run");
    let judge = match &map.model {
        Some(model) => format!("model-labelled, by {model}"),
        None => "a distance between normalised token sequences, with no model and at no cost".into(),
    };
    let check = percent(map.cross_check.agreement);
    let likeness = map.cross_check.basin_likeness;
    let distance = percent(map.largest_token_distance);
    let remark = if map.only_constants_differ { ", and only in constants, so there is one basin" } else { "" };
    terminal::print_labelled(&[
        ("points", format!("{} programs, a sample of the {submissions} of {runs}", map.points.len())),
        ("judge", judge),
        (
            "agreement",
            format!("{} of {} held-out triplets; chance is 50%", percent(map.agreement), map.held_out_triplets),
        ),
        (
            "check",
            format!("a second embedding agrees with {check}; its clusters match the basins by {likeness:.2} of 1"),
        ),
        ("spread", format!("the least alike programs differ in {distance} of their token sequences{remark}")),
    ])
}

fn print_basins(map: &Map, goal: Goal) -> Result<()> {
    let gain = |point: usize| goal.gain(map.points[point].submission.score, 0.0);
    for basin in 1..=map.basins {
        let members = Vec::from_iter((0..map.points.len()).filter(|point| map.points[*point].basin == basin));
        let Some(best) = members.iter().copied().max_by(|a, b| gain(*a).total_cmp(&gain(*b))) else { continue };
        let label = format!("basin {basin}");
        let points = text::counted(members.len(), "point");
        let score = text::score(map.points[best].submission.score);
        terminal::print(&format!("{label:10} {points}, best {score} at {}", origin_of(map, best)))?;
    }
    Ok(())
}

fn print_jumps(map: &Map) -> Result<()> {
    let mut jumps = Vec::from_iter(map.paths.iter().flat_map(|path| &path.steps).filter(|step| step.is_jump));
    jumps.sort_by(|a, b| b.size.total_cmp(&a.size));
    for step in jumps.iter().take(LISTED_JUMPS) {
        let [from, to] = [step.from, step.to].map(|point| map.points[point].basin);
        terminal::print(&format!(
            "{:10} {:.0} median steps, from basin {from} to basin {to}, at {}",
            "jump",
            step.size,
            origin_of(map, step.to)
        ))?;
    }
    Ok(())
}

/// Says in which run, branch and turn a point was submitted.
fn origin_of(map: &Map, point: usize) -> String {
    let submission = &map.points[point].submission;
    let Some(branch) = &submission.branch else { return "the start".into() };
    let run = if map.runs.len() > 1 { format!("run {}, ", submission.run) } else { String::new() };
    format!("{run}branch {branch}, turn {}", submission.turn)
}
