//! Holds the code to the table of parts in `docs/internals/architecture.md`, and `docs/reference/security.md` to the tests.

use std::fs;
use std::path::Path;

/// These ask the user's own package managers, and so must know where those are.
const READS_THE_ENVIRONMENT: [&str; 1] = ["runtimes/fetch.rs"];

fn parts() -> Vec<String> {
    let page = include_str!("../../docs/internals/architecture.md").split_once("| Part |").unwrap().1;
    let rows = page.lines().skip(2).take_while(|line| line.starts_with('|'));
    rows.map(|row| row.split('`').nth(1).unwrap().to_owned()).collect()
}

/// Each source file of a part, by its path below `host`.
pub fn sources() -> Vec<(String, String)> {
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).join("host");
    let paths = ignore::Walk::new(&host).map(|entry| entry.unwrap().into_path());
    let in_parts = paths.filter(|path| path.extension().is_some_and(|end| end == "rs") && path.parent() != Some(&host));
    let name = |path: &Path| path.strip_prefix(&host).unwrap().to_str().unwrap().replace('\\', "/");
    in_parts.map(|path| (name(&path), fs::read_to_string(path).unwrap())).collect()
}

fn code_lines(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter(|line| !line.trim_start().starts_with("//"))
}

#[test]
fn a_part_imports_only_from_the_parts_above_it() {
    let (parts, sources) = (parts(), sources());
    assert!(sources.len() > parts.len());
    let rank = |name: &str| parts.iter().position(|part| part == name);
    for (path, source) in sources {
        let own = rank(path.split('/').next().unwrap()).unwrap_or_else(|| panic!("{path} is in no listed part"));
        for line in code_lines(&source) {
            for used in line.split("crate::").skip(1) {
                let name = used.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(rank(name).is_some_and(|rank| rank <= own), "{path}: {line}");
            }
        }
    }
}

#[test]
fn only_the_command_line_prints_or_reads_the_environment() {
    for (path, source) in sources().iter().filter(|(path, _)| !path.starts_with("cli/")) {
        let mut forbidden_calls = vec!["print!", "println!", "io::stdout", "io::stderr"];
        if !READS_THE_ENVIRONMENT.contains(&path.as_str()) {
            forbidden_calls.push("env::var");
        }
        for forbidden in forbidden_calls {
            assert!(!code_lines(source).any(|line| line.contains(forbidden)), "{path} has {forbidden}");
        }
    }
}

#[test]
fn each_test_that_the_page_on_security_names_exists() {
    let end_to_end = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e").read_dir().unwrap();
    let end_to_end = end_to_end.flat_map(|file| fs::read_to_string(file.unwrap().path()));
    let code = String::from_iter(sources().into_iter().map(|(_, source)| source).chain(end_to_end));
    let quoted = include_str!("../../docs/reference/security.md").split('`').skip(1).step_by(2);
    let names = Vec::from_iter(quoted.filter(|name| name.matches('_').count() > 3));
    assert!(names.len() > 20);
    names.iter().for_each(|name| assert!(code.contains(&format!("fn {name}()")), "{name}"));
}
