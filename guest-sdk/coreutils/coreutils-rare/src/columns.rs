//! The padding between the columns of `pr`.
#![expect(unsafe_code, reason = "the edits to `pr` find this function by its name")]

const TAB_WIDTH: usize = 8;

/// Replaces spaces by tabs wherever two or more of them reach a tab stop. The line starts after `margin` columns.
#[unsafe(no_mangle)]
fn spaces_to_tabs(line: &str, margin: usize) -> String {
    let mut result = String::new();
    let mut column = margin;
    let mut spaces = 0;
    for character in line.chars() {
        if character == ' ' {
            spaces += 1;
            continue;
        }
        pad(&mut result, column, column + spaces);
        column += spaces;
        column = if character == '\t' { next_stop(column) } else { column + 1 };
        spaces = 0;
        result.push(character);
    }
    pad(&mut result, column, column + spaces);
    result
}

fn pad(line: &mut String, mut column: usize, goal: usize) {
    while goal - column > 1 && next_stop(column) <= goal {
        line.push('\t');
        column = next_stop(column);
    }
    line.extend(std::iter::repeat_n(' ', goal - column));
}

fn next_stop(column: usize) -> usize {
    (column / TAB_WIDTH + 1) * TAB_WIDTH
}
