//! Finds where a hunk fits.

use super::hunk::Hunk;

pub struct Search<'a> {
    pub lines: &'a [&'a [u8]],
    /// How many lines of the file the earlier hunks have consumed.
    pub consumed: i64,
    /// How far from its stated place the last hunk was found.
    pub offset: i64,
    pub ignore_blanks: bool,
}

impl Search<'_> {
    /// The nearest line at which the hunk fits, if `fuzz` lines of context at each end may differ.
    pub fn find(&self, hunk: &Hunk, fuzz: i64) -> Option<i64> {
        let guess = hunk.old.start + self.offset;
        let length = hunk.old.lines.len() as i64;
        if length == 0 {
            return (guess > 0).then_some(guess);
        }
        // If one end of the hunk has less context, it must touch that end of the file, until fuzz evens the ends out.
        let (leading, trailing) = hunk.context();
        let head = fuzz + leading - leading.max(trailing);
        let tail = fuzz + trailing - leading.max(trailing);
        let lowest = self.consumed + 1;
        let highest = self.lines.len() as i64 - length + tail.max(0) + 1;
        let fits = |start: &i64| self.matches(hunk, *start, head.max(0), tail.max(0));
        if head < 0 && hunk.old.start <= 1 {
            return if self.consumed <= leading && fits(&1) { Some(1) } else { None };
        }
        if tail < 0 {
            return Some(highest).filter(|start| *start >= lowest).filter(fits);
        }
        let nearest = (guess - highest).max(0);
        for distance in nearest..=(highest - guess).max(guess - lowest) {
            if guess + distance <= highest && fits(&(guess + distance)) {
                return Some(guess + distance);
            }
            if guess - distance >= lowest && fits(&(guess - distance)) {
                return Some(guess - distance);
            }
        }
        None
    }

    fn matches(&self, hunk: &Hunk, start: i64, head: i64, tail: i64) -> bool {
        start >= 1
            && (head..hunk.old.lines.len() as i64 - tail).all(|index| {
                let wanted = &hunk.old.lines[index as usize].text;
                match self.lines.get((start + index - 1) as usize) {
                    Some(line) if self.ignore_blanks => squeeze(line) == squeeze(wanted),
                    Some(line) => line == wanted,
                    None => false,
                }
            })
    }
}

/// The line with one space for each run of blanks, and none at its end.
fn squeeze(line: &[u8]) -> Vec<u8> {
    let mut bytes: Vec<u8> = line.iter().map(|&byte| if matches!(byte, b'\t' | b'\n') { b' ' } else { byte }).collect();
    bytes.dedup_by(|next, last| *next == b' ' && *last == b' ');
    bytes.pop_if(|last| *last == b' ');
    bytes
}
