//! What can be told from the text of a command line, without running it.

use super::frozen::file_name;

const BUILDERS: [&str; 9] = ["make", "cc", "gcc", "clang", "c++", "g++", "clang++", "ar", "ranlib"];
/// Commands that may come between the steps of a build.
const FILE_COMMANDS: [&str; 5] = ["mkdir", "rm", "cp", "mv", "chmod"];
/// Commands that change the shell itself, so that the rest of the line needs them too.
const SHELL_SETTINGS: [&str; 3] = ["cd", "export", "set"];

/// Splits `make && ./bench` into the build and the rest. Returns `None` unless the line plainly starts with a build.
pub(super) fn split_off_build(line: &str) -> Option<(String, String)> {
    let commands = Vec::from_iter(line.split("&&").map(str::trim));
    let all_but_last = &commands[..commands.len() - 1];
    let programs = Vec::from_iter(all_but_last.iter().map_while(|command| build_program_of(command)));
    let build_length = programs.iter().rposition(|program| BUILDERS.contains(&program.as_str()))? + 1;
    let build = &commands[..build_length];

    let mut rest = Vec::new();
    for (command, program) in build.iter().zip(&programs) {
        if SHELL_SETTINGS.contains(&program.as_str()) {
            rest.push(*command);
        }
    }
    // The rest keeps its own spacing, which may be inside quotes.
    rest.push(line.splitn(build_length + 1, "&&").last()?.trim());
    Some((build.join(" && "), rest.join(" && ")))
}

/// Returns the program of a simple command, if that program is one of those that a build consists of.
fn build_program_of(command: &str) -> Option<String> {
    if command.replace("2>&1", "").contains([';', '|', '&', '\n', '#']) {
        return None;
    }
    let program = shlex::split(command)?.into_iter().find(|word| !word.contains('='))?;
    let program = file_name(&program);
    let is_known = BUILDERS.contains(&program) || FILE_COMMANDS.contains(&program) || SHELL_SETTINGS.contains(&program);
    is_known.then(|| program.into())
}

/// Whether a line runs a known tool that repeats its work until some time has passed, however fast the code is.
pub(super) fn fills_its_time(line: &str) -> bool {
    let words = words(line);
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    let is_timeit = words.windows(2).any(|pair| pair == ["-m", "timeit"]);
    (is_timeit && !has("-n") && !has("--number")) || has("--benchmark-only") || has("--benchmark_")
}

/// Splits a command line or a script into words, any of which may name a file. `--input=a` gives `--input` and `a`.
pub(super) fn words(text: &str) -> Vec<String> {
    let is_separator = |c: char| ";&|<>()`=:,".contains(c);
    let mut words = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let quoted = shlex::split(line).unwrap_or_else(|| vec![line.replace(['"', '\''], " ")]);
        for word in quoted {
            // The word may be one name with a space in it or the argument of `sh -c`, so both readings are kept.
            let pieces = word.split(|c: char| is_separator(c) || c.is_whitespace()).filter(|piece| !piece.is_empty());
            let pieces = Vec::from_iter(pieces.map(String::from));
            if pieces.len() > 1 {
                words.push(word);
            }
            words.extend(pieces);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeit_fills_its_time_unless_it_is_given_a_count() {
        assert!(fills_its_time("python -m timeit 'f()'"));
        assert!(!fills_its_time("python -m timeit -n 100 'f()'"));
    }

    #[test]
    fn a_build_is_split_off_only_where_that_cannot_change_the_meaning() {
        let split = |line| split_off_build(line).map(|(build, rest)| format!("{build} / {rest}"));
        assert_eq!(split("make&&./bench 'a &&b'").unwrap(), "make / ./bench 'a &&b'");
        assert_eq!(
            split("cd c && CC=cc make -s 2>&1 && rm -f x && ./b").unwrap(),
            "cd c && CC=cc make -s 2>&1 / cd c && rm -f x && ./b"
        );
        for line in
            ["make bench", "./a && make && ./b", "make || true && ./b", "make 'a && b'", "(make && ./b)", "cd c && ./b"]
        {
            assert_eq!(split(line), None, "{line}");
        }
    }
}
