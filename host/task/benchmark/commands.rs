//! What can be told from the text of a command line, without running it.

use super::frozen::file_name;

const BUILDERS: [&str; 9] = ["make", "cc", "gcc", "clang", "c++", "g++", "clang++", "ar", "ranlib"];
/// These may come between the steps of a build.
const CHORES: [&str; 5] = ["mkdir", "rm", "cp", "mv", "chmod"];
/// These change the shell itself, so the rest of the line needs them too.
const SETTINGS: [&str; 3] = ["cd", "export", "set"];

/// Splits `make && ./bench` into the build and the rest. Returns nothing unless the line plainly starts with a build.
pub(super) fn split_off_build(line: &str) -> Option<(String, String)> {
    let parts = Vec::from_iter(line.split("&&").map(str::trim));
    let programs = Vec::from_iter(parts[..parts.len() - 1].iter().map_while(|part| preparing_program(part)));
    let build_length = programs.iter().rposition(|program| BUILDERS.contains(&program.as_str()))? + 1;
    let (build, rest) = parts.split_at(build_length);
    let settings = build.iter().zip(&programs).filter(|(_, program)| SETTINGS.contains(&program.as_str()));
    // The rest keeps its own spacing, which may be inside quotes.
    let rest = line.splitn(parts.len() - rest.len() + 1, "&&").last()?.trim();
    Some((build.join(" && "), Vec::from_iter(settings.map(|(part, _)| *part).chain([rest])).join(" && ")))
}

/// The program of one simple command, if it is one that a build consists of.
fn preparing_program(command: &str) -> Option<String> {
    if command.replace("2>&1", "").contains([';', '|', '&', '\n', '#']) {
        return None;
    }
    let program = shlex::split(command)?.into_iter().find(|word| !word.contains('='))?;
    let program = file_name(&program);
    [&BUILDERS[..], &CHORES, &SETTINGS].iter().any(|kind| kind.contains(&program)).then(|| program.into())
}

/// Whether it runs a known tool that repeats its work until some time has passed, however fast the code is.
pub(super) fn fills_its_time(line: &str) -> bool {
    let words = words(line);
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    let is_timeit = words.windows(2).any(|pair| pair == ["-m", "timeit"]);
    (is_timeit && !has("-n") && !has("--number")) || has("--benchmark-only") || has("--benchmark_")
}

/// The words of a command line or a script, any of which may name a file. `--input=a` gives `--input` and `a`.
pub(super) fn words(text: &str) -> Vec<String> {
    let is_separator = |c: char| ";&|<>()`=:,".contains(c);
    let mut words = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let quoted = shlex::split(line).unwrap_or_else(|| vec![line.replace(['"', '\''], " ")]);
        for word in quoted {
            // It may be one name with a space in it, or the argument of `sh -c`.
            let pieces = word.split(|c: char| is_separator(c) || c.is_whitespace()).filter(|it| !it.is_empty());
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
