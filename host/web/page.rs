//! The dashboard's one HTML page, with its style and script inside it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use crate::common::text;

const STYLE: &str = include_str!("page/style.css");
/// The files share their top-level names, so a file whose constants use another file's must come after that file.
/// `eslint.config.js` reads this list to check the names across files.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/format.js"),
    include_str!("page/dom.js"),
    include_str!("page/patch.js"),
    include_str!("page/data.js"),
    include_str!("page/live.js"),
    include_str!("page/code.js"),
    include_str!("page/charts.js"),
    include_str!("page/snapshots.js"),
    include_str!("page/diff.js"),
    include_str!("page/files.js"),
    include_str!("page/progress.js"),
    include_str!("page/metrics.js"),
    include_str!("page/audit.js"),
    include_str!("page/tree.js"),
    include_str!("page/branches.js"),
    include_str!("page/questions.js"),
    include_str!("page/submissions.js"),
    include_str!("page/faults.js"),
    include_str!("page/run.js"),
    include_str!("page/turns.js"),
    include_str!("page/map.js"),
    include_str!("page/lists.js"),
    include_str!("page/comparison.js"),
    include_str!("page/main.js"),
);
/// The start of the element that holds a report's data.
const REPORT_MARK: &str = "<script id=\"forkflush-report\"";

/// Returns the page: a report if it is given the report's compressed `data`, and otherwise the dashboard, which reads
/// from the server. The page's security policy lets no other script run and nothing else load.
pub(super) fn html(data: Option<&[u8]>) -> String {
    // A browser hashes the text after it has dropped carriage returns, which a checkout may have added.
    let [script, style] =
        [SCRIPT, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n"))));
    let connections = if data.is_some() { "'none'" } else { "'self'" };
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; \
         connect-src {connections}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    );
    text::fill(include_str!("page/index.html"), |key| match key {
        "policy" => Some(policy.clone()),
        "style" => Some(STYLE.into()),
        "script" => Some(SCRIPT.into()),
        "data" => Some(
            data.map(|data| format!("{REPORT_MARK} type=\"text/plain\">{}</script>", BASE64_STANDARD.encode(data)))
                .unwrap_or_default(),
        ),
        _ => None,
    })
}

/// Whether a file is a report that [`html`] wrote.
pub(crate) fn is_report(file: &[u8]) -> bool {
    String::from_utf8_lossy(file).contains(REPORT_MARK)
}
