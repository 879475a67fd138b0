//! The reference solver: simulated annealing with a fixed seed and a fixed number of sweeps.

use guest_sdk::Random;

use crate::formula::{Formula, is_always_true, variable_of};

const SWEEPS: usize = 1000;
/// Small formulas get several tries, until this many flips have been considered.
const LEAST_EFFORT: usize = 2_000_000;
const MOST_TRIES: usize = 20;
const TEMPERATURES: [f64; 2] = [0.55, 0.1];

/// The most clauses that it satisfies.
pub fn solve(formula: &Formula) -> usize {
    // For each variable, the clauses that it satisfies when it is false, and when it is true.
    let mut supports = vec![[Vec::new(), Vec::new()]; formula.variables];
    for (index, clause) in formula.clauses.iter().enumerate().filter(|(_, clause)| !is_always_true(clause)) {
        clause.iter().for_each(|literal| supports[variable_of(*literal)][usize::from(*literal > 0)].push(index));
    }
    let mut random = Random::new(0);
    let tries = LEAST_EFFORT.div_ceil(SWEEPS.saturating_mul(formula.variables)).min(MOST_TRIES);
    (0..tries).map(|_| anneal(formula, &supports, &mut random)).max().unwrap_or(0)
}

fn anneal(formula: &Formula, supports: &[[Vec<usize>; 2]], random: &mut Random) -> usize {
    let mut values = vec![false; formula.variables];
    let mut true_literals = vec![0_u32; formula.clauses.len()];
    supports.iter().flat_map(|[when_false, _]| when_false).for_each(|clause| true_literals[*clause] += 1);
    let mut satisfied = formula.satisfied(&values);
    let mut best = satisfied;
    for sweep in 0..SWEEPS {
        let temperature = TEMPERATURES[0] + (TEMPERATURES[1] - TEMPERATURES[0]) * sweep as f64 / SWEEPS as f64;
        let odds_per_clause = (-1.0 / temperature).exp();
        for (value, supported) in values.iter_mut().zip(supports) {
            let (losing, gaining) = (&supported[usize::from(*value)], &supported[usize::from(!*value)]);
            let broken = losing.iter().filter(|clause| true_literals[**clause] == 1).count();
            let mended = gaining.iter().filter(|clause| true_literals[**clause] == 0).count();
            if broken <= mended || random.chance(odds_per_clause.powi((broken - mended) as i32)) {
                losing.iter().for_each(|clause| true_literals[*clause] -= 1);
                gaining.iter().for_each(|clause| true_literals[*clause] += 1);
                (*value, satisfied) = (!*value, satisfied + mended - broken);
                best = best.max(satisfied);
            }
        }
    }
    best
}
