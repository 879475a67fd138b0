//! What a scorer prints.

use serde::Deserialize;
use serde_json::Value;

use crate::common::text;

#[derive(Debug, PartialEq)]
pub(super) struct Verdict {
    pub score: Option<f64>,
    pub feedback: String,
}

#[derive(Deserialize)]
struct Printed {
    valid: Option<bool>,
    score: Option<f64>,
    #[serde(default)]
    feedback: Value,
}

/// JSON has no NaN and no infinity, so a score that parses is finite.
pub(super) fn parse(stdout: &[u8]) -> Result<Verdict, String> {
    let printed = serde_json::from_slice(stdout).ok().filter(|_| stdout.trim_ascii_start().starts_with(b"{"));
    let (score, feedback) = match printed {
        Some(Printed { valid: Some(false), feedback, .. }) => (None, feedback),
        Some(Printed { score: Some(score), feedback, .. }) => (Some(score), feedback),
        _ => {
            let expected = r#"one JSON object with a finite "score", or with "valid": false"#;
            return Err(format!("it must print {expected}, but printed `{}`", text::excerpt(stdout.trim_ascii(), 400)));
        }
    };
    let feedback = match feedback {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    };
    Ok(Verdict { score, feedback })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_object_with_a_finite_score_or_a_refusal_is_a_verdict() {
        assert_eq!(parse(b" {\"score\": -2, \"extra\": 1}\r\n").unwrap().score, Some(-2.0));
        assert_eq!(parse(br#"{"valid": false, "score": 9, "feedback": "no"}"#).unwrap().score, None);
        let faults = ["", "3", "[true, 3]", r#"{"score": NaN}"#, r#"{"score": 1e999}"#, r#"{"score": "3"}"#];
        for fault in faults.into_iter().chain([r#"{"valid": true}"#, r#"{"score": 1}{"score": 2}"#]) {
            assert!(parse(fault.as_bytes()).is_err(), "{fault}");
        }
    }
}
