//! Finds the lines that two texts do not share, by Myers's algorithm in linear space.
//!
//! Many alignments are equally short. The diff libraries each choose differently from GNU diff, whose choices people
//! and their test files expect, so ties are broken here.

use std::ops::Range;

/// After this many edits, the search for a midpoint settles for the furthest point that it has reached.
const COST_LIMIT: isize = 4096;

/// For each line of each text, whether it was changed. Equal lines have equal ids, and ids are small.
pub fn changed_lines(old: &[usize], new: &[usize], minimal: bool) -> [Vec<bool>; 2] {
    let kept = [(old, new), (new, old)]
        .map(|(lines, other)| if minimal { (0..lines.len()).collect() } else { lines_worth_matching(lines, other) });
    let diagonals = kept[0].len() + kept[1].len() + 3;
    let mut search = Search {
        old: kept[0].iter().map(|&index| old[index]).collect(),
        new: kept[1].iter().map(|&index| new[index]).collect(),
        forward: vec![0; diagonals],
        backward: vec![0; diagonals],
        minimal,
    };
    let (mut deleted, mut inserted) = (vec![true; old.len()], vec![true; new.len()]);
    for (x, y) in search.matches() {
        deleted[kept[0][x]] = false;
        inserted[kept[1][y]] = false;
    }
    slide_runs(old, &mut deleted, &inserted);
    slide_runs(new, &mut inserted, &deleted);
    [deleted, inserted]
}

/// The index of the first unchanged line at or after `start`.
pub fn run_end(changed: &[bool], start: usize) -> usize {
    start + changed.iter().skip(start).take_while(|&&flag| flag).count()
}

#[derive(Clone, Copy, PartialEq)]
enum Matches {
    None,
    Few,
    Many,
}

/// The indices of the lines to search among. A line that the other text lacks cannot match, and a very common line
/// (a blank one, say) amid such lines would match only by accident.
fn lines_worth_matching(lines: &[usize], other: &[usize]) -> Vec<usize> {
    let mut counts = vec![0usize; lines.len() + other.len()];
    for &id in other {
        counts[id] += 1;
    }
    let threshold = 5 * rough_sqrt(lines.len() / 64);
    let classify = |&id: &usize| match counts[id] {
        0 => Matches::None,
        count if count > threshold => Matches::Many,
        _ => Matches::Few,
    };
    let classes: Vec<_> = lines.iter().map(classify).collect();
    let mut keep: Vec<_> = classes.iter().map(|&class| class != Matches::None).collect();
    let mut offset = 0;
    for stretch in classes.split(|&class| class == Matches::Few) {
        let is_unmatched = |class: &Matches| *class == Matches::None;
        if let (Some(first), Some(last)) =
            (stretch.iter().position(is_unmatched), stretch.iter().rposition(is_unmatched))
        {
            drop_accidental_matches(&mut keep[offset + first..=offset + last]);
        }
        offset += stretch.len() + 1;
    }
    (0..lines.len()).filter(|&index| keep[index]).collect()
}

/// In a block of unmatched (`false`) and common (`true`) lines, drops the common lines that are sparse and deep inside.
fn drop_accidental_matches(keep: &mut [bool]) {
    let length = keep.len();
    if keep.iter().filter(|&&flag| flag).count() * 4 > length {
        return;
    }
    let inside = margin(keep.iter())..length - margin(keep.iter().rev());
    let mut index = 0;
    while index < length {
        let end = run_end(keep, index);
        if end - index <= rough_sqrt(length / 4) && inside.contains(&index) {
            keep[index..end].fill(false);
        }
        index = end + 1;
    }
}

/// Returns a block's margin, which ends at the third unmatched line in a row, or any unmatched line past the eighth.
fn margin<'a>(keep: impl Iterator<Item = &'a bool>) -> usize {
    let (mut distance, mut streak) = (0, 0);
    for &is_common in keep {
        streak = if is_common { 0 } else { streak + 1 };
        if streak == 3 || (streak > 0 && distance >= 8) {
            break;
        }
        distance += 1;
    }
    distance
}

/// The square root, rounded down to a power of two.
fn rough_sqrt(number: usize) -> usize {
    1 << (number.max(1).ilog2() / 2)
}

struct Search {
    old: Vec<usize>,
    new: Vec<usize>,
    /// For each diagonal `x - y`, the furthest `x` reached from the start and from the end.
    forward: Vec<isize>,
    backward: Vec<isize>,
    minimal: bool,
}

impl Search {
    /// The pairs of lines in a longest common subsequence, in no particular order.
    fn matches(&mut self) -> Vec<(usize, usize)> {
        let mut matches = Vec::new();
        let mut pending = vec![(0..self.old.len(), 0..self.new.len())];
        while let Some((mut xs, mut ys)) = pending.pop() {
            while !xs.is_empty() && !ys.is_empty() && self.old[xs.start] == self.new[ys.start] {
                matches.extend(xs.next().zip(ys.next()));
            }
            while !xs.is_empty() && !ys.is_empty() && self.old[xs.end - 1] == self.new[ys.end - 1] {
                matches.extend(xs.next_back().zip(ys.next_back()));
            }
            if !xs.is_empty() && !ys.is_empty() {
                let (x, y) = self.midpoint(xs.clone(), ys.clone());
                let (x, y) = (xs.start + x as usize, ys.start + y as usize);
                pending.push((xs.start..x, ys.start..y));
                pending.push((x..xs.end, y..ys.end));
            }
        }
        matches
    }

