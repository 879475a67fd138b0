//! Learning with errors: a case scores 1 if the secret is recovered, and otherwise 0.

use forkflush_scorers::or_blame_case;
use guest_sdk::generator::{Generated, Order, Set};
use guest_sdk::scorer::{self, Case, Score, Verdict};
use guest_sdk::{Random, Result};

const MODULUS: i64 = 521;
/// Each rung's dimension, and the standard deviation of its noise.
const LADDER: [(usize, f64); 16] = [
    (10, 2.0),
    (14, 3.0),
    (18, 3.0),
    (22, 2.0),
    (22, 4.0),
    (26, 2.0),
    (26, 4.0),
    (30, 2.0),
    (30, 4.0),
    (36, 3.0),
    (42, 3.0),
    (48, 3.0),
    (54, 3.0),
    (60, 3.0),
    (70, 3.0),
    (80, 3.0),
];
/// Dimensions that lie close together where lattice reduction begins to fail, so that each advance is seen.
const STEEP_LADDER: [usize; 16] = [16, 22, 28, 36, 46, 52, 54, 56, 58, 60, 62, 64, 66, 68, 70, 72];
const STEEP_NOISE: f64 = 3.0;
const SAMPLES_PER_DIMENSION: usize = 4;
/// The sample cases are every fourth rung, so that a few span the ladder.
const SAMPLE_STRIDE: usize = 4;

fn main() {
    scorer::run_with_generator(|case| or_blame_case(judge(case)), generate);
}

fn judge(case: &Case) -> Verdict {
    let (mut input, mut output) = (case.input(), case.output());
    let (dimension, samples): (usize, usize) = (input.within("n", 1..=1_000_000)?, input.within("m", 1..=1_000_000)?);
    let (modulus, noise): (i64, f64) = (input.within("q", 2..=1 << 31)?, input.read("sigma")?);
    let read_sample = |_| Ok((input.list::<i64>("an entry of a", dimension)?, input.read::<i64>("b")?));
    let rows = (0..samples).map(read_sample).collect::<Result<Vec<_>>>()?;
    input.finish()?;
    let mut answer = case.answer()?;
    let secret =
        (0..dimension).map(|_| answer.within("an entry of the secret", -1..=1)).collect::<Result<Vec<i64>>>()?;
    answer.finish()?;

    let read_entry = |number| output.within(format_args!("entry {number} of the secret"), -1..=1);
    let guess = (1..=dimension).map(read_entry).collect::<Result<Vec<i64>>>()?;
    output.finish()?;
    if guess == secret {
        return Ok(Score::new(1.0, format!("n = {dimension}, sigma = {noise}: recovered")));
    }
    let mut squares = 0.0;
    for (row, b) in &rows {
        let error = (b - dot(row, &guess)).rem_euclid(modulus);
        squares += (error.min(modulus - error) as f64).powi(2);
    }
    // It tells nothing that the input does not.
    let spread = (squares / samples as f64).sqrt();
    Ok(Score::new(
        0.0,
        format!("n = {dimension}, sigma = {noise}: not the secret; b - a.s has a spread of {spread:.1}"),
    ))
}

fn dot(row: &[i64], secret: &[i64]) -> i64 {
    row.iter().zip(secret).map(|(a, s)| a * s).sum()
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    let stride = if order.set == Set::Sample { SAMPLE_STRIDE } else { 1 };
    let rung = (order.number % LADDER.len() * stride + LADDER.len() - 1) % LADDER.len();
    let is_steep = order.params.get("steep") == Ok(1);
    let (dimension, noise) = if is_steep { (STEEP_LADDER[rung], STEEP_NOISE) } else { LADDER[rung] };
    let samples = SAMPLES_PER_DIMENSION * dimension;
    let line = |numbers: &[i64]| Vec::from_iter(numbers.iter().map(i64::to_string)).join(" ") + "\n";
    let secret: Vec<i64> = (0..dimension).map(|_| random.within(-1..=1)).collect();
    let mut input = format!("{dimension} {samples} {MODULUS} {noise}\n");
    for _ in 0..samples {
        let mut row: Vec<i64> = (0..dimension).map(|_| random.within(0..=MODULUS - 1)).collect();
        row.push((dot(&row, &secret) + (noise * random.normal()).round() as i64).rem_euclid(MODULUS));
        input += &line(&row);
    }
    Ok(Generated::new(input).with_answer(line(&secret)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_rung() -> Generated {
        generate(&Order::new(Set::Scored, 1, ""), &mut Random::new(1)).unwrap()
    }

    #[test]
    fn the_one_secret_that_fits_the_samples_is_the_one_that_scores() {
        let made = first_rung();
        let text = String::from_utf8(made.input.clone()).unwrap();
        let rows = text.lines().skip(1).map(|line| line.split(' ').map(|it| it.parse().unwrap()).collect());
        let rows: Vec<Vec<i64>> = rows.collect();
        let candidates = (0..3_i64.pow(10)).map(|code| Vec::from_iter((0..10).map(|at| code / 3_i64.pow(at) % 3 - 1)));
        let fits = |secret: &Vec<i64>| {
            rows.iter()
                .all(|row| (row[10] - (0..10).map(|at| row[at] * secret[at]).sum::<i64>() + 12).rem_euclid(521) <= 24)
        };
        let [secret] = &Vec::from_iter(candidates.filter(fits))[..] else { panic!("the secret is not unique") };
        let score = |secret: &[i64]| judge(&made.case(String::from_iter(secret.iter().map(|it| format!("{it}\n")))));
        assert_eq!(score(secret).unwrap().value, 1.0);
        for at in 0..10 {
            let mut near = secret.clone();
            near[at] = if near[at] == 0 { 1 } else { 0 };
            assert_eq!(score(&near).unwrap().value, 0.0);
        }
    }

    #[test]
    fn a_guess_must_have_the_secrets_shape() {
        for ending in ["", "2", "520", "0.0", "0 0"] {
            assert!(judge(&first_rung().case("0 ".repeat(9) + ending)).is_err(), "{ending}");
        }
    }
}
