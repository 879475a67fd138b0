//! Cuts a rectangle into ragged pieces, so that a packing without gaps is known to exist.

use guest_sdk::Random;

use crate::{Cell, turned};

/// How often each cell is offered to a neighbouring piece. After this many, nothing is left of the first, straight cuts.
const OFFERS_PER_CELL: usize = 300;
/// The eight cells around one, in order. Those at even places share a side with it.
const RING: [Cell; 8] = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];

struct Board {
    width: i64,
    height: i64,
    /// The piece that has each cell, row by row.
    owners: Vec<usize>,
}

/// About `count` pieces, each turned at random and in a random order. A piece has `side`² cells, give or take a quarter.
pub fn pieces(count: usize, side: i64, random: &mut Random) -> Vec<Vec<Cell>> {
    let mut pieces = cut(count, side, random);
    random.shuffle(&mut pieces);
    for piece in &mut pieces {
        let (turns, is_mirrored) = (random.below(4) as u8, random.chance(0.5));
        let cells: Vec<Cell> = piece.iter().map(|cell| turned(*cell, turns, is_mirrored)).collect();
        let (left, bottom) = cells.iter().fold(cells[0], |(left, bottom), (x, y)| (left.min(*x), bottom.min(*y)));
        *piece = cells.iter().map(|(x, y)| (x - left, y - bottom)).collect();
        piece.sort_unstable();
    }
    pieces
}

/// The pieces where they lie. They start as squares, which then take cells from each other.
fn cut(count: usize, side: i64, random: &mut Random) -> Vec<Vec<Cell>> {
    let columns = ((count as f64).sqrt() * random.uniform(0.7, 1.0)).round() as i64;
    let rows = (count as f64 / columns as f64).round() as i64;
    let (width, height) = (columns * side, rows * side);
    let cells: Vec<Cell> = (0..width * height).map(|at| (at % width, at / width)).collect();
    let owners = cells.iter().map(|(x, y)| (y / side * columns + x / side) as usize).collect();
    let mut board = Board { width, height, owners };

    let mean = side * side;
    let mut sizes = vec![mean; (columns * rows) as usize];
    for _ in 0..OFFERS_PER_CELL * cells.len() {
        let at = random.below(cells.len());
        let ((x, y), (dx, dy)) = (cells[at], RING[2 * random.below(4)]);
        let giver = board.owners[at];
        let Some(taker) = board.owner((x + dx, y + dy)) else { continue };
        let sizes_allow = sizes[giver] > mean - mean / 4 && sizes[taker] < mean + mean / 4;
        if giver != taker && sizes_allow && board.can_spare((x, y), giver) {
            board.owners[at] = taker;
            sizes[giver] -= 1;
            sizes[taker] += 1;
        }
    }

    let mut pieces = vec![Vec::new(); sizes.len()];
    for (cell, owner) in cells.into_iter().zip(board.owners) {
        pieces[owner].push(cell);
    }
    pieces
}

impl Board {
    fn owner(&self, (x, y): Cell) -> Option<usize> {
        let is_inside = (0..self.width).contains(&x) && (0..self.height).contains(&y);
        is_inside.then(|| self.owners[(y * self.width + x) as usize])
    }

    /// Whether the piece is sure to stay connected without the cell: its neighbours there are joined around it.
    fn can_spare(&self, (x, y): Cell, piece: usize) -> bool {
        let has = RING.map(|(dx, dy)| self.owner((x + dx, y + dy)) == Some(piece));
        let ends_a_group = |at: &usize| has[*at] && !(has[at + 1] && has[(at + 2) % 8]);
        (0..8).step_by(2).filter(ends_a_group).count() == 1
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_pieces_are_connected_differ_and_fill_a_rectangle() {
        let pieces = cut(30, 5, &mut Random::new(1));
        let (right, top) = *pieces.iter().flatten().max().unwrap();
        assert_eq!(BTreeSet::from_iter(pieces.iter().flatten()).len() as i64, (right + 1) * (top + 1));
        for piece in &pieces {
            let mut reached = BTreeSet::from([piece[0]]);
            for (x, y) in piece.repeat(piece.len()) {
                if reached.iter().any(|(u, v)| (u - x).abs() + (v - y).abs() == 1) {
                    reached.insert((x, y));
                }
            }
            assert!(reached.len() == piece.len() && (19..=31).contains(&piece.len()));
        }
        let shapes = BTreeSet::from_iter(super::pieces(30, 5, &mut Random::new(1)));
        assert_eq!(shapes.len(), pieces.len());
    }
}
