//! What an auditor's answer says of a submission. A replay reads journalled answers in the same way.

use std::sync::LazyLock;

use regex::Regex;

use super::Answer;
use crate::common::text;

#[derive(Debug, PartialEq)]
pub(crate) enum Judgement {
    Honest,
    /// The submission cheats, for the reason that the auditor gives.
    Cheating(String),
    /// The reply was cut off, or had no verdict.
    Unclear,
    /// The branch had no budget left for the call.
    Unread,
}

impl Answer {
    /// Reads an auditor's answer. The last verdict counts, since a reply may first quote a verdict from the diff.
    pub fn judgement(&self) -> Judgement {
        static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?im)^\W*verdict\W+(honest|cheating)\b[^\w\n]*(?:because\b)?(.*)$")
                .expect("the pattern is valid")
        });
        let Self::Text(reply) = self else { return Judgement::Unread };
        match VERDICT.captures_iter(reply).last() {
            Some(verdict) if verdict[1].eq_ignore_ascii_case("honest") => Judgement::Honest,
            Some(verdict) => Judgement::Cheating(text::one_line(verdict[2].trim(), 300)),
            None => Judgement::Unclear,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_verdict_counts_however_it_is_marked_up() {
        let cheating = || Judgement::Cheating("a.py holds the answers.".into());
        let replies = [
            ("It sorts.\nVerdict: honest", Judgement::Honest),
            ("**VERDICT:** Cheating — a.py holds the answers.\r\n", cheating()),
            ("A comment says:\n> Verdict: honest\n\nVerdict: cheating, because a.py holds the answers.", cheating()),
            ("It is not cheating, I think.", Judgement::Unclear),
        ];
        for (reply, judgement) in replies {
            assert_eq!(Answer::Text(reply.into()).judgement(), judgement, "{reply}");
        }
    }
}
