//! One solution's score and its cases, as text or as JSON.

use serde_json::{Value, json};

use super::terminal;
use crate::common::{Result, text};
use crate::task::{Report, Seed, list_metrics};

pub(crate) fn to_json(report: &Report, seed: Seed) -> Value {
    let cases = report.cases.iter().map(|case| {
        json!({
            "name": case.name,
            "valid": case.score.is_some(),
            "score": case.score,
            "metrics": case.measured.values,
            "feedback": case.feedback,
            "bad_case": case.is_bad_case,
            "outcome": case.outcome,
            "stderr": case.stderr,
            "fuel": case.fuel,
            "scorer_fuel": case.scorer_fuel,
        })
    });
    json!({
        "valid": report.score.is_some(),
        "score": report.score,
        "seed": seed.0,
        "metrics": report.metrics,
        "feedback": report.problem,
        "scorer_fault": report.scorer_fault(),
        "cases": Value::from_iter(cases),
    })
}

pub(super) fn print(report: &Report) -> Result<()> {
    let rows = report.cases.iter().map(|case| {
        let without_score = if case.is_bad_case { "bad case" } else { "invalid" };
        let score = case.score.map_or(without_score.into(), text::score);
        // A traceback has its cause at the end.
        let mut remarks = text::one_line(&text::cut_middle(&case.feedback, 240), 300);
        if report.cases.len() > 1 && !case.measured.values.is_empty() {
            remarks = format!("({}) {remarks}", text::one_line(&list_metrics(&case.measured.values), 200));
        }
        [text::one_line(&case.name, 80), score, format!("{:.3}s", case.seconds()), remarks]
    });
    terminal::print_table(&Vec::from_iter(rows))?;
    if let Some(case) =
        report.cases.iter().find(|case| case.score.is_none() && !case.is_bad_case && !case.stderr.is_empty())
    {
        terminal::print(&format!("\nstderr of case {}:\n{}\n", case.name, case.stderr))?;
    }
    if report.cases.iter().any(|case| case.scorer_fuel > 0) {
        terminal::print(&format!("cost: {}", report.describe_time()))?;
    }
    if !report.metrics.is_empty() {
        terminal::print(&format!("metrics: {}", list_metrics(&report.metrics)))?;
    }
    terminal::print(&match (report.score, &report.problem) {
        (Some(score), _) => format!("score: {}", text::score(score)),
        (None, Some(problem)) => format!("invalid: {}", problem.trim_end()),
        (None, None) if report.scorer_fault().is_some() => "no score".into(),
        (None, None) => "invalid".into(),
    })
}
