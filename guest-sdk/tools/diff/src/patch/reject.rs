//! The text of a `.rej` file: unified for a unified diff, and otherwise a context diff.

use super::hunk::{Format, Hunk, Label, Patch, Side};

pub fn render(patch: &Patch, hunks: &[Hunk]) -> Vec<u8> {
    let is_unified = patch.format == Format::Unified;
    let (old_mark, new_mark) = if is_unified { ("---", "+++") } else { ("***", "---") };
    let mut text = format!("{old_mark} {}\n{new_mark} {}\n", title(&patch.old), title(&patch.new)).into_bytes();
    for hunk in hunks {
        if is_unified {
            text.extend(format!("@@ -{} +{} @@", counted_range(&hunk.old), counted_range(&hunk.new)).bytes());
            text.extend([&hunk.heading[..], b"\n"].concat());
            for (mark, line) in hunk.unified() {
                push_line(&mut text, &[mark], line);
            }
        } else {
            text.extend([b"***************", &hunk.heading[..], b"\n"].concat());
            let (old_end, new_end) = if patch.format == Format::Normal { ("", " -----") } else { (" ****", " ----") };
            for (side, mark, end) in [(&hunk.old, old_mark, old_end), (&hunk.new, new_mark, new_end)] {
                text.extend(format!("{mark} {}{end}\n", inclusive_range(side)).bytes());
                for line in &side.lines {
                    push_line(&mut text, &[line.mark, b' '], &line.text);
                }
            }
        }
    }
    text
}

fn push_line(text: &mut Vec<u8>, mark: &[u8], line: &[u8]) {
    text.extend([mark, line].concat());
    if !line.ends_with(b"\n") {
        text.extend(b"\n\\ No newline at end of file\n");
    }
}

fn title(label: &Label) -> String {
    format!("{}{}", label.name.as_deref().unwrap_or("/dev/null"), label.time)
}

fn counted_range(side: &Side) -> String {
    match side.lines.len() {
        0 => format!("{},0", side.start - 1),
        1 => side.start.to_string(),
        count => format!("{},{count}", side.start),
    }
}

fn inclusive_range(side: &Side) -> String {
    match side.lines.len() as i64 {
        0 => "0".to_owned(),
        1 => side.start.to_string(),
        count => format!("{},{}", side.start, side.start + count - 1),
    }
}
