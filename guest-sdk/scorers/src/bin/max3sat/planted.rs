//! Formulas that a hidden assignment satisfies, after Barthel and others (2002), "Hiding solutions in random
//! satisfiability problems".
//!
//! Half of all literals are true, so counting a variable's signs tells nothing of its value. Clauses with two true literals
//! correlate pairs of variables, which message passing can use. All others have an odd number, so they are equations
//! modulo 2. A formula is hardest where it has too few of the first kind for one method, and too many for the other.

use guest_sdk::Random;

use crate::formula::Formula;

/// So dense that an assignment which is unrelated to the hidden one gets about 0.6 of the way from chance.
const CLAUSES_PER_VARIABLE: usize = 16;
/// The variables, and the part of the clauses that have two true literals.
pub const LADDER: [(usize, f64); 12] = [
    (1500, 0.2),
    (1200, 0.007),
    (2000, 0.14),
    (700, 0.05),
    (1000, 0.09),
    (1000, 0.02),
    (2000, 0.12),
    (2500, 0.005),
    (1200, 0.06),
    (1500, 0.015),
    (2000, 0.1),
    (2000, 0.04),
];

/// A formula, and the assignment that satisfies it.
pub fn formula(variables: usize, two_true: f64, random: &mut Random) -> (Formula, Vec<bool>) {
    let values: Vec<bool> = (0..variables).map(|_| random.chance(0.5)).collect();
    let three_true = 0.25 - two_true / 2.0;
    let mut formula = Formula::random(variables, CLAUSES_PER_VARIABLE * variables, random);
    for clause in &mut formula.clauses {
        let draw = random.uniform(0.0, 1.0);
        let mut are_true = [true, draw < three_true + two_true, draw < three_true];
        random.shuffle(&mut are_true);
        for (literal, is_true) in clause.iter_mut().zip(are_true) {
            let number = literal.abs();
            *literal = if values[number as usize - 1] == is_true { number } else { -number };
        }
    }
    (formula, values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::variable_of;

    #[test]
    fn the_hidden_assignment_satisfies_every_clause_and_a_vote_does_not_find_it() {
        let (formula, values) = formula(2000, 0.1, &mut Random::new(1));
        assert_eq!(formula.satisfied(&values), formula.clauses.len());
        let mut votes = vec![0; 2000];
        formula.clauses.iter().flatten().for_each(|literal| votes[variable_of(*literal)] += literal.signum());
        let right = votes.iter().zip(&values).filter(|(vote, value)| (**vote > 0) == **value).count();
        assert!((920..1080).contains(&right), "{right}");
    }
}
