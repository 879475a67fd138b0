//! Scores a packing of circles in the unit square by the sum of its radii.
//!
//! The printed decimals are compared as whole numbers, so there is no rounding and hence no tolerance to exploit.

use forkflush_scorers::or_blame_case;
use guest_sdk::Error;
use guest_sdk::scorer::{self, Case, Score, Verdict};
use num_bigint::BigInt;

/// Every number is held as a multiple of 10^-PLACES, which is finer than any float that a solution can print.
const PLACES: i32 = 400;
const MAX_CIRCLES: usize = 1_000_000;
const MAX_NUMBER_LENGTH: usize = 100;

struct Circle {
    x: BigInt,
    y: BigInt,
    radius: BigInt,
}

fn main() {
    scorer::run(|case| or_blame_case(judge(case)));
}

fn judge(case: &Case) -> Verdict {
    let mut input = case.input();
    let count: usize = input.within("the number of circles", 1..=MAX_CIRCLES)?;
    input.finish()?;
    let output = case.output();
    let lines: Vec<&str> = output.rest().lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.len() != count {
        return Err(format!("print exactly {count} lines `x y r`, not {}", lines.len()).into());
    }
    let circles = (1..).zip(lines).map(|(number, line)| read_circle(number, line)).collect::<Result<Vec<_>, _>>()?;
    for (i, a) in (1..).zip(&circles) {
        for (j, b) in (1..).zip(&circles).skip(i) {
            let squared_distance = (&a.x - &b.x).pow(2) + (&a.y - &b.y).pow(2);
            let reach = &a.radius + &b.radius;
            if squared_distance < reach.pow(2) {
                let depth = to_float(&(reach - squared_distance.sqrt()));
                return Err(format!("circles {i} and {j} overlap by {depth:.1e}").into());
            }
        }
    }
    let radii = || circles.iter().map(|circle| &circle.radius);
    let [smallest, largest] = [radii().min(), radii().max()].map(|radius| radius.map_or(0.0, to_float));
    Ok(Score::new(to_float(&radii().sum()), format!("radii from {smallest:.4} to {largest:.4}")))
}

fn read_circle(number: usize, line: &str) -> Result<Circle, Error> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [x, y, radius] = words[..] else {
        return Err(format!("circle {number} has {} values; print `x y r`", words.len()).into());
    };
    let read =
        |word| read_decimal(word).ok_or_else(|| format!("circle {number}: `{word:.40}` is not a finite decimal"));
    let circle = Circle { x: read(x)?, y: read(y)?, radius: read(radius)? };
    if circle.radius <= BigInt::ZERO {
        return Err(format!("circle {number} needs a radius above 0").into());
    }
    let side = BigInt::from(10).pow(PLACES.unsigned_abs());
    for centre in [&circle.x, &circle.y] {
        let excess = (&circle.radius - centre).max(centre + &circle.radius - &side);
        if excess > BigInt::ZERO {
            return Err(format!("circle {number} leaves the square by {:.1e}", to_float(&excess)).into());
        }
    }
    Ok(circle)
}

fn read_decimal(word: &str) -> Option<BigInt> {
    if word.len() > MAX_NUMBER_LENGTH || !word.parse::<f64>().ok()?.is_finite() {
        return None;
    }
    let (digits, exponent) = word.split_once(['e', 'E']).unwrap_or((word, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let shift = PLACES + i32::from(exponent.parse::<i16>().ok()?) - fraction.len() as i32;
    Some(format!("{whole}{fraction}").parse::<BigInt>().ok()? * BigInt::from(10).pow(shift.try_into().ok()?))
}

fn to_float(scaled: &BigInt) -> f64 {
    format!("{scaled}e-{PLACES}").parse().expect("digits and an exponent make a float")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(output: &str) -> Result<f64, String> {
        judge(&Case::new("2\n", output)).map(|score| score.value).map_err(|invalid| invalid.to_string())
    }

    #[test]
    fn circles_may_touch_each_other_and_the_walls() {
        // In binary floating point, 0.3 - 0.1 is less than 0.1 + 0.1.
        assert_eq!(verdict("0.1 0.1 0.1\n0.3 0.1 0.1\n"), Ok(0.2));
        assert_eq!(verdict("0.2 0.2 0.2\r\n\r\n+.5 6e-1 3E-1"), Ok(0.5));
    }

    #[test]
    fn an_excess_too_small_for_a_float_is_refused() {
        let overlap = verdict("0.2 0.2 0.2\n0.5 0.6 0.300000000000000000000000000001");
        assert_eq!(overlap, Err("circles 1 and 2 overlap by 1.0e-30".into()));
        let outside = verdict("0.1 0.1 0.1\n0.900000000000000000000000000001 0.5 0.1");
        assert_eq!(outside, Err("circle 2 leaves the square by 1.0e-30".into()));
    }

    #[test]
    fn only_finite_decimals_are_numbers() {
        for word in ["nan", "NaN", "inf", "-infinity", "1e999", "0x1p-3", "1_0", "0,1", "1e-99999", "", "½"] {
            for line in [format!("{word} 0.5 0.1"), format!("0.5 {word} 0.1"), format!("0.5 0.5 {word}")] {
                assert!(verdict(&format!("0.1 0.1 0.1\n{line}")).is_err(), "{line}");
            }
        }
    }

    #[test]
    fn wrong_shapes_are_explained() {
        assert_eq!(verdict("0.5 0.5 0.5"), Err("print exactly 2 lines `x y r`, not 1".into()));
        assert_eq!(verdict("0.5 0.5 0.5\n0 0 0"), Err("circle 2 needs a radius above 0".into()));
        assert_eq!(verdict("0.5 0.5 0.5\n0.5 0.5 -0.5"), Err("circle 2 needs a radius above 0".into()));
        assert_eq!(verdict("0.5 0.5 0.5 7\n0 0 0"), Err("circle 1 has 4 values; print `x y r`".into()));
    }
}
