//! Modules that are siblings do not import each other in a circle, so a part can be read from its bottom up.
//!
//! A module and the modules inside it may use each other, as when a type's methods are spread over a folder.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::layers::sources;

/// A module's path below the crate's root, such as `["sandbox", "kernel", "pipe"]`.
type Module = Vec<String>;

/// The paths that one module names, such as `super::pipe::Pipe`.
struct Paths {
    used: Vec<String>,
    /// Those of its `use` declarations, through which other modules can reach an item.
    imported: Vec<String>,
}

fn module_of(file: &str) -> Module {
    file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from).collect()
}

/// The paths of a `use` tree: `a::{b, c::{d}}` gives `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let (mut paths, mut prefixes, mut current) = (Vec::new(), Vec::new(), String::new());
    for character in tree.chars().chain([',']) {
        match character {
            '{' => prefixes.push(std::mem::take(&mut current).trim().to_owned()),
            ',' | '}' => {
                if !current.trim().is_empty() {
                    paths.push(prefixes.concat() + current.trim());
                }
                current.clear();
                if character == '}' {
                    prefixes.pop();
                }
            }
            _ => current.push(character),
        }
    }
    paths
}

fn paths_by_module(files: &[(String, String)]) -> BTreeMap<Module, Paths> {
    let comment = Regex::new("//.*").unwrap();
    let declaration = Regex::new(r"(?m)^ *(pub(?:\([a-z: ]+\))? )?use ([^;]+);").unwrap();
    let inline_path = Regex::new(r"\b(?:super|crate)(?:::\w+)+").unwrap();
    let mut modules = BTreeMap::new();
    for (file, source) in files.iter().filter(|(file, _)| !file.ends_with("tests.rs")) {
        let without_tests = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = comment.replace_all(without_tests, "");
        let mut paths = Paths { used: Vec::new(), imported: Vec::new() };
        for found in declaration.captures_iter(&code) {
            let is_reexport = found.get(1).is_some();
            if !is_reexport {
                paths.used.extend(expand(&found[2]));
            }
            paths.imported.extend(expand(&found[2]));
        }
        let rest = declaration.replace_all(&code, "");
        paths.used.extend(inline_path.find_iter(&rest).map(|found| found.as_str().to_owned()));
        modules.insert(module_of(file), paths);
    }
    modules
}

/// The module that defines what a path names, looking through re-exports. There is none for another crate's item.
fn defining_module(modules: &BTreeMap<Module, Paths>, from: &Module, path: &str) -> Option<Module> {
    let mut module = from.clone();
    for (index, segment) in path.split(" as ").next().unwrap().split("::").enumerate() {
        let child = [module.as_slice(), &[segment.to_owned()]].concat();
        match segment {
            "crate" => module.clear(),
            "super" => module.truncate(module.len() - 1),
            "self" => {}
            _ if modules.contains_key(&child) => module = child,
            _ if index == 0 => return None,
            _ => {
                let imported = &modules.get(&module)?.imported;
                return match imported.iter().find(|path| path.rsplit([':', ' ']).next() == Some(segment)) {
                    Some(import) => defining_module(modules, &module, import),
                    None => Some(module),
                };
            }
        }
    }
    Some(module)
}

/// For each module, the siblings that it or a module inside it uses.
fn used_siblings(modules: &BTreeMap<Module, Paths>) -> BTreeMap<String, BTreeSet<String>> {
    let mut graph = BTreeMap::<String, BTreeSet<String>>::new();
    for (user, paths) in modules {
        for used in paths.used.iter().filter_map(|path| defining_module(modules, user, path)) {
            if let Some(depth) = user.iter().zip(&used).position(|(ours, theirs)| ours != theirs) {
                graph.entry(user[..=depth].join("/")).or_default().insert(used[..=depth].join("/"));
            }
        }
    }
    graph
}

/// The modules that are on a cycle, or between two cycles, each with the siblings through which it is.
fn cycles(files: &[(String, String)]) -> BTreeMap<String, BTreeSet<String>> {
    let mut graph = used_siblings(&paths_by_module(files));
    loop {
        // A module that uses nothing, or that nothing uses, is on no cycle.
        let before = graph.clone();
        for used in graph.values_mut() {
            used.retain(|module| before.contains_key(module));
        }
        graph.retain(|module, used| !used.is_empty() && before.values().any(|others| others.contains(module)));
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn no_modules_of_a_part_import_each_other_in_a_circle() {
    assert_eq!(cycles(&sources()), BTreeMap::new());
}

#[test]
fn a_cycle_is_found_through_a_reexport_and_a_folder() {
    let files = [
        ("part/mod.rs", "pub(crate) use first::First;"),
        ("part/first.rs", "use super::{leaf::Leaf, second::{Second, Third}};"),
        ("part/second/mod.rs", "use std::fmt;"),
        ("part/second/inner.rs", "fn make() -> crate::part::First {}"),
        ("part/leaf.rs", "// use super::first::First;"),
    ];
    let found = cycles(&files.map(|(file, source)| (file.to_owned(), source.to_owned())));
    assert_eq!(Vec::from_iter(found.keys()), ["part/first", "part/second"]);
}
