//! Prints a comparison as a table or as CSV.

use super::table::csv_text;
use super::{describe, terminal};
use crate::analysis::{Comparison, Difference, Estimate, Row};
use crate::common::{Context, Result, text};
use crate::model::Money;

/// With fewer runs than this for each arm, even arms whose scores never overlap could differ by chance.
const MIN_CONCLUSIVE_RUNS: usize = 5;
const ALL_TASKS: &str = "all tasks";

/// Returns the table's cells for an estimate: the mean, the standard deviation and the interval.
fn table_cells(estimate: Option<Estimate>, show: fn(f64) -> String) -> [String; 3] {
    let missing = || "-".to_owned();
    let Some(Estimate { mean, sd, interval, .. }) = estimate else { return [missing(), missing(), missing()] };
    let interval = interval.map_or_else(missing, |[low, high]| format!("{} to {}", show(low), show(high)));
    [show(mean), sd.map_or_else(missing, show), interval]
}

fn table_line(row: &Row) -> [String; 12] {
    let noting_invalid =
        |text: String, invalid: usize| if invalid == 0 { text } else { format!("{text} ({invalid} invalid)") };
    let task = row.task.as_deref().unwrap_or(ALL_TASKS).into();
    let arm = row.arm.clone();
    let runs = noting_invalid(row.runs.to_string(), row.invalid);
    let [mean, sd, interval] = table_cells(row.raw, text::score);
    let [scaled, scaled_sd, scaled_interval] = table_cells(Some(row.normalised), three_places);
    let spent = spending(row);
    let held_out_mean = row.held_out.map(|estimate| text::score(estimate.mean)).unwrap_or_default();
    let held_out = noting_invalid(held_out_mean, row.held_out_invalid);
    let measured = describe::metrics(&row.mean_metrics);
    [task, arm, runs, mean, sd, interval, scaled, scaled_sd, scaled_interval, spent, held_out, measured]
}

fn three_places(value: f64) -> String {
    format!("{value:.3}")
}

pub(super) fn print_table(Comparison { rows, differences }: &Comparison, tasks: usize) -> Result<()> {
    let held_out =
        if rows.iter().any(|row| row.held_out.is_some() || row.held_out_invalid > 0) { "held-out" } else { "" };
    let heading = [
        "task",
        "arm",
        "runs",
        "mean",
        "sd",
        "95% interval",
        "normalised",
        "sd",
        "95% interval",
        "a run spent",
        held_out,
        if rows.iter().any(|row| !row.mean_metrics.is_empty()) { "measured" } else { "" },
    ];
    let lines = rows.iter().filter(|row| row.task.is_some() || tasks > 1).map(table_line);
    terminal::print_table(&Vec::from_iter([heading.map(String::from)].into_iter().chain(lines)))?;
    terminal::print("")?;
    for difference in differences {
        // Among the other arms, only a difference that is more than noise is worth a line.
        let is_against_best = difference.better == differences[0].better;
        if is_against_best || !difference.within_noise {
            terminal::print(&verdict(difference))?;
        }
    }
    if !differences.is_empty() && rows.last().is_some_and(|row| row.runs < MIN_CONCLUSIVE_RUNS) {
        terminal::print("So few runs can hardly show a difference. Raise --seeds; the finished runs are kept.")?;
    }
    Ok(())
}

fn spending(row: &Row) -> String {
    let mut parts = vec![format!("{:.0} turns", row.mean_turns)];
    if row.mean_tokens > 0.0 {
        parts.push(format!("{:.0} tokens", row.mean_tokens));
    }
    if let Some(usd) = row.mean_usd
        && usd > 0.0
    {
        parts.push(Money::from_dollars(usd).to_string());
    }
    parts.join(", ")
}

fn verdict(Difference { better, worse, difference, interval, p, within_noise }: &Difference) -> String {
    if *difference == 0.0 {
        return format!("{better} and {worse} are level: within noise");
    }
    let interval = interval.map(|[low, high]| format!("{low:.3} to {high:.3}, ")).unwrap_or_default();
    let verdict = if *within_noise { "within noise" } else { "more than noise" };
    format!("{better} leads {worse} by {difference:.3} normalised ({interval}p = {p:.3}): {verdict}")
}

/// Returns the CSV's cells for an estimate: the mean, the standard deviation, and both ends of the interval.
fn csv_cells(estimate: Option<Estimate>) -> [String; 4] {
    let Some(Estimate { mean, sd, interval, .. }) = estimate else { return Default::default() };
    let values = [Some(mean), sd, interval.map(|[low, _]| low), interval.map(|[_, high]| high)];
    values.map(|value| value.map(|value| value.to_string()).unwrap_or_default())
}

pub(super) fn print_csv(Comparison { rows, differences }: &Comparison) -> Result<()> {
    let metrics = std::collections::BTreeSet::from_iter(rows.iter().flat_map(|row| row.mean_metrics.keys()));
    let record = |row: &Row| {
        let to_best = differences.iter().find(|difference| {
            row.task.is_none() && difference.better == differences[0].better && difference.worse == row.arm
        });
        let names = [
            csv_text(row.task.as_deref().unwrap_or(ALL_TASKS)),
            csv_text(&row.arm),
            row.runs.to_string(),
            row.invalid.to_string(),
        ];
        let last = [
            csv_cells(row.held_out)[0].clone(),
            row.held_out_invalid.to_string(),
            row.mean_turns.to_string(),
            row.mean_tokens.to_string(),
            row.mean_usd.map(|usd| usd.to_string()).unwrap_or_default(),
            to_best.map(|difference| difference.within_noise.to_string()).unwrap_or_default(),
        ];
        let measured = metrics.iter().map(|name| row.mean_metrics.get(*name).map(f64::to_string).unwrap_or_default());
        [&names[..], &csv_cells(row.raw), &csv_cells(Some(row.normalised)), &last, &Vec::from_iter(measured)].concat()
    };
    let heading = "task,arm,runs,invalid,mean,sd,low,high,normalised_mean,normalised_sd,normalised_low,normalised_high,\
                   held_out_mean,held_out_invalid,mean_turns,mean_tokens,mean_usd,within_noise_of_best";
    let cannot_write = || "cannot write CSV";
    let mut table = csv::Writer::from_writer(Vec::new());
    let heading = heading.split(',').map(String::from).chain(metrics.iter().map(|name| format!("mean_{name}")));
    table.write_record(heading).or_failed(cannot_write)?;
    rows.iter().try_for_each(|row| table.write_record(record(row))).or_failed(cannot_write)?;
    terminal::print_verbatim(&table.into_inner().or_failed(cannot_write)?)
}
