//! Files in which only the text between OpenEvolve's markers may change.

const START: &str = "EVOLVE-BLOCK-START";
const END: &str = "EVOLVE-BLOCK-END";

/// Returns the marker on a line, if the line is a comment that holds a marker.
fn marker_on(line: &str) -> Option<&'static str> {
    if !line.trim_start().starts_with(['#', '/']) {
        return None;
    }
    [START, END].into_iter().find(|marker| line.contains(marker))
}

/// Returns the text with nothing between each pair of markers.
pub(super) fn emptied(text: &str) -> String {
    let mut kept = String::new();
    let mut is_inside = false;
    for line in text.trim_start_matches('\u{feff}').split_inclusive('\n') {
        let is_marker = marker_on(line).is_some();
        if is_marker || !is_inside {
            kept += line;
        }
        if is_marker {
            is_inside = !is_inside;
        }
    }
    kept
}

/// Returns the lines outside the blocks, markers included, with their numbers. The blocks divide these lines into
/// parts, so there is one more part than there are blocks.
///
/// Blank lines and spaces at a line's end are left out, since editors change them.
pub(super) fn frozen_parts(text: &str) -> Result<Vec<Vec<(usize, &str)>>, String> {
    let mut parts = Vec::new();
    let mut part = Vec::new();
    let mut is_inside = false;
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let Some(marker) = marker_on(line) else {
            if !is_inside && !line.trim().is_empty() {
                part.push((number, line.trim_end()));
            }
            continue;
        };
        let expected = if is_inside { END } else { START };
        if marker != expected {
            return Err(format!("the {marker} on line {number} is out of place"));
        }
        if is_inside {
            parts.push(std::mem::take(&mut part));
        }
        part.push((number, line.trim_end()));
        is_inside = !is_inside;
    }
    if is_inside {
        return Err(format!("its last block has no {END}"));
    }
    parts.push(part);
    Ok(parts)
}

/// Fails with the first difference between `before` and `after` outside the blocks.
pub(super) fn check_unchanged(before: &str, after: &str) -> Result<(), String> {
    let before = frozen_parts(before)?.concat();
    let after = frozen_parts(after)?.concat();
    let equal_lines = before.iter().zip(&after).take_while(|((_, old), (_, new))| old == new).count();
    match (before.get(equal_lines), after.get(equal_lines)) {
        (None, None) => Ok(()),
        (Some((_, line)), Some((number, _))) => {
            Err(format!("line {number} is outside the blocks, and must be `{line}`"))
        }
        (None, Some((number, _))) => Err(format!("line {number} is added outside the blocks")),
        (Some((_, line)), None) => Err(format!("`{line}` is missing outside the blocks")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_inside_of_a_block_may_change() {
        let before =
            "a\n# EVOLVE-BLOCK-START\nb\n# EVOLVE-BLOCK-END\nc\n  # EVOLVE-BLOCK-START\nd\n  # EVOLVE-BLOCK-END\n";
        let check = |old: &str, new: &str| check_unchanged(before, &before.replacen(old, new, 1));
        for (old, new) in [("b\n", "x\ny\n"), ("d\n", ""), ("c\n", "c \r\n\n")] {
            assert_eq!(check(old, new), Ok(()));
        }
        assert_eq!(check("c", " c").unwrap_err(), "line 5 is outside the blocks, and must be `c`");
        let escapes = [
            ("a\n", ""),
            ("b\n", "# EVOLVE-BLOCK-END\nb\n"),
            ("# EVOLVE-BLOCK-END\nc", "c\n# EVOLVE-BLOCK-END"),
            (before, "b"),
        ];
        for (old, new) in escapes {
            assert!(check(old, new).is_err(), "{new}");
        }
        assert!(check_unchanged(before, &format!("{before}e")).is_err());
    }
}
