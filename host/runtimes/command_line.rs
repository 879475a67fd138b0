//! Turns a command line into a program's arguments.

use super::SHELL;

/// First words that mean something only to the shell's parser.
const KEYWORDS: [&str; 8] = ["time", "if", "for", "while", "until", "case", "function", "coproc"];

/// The arguments that run a command line: its own words if it has no shell syntax, and otherwise `sh -c LINE`.
pub(crate) fn command_line(line: &str) -> Vec<String> {
    let is_plain = |c: char| c.is_alphanumeric() || " _-./,:+@=".contains(c);
    let words: Vec<String> = line.split(' ').filter(|word| !word.is_empty()).map(String::from).collect();
    let names_command = |word: &String| !word.contains('=') && !KEYWORDS.contains(&word.as_str());
    if line.chars().all(is_plain) && words.first().is_some_and(names_command) {
        return words;
    }
    vec![SHELL.into(), "-c".into(), line.into()]
}
