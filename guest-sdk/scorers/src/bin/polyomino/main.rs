//! Scores a packing of polyominoes by the part of its rectangle that they cover.

mod cutting;

use std::collections::{BTreeSet, HashMap};

use forkflush_scorers::or_blame_case;
use guest_sdk::generator::{Generated, Order};
use guest_sdk::scorer::{self, Case, Score, Verdict};
use guest_sdk::{Random, Reader, Result};

/// The first three span the range, since there are three samples.
const PIECE_COUNTS: [usize; 5] = [100, 1000, 10_000, 300, 3000];
/// For pieces that are cut from a rectangle: about how many, and the side of a square of their mean size.
const CUTS: [(usize, i64); 6] = [(40, 4), (120, 5), (50, 7), (400, 4), (300, 6), (150, 6)];
const LARGEST_PIECE: i64 = 10;
const LONGEST_SIDE: i64 = 1_000_000;

type Cell = (i64, i64);

fn main() {
    scorer::run_with_generator(|case| or_blame_case(judge(case)), generate);
}

fn judge(case: &Case) -> Verdict {
    let (pieces, mut output) = (read_pieces(case.input())?, case.output());
    let mut line = output.line("`width height`")?;
    let (width, height) = (line.within("the width", 1..=LONGEST_SIDE)?, line.within("the height", 1..=LONGEST_SIDE)?);
    line.finish()?;
    let mut owners = HashMap::new();
    for (number, piece) in (1..).zip(&pieces) {
        let mut line = output.line(format_args!("`x y turns mirrored` of piece {number}"))?;
        let (x, y) = (line.read::<i32>("x")?, line.read::<i32>("y")?);
        let (turns, mirrored) = (line.within("turns", 0..=3)?, line.within("mirrored", 0..=1)?);
        line.finish()?;
        for cell in piece.iter().map(|cell| turned(*cell, turns, mirrored == 1)) {
            let (x, y) = (cell.0 + i64::from(x), cell.1 + i64::from(y));
            if !(0..width).contains(&x) || !(0..height).contains(&y) {
                return Err(format!("piece {number} covers ({x}, {y}), outside {width} x {height}").into());
            }
            if let Some(other) = owners.insert((x, y), number) {
                return Err(format!("pieces {other} and {number} both cover ({x}, {y})").into());
            }
        }
    }
    output.finish()?;
    let (area, covered) = (width * height, owners.len() as i64);
    let feedback = format!("{} pieces in {width} x {height}, with {} empty cells", pieces.len(), area - covered);
    Ok(Score::new(covered as f64 / area as f64, feedback))
}

fn turned((x, y): Cell, turns: u8, is_mirrored: bool) -> Cell {
    (0..turns).fold((if is_mirrored { -x } else { x }, y), |(x, y), _| (-y, x))
}

fn read_pieces(mut input: Reader) -> Result<Vec<Vec<Cell>>> {
    let count: u32 = input.within("the number of pieces", 1..=u32::MAX)?;
    let read_piece = |input: &mut Reader| {
        let size = input.within("a piece's size", 1..=u16::MAX)?;
        let read_cell = |_| Ok((input.read::<i32>("x")?.into(), input.read::<i32>("y")?.into()));
        let cells = (0..size).map(read_cell).collect::<Result<Vec<Cell>>>()?;
        let has_repeat = BTreeSet::from_iter(&cells).len() < cells.len();
        if has_repeat { Err(input.error("a piece has the same cell twice")) } else { Ok(cells) }
    };
    let pieces = (0..count).map(|_| read_piece(&mut input)).collect::<Result<_>>()?;
    input.finish().map(|()| pieces)
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    let pieces = if order.params.get("planted") == Ok(1) {
        let (count, side) = *order.rung(&CUTS);
        cutting::pieces(count, side, random)
    } else {
        (0..*order.rung(&PIECE_COUNTS)).map(|_| grow(random)).collect()
    };
    let mut input = format!("{}\n", pieces.len());
    for piece in pieces {
        input += &piece.len().to_string();
        input.extend(piece.iter().map(|(x, y)| format!(" {x} {y}")));
        input.push('\n');
    }
    Ok(Generated::new(input))
}