    /// A point halfway along a shortest edit path, relative to the starts of the ranges.
    fn midpoint(&mut self, xs: Range<usize>, ys: Range<usize>) -> (isize, isize) {
        let (old, new) = (&self.old[xs], &self.new[ys]);
        let (width, height) = (old.len() as isize, new.len() as isize);
        let delta = width - height;
        let slot = |diagonal: isize| (diagonal + height + 1) as usize;
        // The lowest and highest diagonals that `cost` edits reach from `center`.
        let reach = |center: isize, cost: isize| {
            let (low, high) = ((center - cost).max(-height), (center + cost).min(width));
            (low + ((low - center + cost) & 1), high - ((high - center + cost) & 1))
        };
        let descending = |(low, high): (isize, isize)| (0..=(high - low) / 2).map(move |step| high - 2 * step);
        let within = |diagonal: isize, (low, high): (isize, isize)| low <= diagonal && diagonal <= high;
        let (forward, backward) = (&mut self.forward, &mut self.backward);
        forward[slot(0)] = 0;
        backward[slot(delta)] = width;
        let mut cost = 0;
        loop {
            let (was_ahead, was_behind) = (reach(0, cost), reach(delta, cost));
            cost += 1;
            let (ahead, behind) = (reach(0, cost), reach(delta, cost));
            for k in descending(ahead) {
                let by_deletion = if k > was_ahead.0 { forward[slot(k - 1)] + 1 } else { 0 };
                let by_insertion = if k < was_ahead.1 { forward[slot(k + 1)] } else { 0 };
                let mut x = by_deletion.max(by_insertion);
                while x < width && x - k < height && old[x as usize] == new[(x - k) as usize] {
                    x += 1;
                }
                forward[slot(k)] = x;
                if delta & 1 == 1 && within(k, was_behind) && backward[slot(k)] <= x {
                    return (x, x - k);
                }
            }
            for k in descending(behind) {
                let by_insertion = if k > was_behind.0 { backward[slot(k - 1)] } else { isize::MAX };
                let by_deletion = if k < was_behind.1 { backward[slot(k + 1)] - 1 } else { isize::MAX };
                let mut x = by_insertion.min(by_deletion);
                while x > 0 && x - k > 0 && old[x as usize - 1] == new[(x - k) as usize - 1] {
                    x -= 1;
                }
                backward[slot(k)] = x;
                if delta & 1 == 0 && within(k, ahead) && x <= forward[slot(k)] {
                    return (x, x - k);
                }
            }
            if cost >= COST_LIMIT && !self.minimal {
                let points = descending(ahead).map(|k| (forward[slot(k)], forward[slot(k)] - k));
                let inside = points.filter(|&(x, y)| x <= width && y <= height && x + y < width + height);
                if let Some(point) = inside.max_by_key(|&(x, y)| x + y) {
                    return point;
                }
            }
        }
    }
}

/// Slides each run of changed lines over equal lines: to join its neighbours, and then to the last place where it
/// faces a change in the other text, or else as far down as it goes.
fn slide_runs(lines: &[usize], changed: &mut [bool], other: &[bool]) {
    // Whether the other text has a change at each position, indexed by the number of unchanged lines before it.
    let faces_change: Vec<bool> = other.split(|&flag| !flag).map(|run| !run.is_empty()).collect();
    let mut run = Run { changed, start: 0, end: 0, unchanged_before: 0 };
    while run.start < lines.len() {
        run.end = run_end(run.changed, run.start);
        if run.end > run.start {
            let mut facing_end;
            loop {
                let length = run.end - run.start;
                while run.start > 0 && lines[run.start - 1] == lines[run.end - 1] {
                    run.slide_up();
                }
                facing_end = faces_change[run.unchanged_before].then_some(run.end);
                while run.end < lines.len() && lines[run.start] == lines[run.end] {
                    run.slide_down();
                    if faces_change[run.unchanged_before] {
                        facing_end = Some(run.end);
                    }
                }
                if run.end - run.start == length {
                    break;
                }
            }
            while facing_end.is_some_and(|end| end < run.end) {
                run.slide_up();
            }
        }
        run.start = run.end + 1;
        run.unchanged_before += 1;
    }
}

/// A run of changed lines, which absorbs any other run that it touches while sliding.
struct Run<'a> {
    changed: &'a mut [bool],
    start: usize,
    end: usize,
    unchanged_before: usize,
}

impl Run<'_> {
    fn slide_up(&mut self) {
        self.end -= 1;
        self.changed.swap(self.start - 1, self.end);
        self.unchanged_before -= 1;
        while self.start > 0 && self.changed[self.start - 1] {
            self.start -= 1;
        }
    }

    fn slide_down(&mut self) {
        self.changed.swap(self.start, self.end);
        self.unchanged_before += 1;
        self.start += 1;
        self.end = run_end(self.changed, self.end);
    }
}
