//! A comparison as a table or as CSV.

use super::terminal;
use crate::analysis::{Comparison, Difference, Estimate, Row};
use crate::common::{Context, Result, text};

/// With fewer for each arm, even arms that never overlap could be so by chance.
const FEWEST_TELLING_RUNS: usize = 5;
const ALL_TASKS: &str = "all tasks";

fn cells(estimate: Option<Estimate>, show: fn(f64) -> String) -> [String; 3] {
    let interval = estimate.and_then(|it| it.interval).map(|[low, high]| format!("{} to {}", show(low), show(high)));
    [estimate.map(|it| show(it.mean)), estimate.and_then(|it| it.sd).map(show), interval]
        .map(|cell| cell.unwrap_or_else(|| "-".into()))
}

fn three_places(value: f64) -> String {
    format!("{value:.3}")
}

pub(super) fn print_table(Comparison { rows, differences }: &Comparison, tasks: usize) -> Result<()> {
    let has_held_out = rows.iter().any(|row| row.held_out.is_some());
    let line = |row: &Row| {
        let ([mean, sd, interval], [scaled, scaled_sd, scaled_interval]) =
            (cells(row.raw, text::score), cells(Some(row.normalised), three_places));
        let runs =
            if row.invalid == 0 { row.runs.to_string() } else { format!("{} ({} invalid)", row.runs, row.invalid) };
        let (task, held_out) =
            (row.task.as_deref().unwrap_or(ALL_TASKS).into(), row.held_out.map(|it| text::score(it.mean)));
        [
            task,
            row.arm.clone(),
            runs,
            mean,
            sd,
            interval,
            scaled,
            scaled_sd,
            scaled_interval,
            held_out.unwrap_or_default(),
        ]
    };
    let held_out = if has_held_out { "held-out" } else { "" };
    let heading = ["task", "arm", "runs", "mean", "sd", "95% interval", "normalised", "sd", "95% interval", held_out];
    let lines = rows.iter().filter(|row| row.task.is_some() || tasks > 1).map(line);
    terminal::print_table(&Vec::from_iter([heading.map(String::from)].into_iter().chain(lines)))?;
    terminal::print("")?;
    let is_worth_saying = |it: &&Difference| it.better == differences[0].better || !it.within_noise;
    differences.iter().filter(is_worth_saying).try_for_each(|it| terminal::print(&verdict(it)))?;
    if rows.last().is_some_and(|row| row.runs < FEWEST_TELLING_RUNS) {
        terminal::print("So few runs can hardly show a difference. Raise --seeds; the finished runs are kept.")?;
    }
    Ok(())
}

fn verdict(Difference { better, worse, difference, interval, p, within_noise }: &Difference) -> String {
    let interval = interval.map(|[low, high]| format!("{low:.3} to {high:.3}, ")).unwrap_or_default();
    let verdict = if *within_noise { "within noise" } else { "more than noise" };
    format!("{better} leads {worse} by {difference:.3} normalised ({interval}p = {p:.3}): {verdict}")
}

pub(super) fn print_csv(Comparison { rows, differences }: &Comparison) -> Result<()> {
    // A spreadsheet would run a name that starts like a formula.
    let as_text =
        |name: &str| if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{name}") } else { name.into() };
    let numbers = |estimate: Option<Estimate>| {
        let interval = estimate.and_then(|it| it.interval);
        let values = [
            estimate.map(|it| it.mean),
            estimate.and_then(|it| it.sd),
            interval.map(|it| it[0]),
            interval.map(|it| it[1]),
        ];
        values.map(|value| value.map(|value| value.to_string()).unwrap_or_default())
    };
    let record = |row: &Row| {
        let to_best = differences
            .iter()
            .find(|it| row.task.is_none() && it.better == differences[0].better && it.worse == row.arm);
        let names = [
            as_text(row.task.as_deref().unwrap_or(ALL_TASKS)),
            as_text(&row.arm),
            row.runs.to_string(),
            row.invalid.to_string(),
        ];
        let last =
            [numbers(row.held_out)[0].clone(), to_best.map(|it| it.within_noise.to_string()).unwrap_or_default()];
        [&names[..], &numbers(row.raw), &numbers(Some(row.normalised)), &last].concat()
    };
    let heading = "task,arm,runs,invalid,mean,sd,low,high,normalised_mean,normalised_sd,normalised_low,normalised_high,\
                   held_out_mean,within_noise_of_best";
    let cannot_write = || "cannot write CSV";
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(heading.split(',')).or_failed(cannot_write)?;
    rows.iter().try_for_each(|row| table.write_record(record(row))).or_failed(cannot_write)?;
    terminal::print_verbatim(&table.into_inner().or_failed(cannot_write)?)
}
