//! All printing. Whatever a user or an agent wrote is shown as text, and never obeyed by the terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::common::{Error, ErrorKind, Result, text};

/// Draws nothing unless stderr is a terminal.
static LIVE_LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line of the command's result, on stdout.
pub(super) fn print(line: &str) -> Result<()> {
    print_bytes(format!("{}\n", text::printable(line)).as_bytes())
}

pub(super) fn print_json(value: &serde_json::Value) -> Result<()> {
    print_bytes(safe_json(format!("{value:#}\n")).as_bytes())
}

/// Escapes every character of some JSON that a terminal would obey. JSON itself escapes only the ASCII control
/// characters below the space.
pub(super) fn safe_json(json: String) -> String {
    let escape =
        |c: char| if c != '\n' && text::is_terminal_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    let is_plain = json.is_ascii() && !json.contains('\x7f');
    if is_plain { json } else { json.chars().map(escape).collect() }
}

/// Prints bytes exactly to a pipe or a file, and made safe to a terminal.
pub(super) fn print_verbatim(bytes: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() {
        return print_bytes(text::printable(&String::from_utf8_lossy(bytes)).as_bytes());
    }
    print_bytes(bytes)
}

fn print_bytes(bytes: &[u8]) -> Result<()> {
    print_while_read(bytes).map(drop)
}

/// Prints bytes that are already safe to show. Returns false if the reader has closed the pipe, as `head` does.
pub(super) fn print_while_read(bytes: &[u8]) -> Result<bool> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::failed(format!("cannot print: {error}"))),
    }
}

/// Prints a line for each label and its value, with the values lined up.
pub(super) fn print_labelled(rows: &[(&str, String)]) -> Result<()> {
    rows.iter().try_for_each(|(label, value)| print(&format!("{label:10} {value}")))
}

/// Prints rows with their columns lined up.
pub(super) fn print_table<const N: usize>(rows: &[[String; N]]) -> Result<()> {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in rows {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}", width = width.min(200)));
        print(cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// Quotes a text as one word of a shell command that the user may type.
pub(super) fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}

/// Prints a line of progress or advice, on stderr.
pub(super) fn note(line: &str) {
    // Losing the terminal must not end a night's run.
    let _ = LIVE_LINES.suspend(|| writeln!(io::stderr(), "{}", text::printable(line)));
}

pub(super) fn warn(line: &str) {
    tracing::warn!(warning = ?line);
    note(&format!("warning: {line}"));
}

/// Prints an error and its hint, on stderr.
pub(super) fn report(error: &Error) {
    tracing::error!(kind = ?error.kind(), error = ?error.to_string(), hint = ?error.hint());
    note(&if error.kind() == ErrorKind::Interrupted { error.to_string() } else { format!("error: {error}") });
    if let Some(hint) = error.hint() {
        note(&format!("hint: {hint}"));
    }
}

/// Returns a line on stderr that is redrawn in place, and cleared when it is dropped.
pub(super) fn live_line(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let line = LIVE_LINES.add(ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear));
    if !line.is_hidden() {
        line.enable_steady_tick(Duration::from_millis(120));
    }
    line
}

/// Shows that slow work is under way, until the result is dropped.
pub(super) fn announce(activity: &str) -> Box<dyn Send> {
    if LIVE_LINES.is_hidden() {
        note(&format!("forkflush: {activity}"));
    }
    Box::new(live_line("{spinner} {msg} ({elapsed})", 0).with_message(text::printable(activity)))
}
