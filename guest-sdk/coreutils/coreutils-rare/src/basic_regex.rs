//! The patterns of `csplit` and `nl`, which are POSIX's basic regular expressions.
#![expect(unsafe_code, reason = "the edits to `csplit` and `nl` find this function by its name")]

/// Returns the pattern in the syntax of the crate `regex`, which refuses back-references.
#[unsafe(no_mangle)]
fn from_basic_regex(pattern: &str) -> String {
    let mut result = String::new();
    let mut rest = pattern;
    let mut starts_branch = true;
    while let Some(character) = take(&mut rest) {
        let is_first = std::mem::replace(&mut starts_branch, false);
        match character {
            '\\' => match take(&mut rest) {
                Some(operator @ ('(' | ')' | '{' | '}' | '|' | '+' | '?')) => {
                    result.push(operator);
                    starts_branch = matches!(operator, '(' | '|');
                }
                Some(letter) if letter.is_alphabetic() && !"bBsSwW".contains(letter) => result.push(letter),
                other => result.extend(std::iter::once('\\').chain(other)),
            },
            '[' => bracket(&mut rest, &mut result),
            '^' if is_first => {
                result.push('^');
                starts_branch = rest.starts_with('*');
            }
            '$' if rest.is_empty() || rest.starts_with("\\)") || rest.starts_with("\\|") => result.push('$'),
            '*' if !is_first => result.push('*'),
            '(' | ')' | '{' | '}' | '|' | '+' | '?' | '^' | '$' | '*' => result.extend(['\\', character]),
            _ => result.push(character),
        }
    }
    result
}

/// Translates a bracket expression, from after its `[`.
fn bracket(rest: &mut &str, result: &mut String) {
    result.push('[');
    if rest.starts_with('^') {
        result.extend(take(rest));
    }
    if rest.starts_with(']') {
        result.extend(take(rest));
    }
    while let Some(character) = take(rest) {
        if character == '['
            && rest.starts_with(':')
            && let Some((class, after)) = rest.split_once(']')
        {
            result.push_str(&format!("[{class}]"));
            *rest = after;
            continue;
        }
        if matches!(character, '\\' | '[' | '&' | '~') {
            result.push('\\');
        }
        result.push(character);
        if character == ']' {
            return;
        }
    }
}

fn take(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}
