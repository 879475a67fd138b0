//! Scores an assignment by its attainment: 0 for what a random one satisfies, and 1 for the reference.
//!
//! The reference is the count in the answer file, or else what the reference solver satisfies.

mod formula;
mod planted;
mod reference;

use forkflush_scorers::or_blame_case;
use formula::Formula;
use guest_sdk::generator::{Generated, Order};
use guest_sdk::scorer::{self, Case, Score, Verdict};
use guest_sdk::{Error, Random, Result};

fn main() {
    scorer::run_with_generator(|case| or_blame_case(judge(case)), generate);
}

fn judge(case: &Case) -> Verdict {
    let (formula, mut output) = (Formula::read(case.input())?, case.output());
    let stated = match case.answer() {
        Ok(mut answer) => Some(answer.within("the reference solver's count", 0..=formula.clauses.len())?),
        Err(_) => None,
    };
    let read_value = |number| Ok(output.within(format_args!("the value of variable {number}"), 0..=1)? == 1);
    let values = (1..=formula.variables).map(read_value).collect::<Result<Vec<_>>>()?;
    output.finish()?;
    let reference = stated.unwrap_or_else(|| reference::solve(&formula));
    let (satisfied, by_chance) = (formula.satisfied(&values), formula.satisfied_by_chance());
    if reference as f64 <= by_chance {
        return Err(Error::Fault("the reference does no better than chance, so attainment is not defined".into()));
    }
    let holder = if case.params().get("planted") == Ok(1) { "the reference" } else { "the reference solver" };
    let feedback = format!(
        "{satisfied} of {} clauses are satisfied; {holder} has {reference}, and chance {by_chance:.1}",
        formula.clauses.len()
    );
    Ok(Score::new((satisfied as f64 - by_chance) / (reference as f64 - by_chance), feedback))
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    if order.params.get("planted") == Ok(1) {
        let (variables, two_true) = *order.rung(&planted::LADDER);
        let (formula, values) = planted::formula(variables, two_true, random);
        let input = format!("c two-true {two_true}\n{formula}");
        return Ok(Generated::new(input).with_answer(format!("{}\n", formula.satisfied(&values))));
    }
    let variables: usize = order.params.within("variables", 10..=100_000)?;
    let count = (variables as f64 * order.params.within("ratio", 1.0..=10.0)?).round() as usize;
    let formula = Formula::random(variables, count, random);
    Ok(Generated::new(formula.to_string()).with_answer(format!("{}\n", reference::solve(&formula))))
}

#[cfg(test)]
mod tests {
    use guest_sdk::generator::Set;

    use super::*;

    /// As SATLIB's files are: comments, uneven spaces, and `%` and `0` after the last clause.
    const SATLIB: &str = "c a comment\nc\np cnf 3  4 \n 1 -2 3 0\n-1 2 0\n-3\n-1 0\n2 2 0\n%\n0\n\n";

    #[test]
    fn attainment_agrees_with_trying_every_assignment() {
        let made = generate(&Order::new(Set::Scored, 1, "variables=10 ratio=8"), &mut Random::new(3)).unwrap();
        let text = String::from_utf8(made.input.clone()).unwrap();
        let count = |bits: u32| {
            let is_true = |word: &str| {
                word.parse::<i32>().is_ok_and(|it| it != 0 && (bits >> (it.abs() - 1) & 1 == 1) == (it > 0))
            };
            text.lines().skip(1).filter(|clause| clause.split(' ').any(is_true)).count() as f64
        };
        let (best, mean) = ((0..1024).map(count).fold(0.0, f64::max), (0..1024).map(count).sum::<f64>() / 1024.0);
        assert!(best < 80.0);
        for bits in 0..1024 {
            let output: String = (0..10).map(|place| format!("{} ", bits >> place & 1)).collect();
            assert!((judge(&made.case(output)).unwrap().value - (count(bits) - mean) / (best - mean)).abs() < 1e-12);
        }
    }

    #[test]
    fn a_satlib_file_needs_no_answer_file() {
        for text in [SATLIB.to_owned(), format!("\u{feff}{}", SATLIB.replace('\n', "\r\n"))] {
            let score = judge(&Case::new(text, "1 1 0")).unwrap();
            assert_eq!(score.value, 1.0);
            assert_eq!(score.feedback, "4 of 4 clauses are satisfied; the reference solver has 4, and chance 2.9");
        }
    }

    #[test]
    fn a_broken_formula_is_the_tasks_fault_and_a_broken_assignment_the_solutions() {
        for input in [SATLIB.replace("3  4", "3 5"), SATLIB.replace("-3", "-4"), SATLIB.replace("cnf", "wcnf")] {
            assert!(matches!(judge(&Case::new(&input, "1 1 0")), Err(Error::Fault(_))), "{input}");
        }
        for output in ["", "1 1", "1 1 0 0", "1 1 2", "1 1 -0.0", "110"] {
            assert!(matches!(judge(&Case::new(SATLIB, output)), Err(Error::Invalid(_))), "{output}");
        }
    }
}
