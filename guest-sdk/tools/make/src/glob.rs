//! The shell's wildcards in file names: `*`, `?`, `[...]` and a leading `~`.

use std::{env, fs};

use crate::text;

/// The file names in a list, as rules and `include` read it: a wildcard that matches nothing stays as it is.
pub fn file_names(list: &str) -> Vec<String> {
    let mut names = Vec::new();
    for word in text::split_escaped(list) {
        let name = expand_home(text::strip_current_directory(&word));
        let found = if has_wildcard(&name) { find(&name) } else { Vec::new() };
        if found.is_empty() {
            names.push(name);
        } else {
            names.extend(found);
        }
    }
    names
}

/// Returns the existing files that match a wildcard pattern, sorted.
pub fn find(pattern: &str) -> Vec<String> {
    let mut paths = vec![String::new()];
    for (index, component) in expand_home(pattern).split('/').enumerate() {
        let mut longer = Vec::new();
        for mut path in paths {
            if index > 0 {
                path.push('/');
            }
            if has_wildcard(component) {
                longer.extend(matching_entries(&path, component).iter().map(|name| format!("{path}{name}")));
            } else {
                longer.push(path + &component.replace('\\', ""));
            }
        }
        paths = longer;
    }
    paths.retain(|path| exists(path));
    paths.sort();
    paths
}

fn exists(path: &str) -> bool {
    if path.ends_with('/') {
        return fs::metadata(path).is_ok_and(|metadata| metadata.is_dir());
    }
    fs::symlink_metadata(path).is_ok()
}

fn has_wildcard(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

fn expand_home(name: &str) -> String {
    if (name == "~" || name.starts_with("~/"))
        && let Ok(home) = env::var("HOME")
    {
        return home + &name[1..];
    }
    name.to_owned()
}

fn matching_entries(directory: &str, pattern: &str) -> Vec<String> {
    let Ok(entries) = fs::read_dir(if directory.is_empty() { "." } else { directory }) else {
        return Vec::new();
    };
    let mut names: Vec<_> = entries.flatten().map(|entry| text::decode(entry.file_name().as_encoded_bytes())).collect();
    if pattern.starts_with('.') {
        names.extend([".".to_owned(), "..".to_owned()]);
    } else {
        names.retain(|name| !name.starts_with('.'));
    }
    let pattern: Vec<char> = pattern.chars().collect();
    names.retain(|name| matches(&pattern, &name.chars().collect::<Vec<_>>()));
    names
}

fn matches(pattern: &[char], name: &[char]) -> bool {
    match (pattern, name) {
        ([], _) => name.is_empty(),
        (['*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        (_, []) => false,
        (['?', rest @ ..], [_, tail @ ..]) => matches(rest, tail),
        (['[', set @ ..], [first, tail @ ..]) => match match_set(set, *first) {
            Some((is_member, rest)) => is_member && matches(rest, tail),
            None => *first == '[' && matches(set, tail),
        },
        (['\\', literal, rest @ ..] | [literal, rest @ ..], [first, tail @ ..]) => {
            literal == first && matches(rest, tail)
        }
    }
}

/// Returns whether a `[...]` set holds the character, and the pattern after the `]`. `None` if the set is unclosed.
fn match_set(pattern: &[char], character: char) -> Option<(bool, &[char])> {
    let is_negated = matches!(pattern.first(), Some('!' | '^'));
    let members = &pattern[usize::from(is_negated)..];
    let mut rest = members;
    let mut is_member = false;
    loop {
        rest = match rest {
            [] => return None,
            [']', after @ ..] if rest.len() < members.len() => return Some((is_member != is_negated, after)),
            ['[', ':', after @ ..] => {
                let end = after.windows(2).position(|pair| pair == [':', ']'])?;
                is_member |= is_in_class(&String::from_iter(&after[..end]), character);
                &after[end + 2..]
            }
            [low, '-', high, after @ ..] if *high != ']' => {
                is_member |= (*low..=*high).contains(&character);
                after
            }
            [member, after @ ..] => {
                is_member |= *member == character;
                after
            }
        };
    }
}

fn is_in_class(class: &str, character: char) -> bool {
    match class {
        "alnum" => character.is_alphanumeric(),
        "alpha" => character.is_alphabetic(),
        "blank" => text::is_blank(character),
        "cntrl" => character.is_control(),
        "digit" => character.is_ascii_digit(),
        "graph" => !character.is_control() && !character.is_whitespace(),
        "lower" => character.is_lowercase(),
        "print" => !character.is_control(),
        "punct" => character.is_ascii_punctuation(),
        "space" => character.is_whitespace(),
        "upper" => character.is_uppercase(),
        "xdigit" => character.is_ascii_hexdigit(),
        _ => false,
    }
}