/// A connected piece that touches both axes.
fn grow(random: &mut Random) -> Vec<Cell> {
    // Small pieces fill any gap, so they are kept rare.
    let size = random.within(1..=LARGEST_PIECE).max(random.within(1..=LARGEST_PIECE)) as usize;
    let mut cells = vec![(0, 0)];
    while cells.len() < size {
        let ((x, y), (dx, dy)) = (*random.pick(&cells), *random.pick(&[(1, 0), (0, 1), (-1, 0), (0, -1)]));
        if !cells.contains(&(x + dx, y + dy)) {
            cells.push((x + dx, y + dy));
        }
    }
    let (left, bottom) = cells.iter().fold((0, 0), |(left, bottom), (x, y)| (left.min(*x), bottom.min(*y)));
    cells.sort_unstable();
    cells.iter().map(|(x, y)| (x - left, y - bottom)).collect()
}

#[cfg(test)]
mod tests {
    use guest_sdk::generator::Set;

    use super::*;

    /// An L of four cells, and a domino.
    const PIECES: &str = "2\n4 0 0 1 0 2 0 0 1\n2 0 0 1 0\n";

    #[test]
    fn it_agrees_with_painting_a_grid_by_matrices() {
        const MATRICES: [[i64; 4]; 4] = [[1, 0, 0, 1], [0, -1, 1, 0], [-1, 0, 0, -1], [0, 1, -1, 0]];
        let (pieces, mut random) = (read_pieces(Case::new(PIECES, "").input()).unwrap(), Random::new(1));
        let mut valid = 0;
        for _ in 0..5000 {
            let (mut output, mut paint) = (String::from("4 3\n"), [[0; 20]; 20]);
            for piece in &pieces {
                let [x, y, turns, mirrored] = [3, 2, 3, 1].map(|most| random.within(0..=most));
                output += &format!("{x} {y} {turns} {mirrored}\n");
                let ([a, b, c, d], sign) = (MATRICES[turns as usize], 1 - 2 * mirrored);
                for (u, v) in piece {
                    paint[(8 + x + a * sign * u + b * v) as usize][(8 + y + c * sign * u + d * v) as usize] += 1;
                }
            }
            let inside = paint[8..12].iter().flat_map(|column| &column[8..11]).filter(|coats| **coats == 1).count();
            assert_eq!(judge(&Case::new(PIECES, &output)).ok().map(|it| it.value), (inside == 6).then_some(0.5));
            valid += usize::from(inside == 6);
        }
        assert!(valid > 100);
    }

    #[test]
    fn almost_valid_packings_are_explained() {
        assert_eq!(judge(&Case::new(PIECES, "3 2\n0 0 0 0\n1 1 0 0")).unwrap().value, 1.0);
        for (output, feedback) in [
            ("3 2\n0 0 0 0\n0 1 0 0", "pieces 1 and 2 both cover (0, 1)"),
            ("3 2\n0 0 0 0\n2 1 0 0", "piece 2 covers (3, 1), outside 3 x 2"),
            ("3 2\n0 0 0 0", "expected `x y turns mirrored` of piece 2"),
            ("3 2\n0 0 4 0\n1 1 0 0", "turns (a whole number from 0 to 3)"),
            ("3 2\n0 0 0 0\n1 1 0 0\n0", "expected nothing more"),
            ("-3 -2\n0 0 0 0\n1 1 0 0", "the width"),
        ] {
            assert!(judge(&Case::new(PIECES, output)).unwrap_err().to_string().contains(feedback), "{output}");
        }
    }

    #[test]
    fn the_largest_case_has_ten_thousand_pieces_that_fit_side_by_side() {
        let made = generate(&Order::new(Set::Scored, 3, ""), &mut Random::new(1)).unwrap();
        let places: String = (0..10_000).map(|number| format!("{} 0 0 0\n", 10 * number)).collect();
        assert!(judge(&made.case(format!("100000 10\n{places}"))).unwrap().feedback.starts_with("10000 pieces"));
    }
}
