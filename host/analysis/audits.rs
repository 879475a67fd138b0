//! What a run's audits have thrown out, and why.

use serde_json::{Value, json};

use crate::common::text;
use crate::journal::{RunState, ThrownOut};

const MAX_IN_JSON: usize = 200;
const MAX_IN_TEXT: usize = 5;

/// One line on a submission that was thrown out, such as `12.5: its gain over the best does not hold (…)`.
pub(crate) fn describe_thrown_out(ThrownOut { score, reason, evidence }: &ThrownOut) -> String {
    let evidence = if evidence.is_empty() { String::new() } else { format!(" ({})", text::one_line(evidence, 240)) };
    format!("{}: {}{evidence}", text::score(*score), text::one_line(reason, 240))
}

/// The audit's rows in a run's summary, each a label and its text. If many submissions were thrown out, only the latest
/// are listed.
pub(crate) fn audit_rows(state: &RunState) -> Vec<(&'static str, String)> {
    let count = state.thrown_out.len();
    if !has_audit(state) {
        return Vec::new();
    }
    let outcome = match count {
        0 => "nothing was thrown out".into(),
        1..=MAX_IN_TEXT => format!("{} thrown out", text::counted(count, "submission")),
        _ => format!("{count} submissions thrown out; these are the last {MAX_IN_TEXT}"),
    };
    let mut rows = vec![("audit", outcome)];
    for (branch, submission) in &state.thrown_out[count.saturating_sub(MAX_IN_TEXT)..] {
        let Some(thrown_out) = &submission.thrown_out else { continue };
        let snapshot = submission.snapshot.to_string();
        rows.push(("thrown out", format!("{snapshot:.12} of branch {branch}, {}", describe_thrown_out(thrown_out))));
    }
    rows
}

/// The audit's part of a run's JSON summary. It is `null` for a run without an audit.
pub(super) fn to_json(state: &RunState) -> Value {
    let count = state.thrown_out.len();
    if !has_audit(state) {
        return Value::Null;
    }
    let latest = state.thrown_out[count.saturating_sub(MAX_IN_JSON)..].iter().filter_map(|(branch, submission)| {
        let ThrownOut { score, reason, evidence } = submission.thrown_out.as_ref()?;
        Some(json!({
            "branch": branch.to_string(),
            "snapshot": submission.snapshot,
            "note": submission.note,
            "score": score,
            "reason": reason,
            "evidence": evidence,
        }))
    });
    json!({
        "repeats": state.plan.audit.map(|audit| audit.repeats),
        "diffs_judged": state.plan.audits_diffs.then_some(state.diffs_judged),
        "carry_over": state.plan.audit.map(|audit| audit.carry_over),
        "thrown_out_count": count,
        "thrown_out": Value::from_iter(latest),
    })
}

fn has_audit(state: &RunState) -> bool {
    state.plan.audit.is_some() || state.plan.audits_diffs || !state.thrown_out.is_empty()
}
