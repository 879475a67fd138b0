//! The functions of `-l`, as power series after a reduction of the argument.
//!
//! The last digit depends on how many guard digits each step keeps. Their numbers are chosen to agree with GNU's bc.

use crate::error::RuntimeError;
use crate::number::{Number, power_of_ten};

type Result<T> = std::result::Result<T, RuntimeError>;

/// A library function, which takes its arguments and the scale of the result.
pub type MathFunction = fn(&[Number], u32) -> Result<Number>;

/// Each function's name and number of parameters.
pub const LIBRARY: [(&str, usize, MathFunction); 6] = [
    ("s", 1, |arguments, scale| sine(&arguments[0], scale)),
    ("c", 1, |arguments, scale| cosine(&arguments[0], scale)),
    ("a", 1, |arguments, scale| arctangent(&arguments[0], scale)),
    ("l", 1, |arguments, scale| logarithm(&arguments[0], scale)),
    ("e", 1, |arguments, scale| exponential(&arguments[0], scale)),
    ("j", 2, |arguments, scale| bessel(arguments[0].to_i64(), &arguments[1], scale)),
];

fn int(value: i64) -> Number {
    Number::integer(value)
}

/// Adds terms 1, 2, … to `sum` until a term is zero.
fn sum_series(mut sum: Number, mut term: impl FnMut(i64) -> Result<Number>) -> Result<Number> {
    for index in 1.. {
        let next = term(index)?;
        if next.is_zero() {
            break;
        }
        sum = &sum + &next;
    }
    Ok(sum)
}

/// Sums `x + x·ratio/3 + x·ratio²/5 + …`, which is `atan(x)` if `ratio` is `-x²`, and `atanh(x)` if `ratio` is `x²`.
fn odd_series(x: &Number, ratio: &Number, scale: u32) -> Result<Number> {
    let mut power = x.clone();
    sum_series(x.clone(), |index| {
        power = power.multiply(ratio, scale);
        power.divide(&int(2 * index + 1), scale)
    })
}

fn exponential(argument: &Number, scale: u32) -> Result<Number> {
    let mut x = if argument.is_negative() { -argument } else { argument.clone() };
    let whole_digits = x.multiply(&Number::new(44, 2), scale).to_i64();
    let working = i32::try_from(whole_digits).map_err(|_| RuntimeError::ExponentTooLarge)? as u32 + scale + 6;
    let mut halvings = 0;
    while x > int(1) {
        x = x.divide(&int(2), x.scale + 1)?;
        halvings += 1;
    }
    let (mut power, mut factorial) = (x.clone(), int(1));
    let mut result = sum_series(&int(1) + &x, |index| {
        power = power.multiply(&x, working);
        factorial.units *= index + 1;
        power.divide(&factorial, working)
    })?;
    for _ in 0..halvings {
        result = result.multiply(&result, working);
    }
    if argument.is_negative() { int(1).divide(&result, scale) } else { Ok(result.with_scale(scale)) }
}

fn logarithm(argument: &Number, scale: u32) -> Result<Number> {
    if *argument <= int(0) {
        // Return `1 - 10^scale`, which is bc's stand-in for minus infinity.
        return Ok(Number::integer(1 - power_of_ten(scale)).with_scale(scale));
    }
    let working = scale + 6;
    let (mut x, mut factor) = (argument.clone(), int(2));
    while x >= int(2) || x <= Number::new(5, 1) {
        x = x.sqrt(working)?;
        factor.units *= 2;
    }
    let y = (&x - &int(1)).divide(&(&x + &int(1)), working)?;
    Ok(odd_series(&y, &y.multiply(&y, working), working)?.multiply(&factor, working).with_scale(scale))
}

fn arctangent(x: &Number, scale: u32) -> Result<Number> {
    if x.is_negative() {
        return Ok(-&arctangent(&-x, scale)?);
    }
    let step = Number::new(2, 1);
    // Up to 60 places, GNU's bc has exact constants for the arctangents of 1 and 0.2.
    if scale <= 60 && (*x == int(1) || *x == step) {
        return Ok(arctangent(x, 65)?.with_scale(scale));
    }
    let working = scale + 3;
    let step_angle = if *x > step { arctangent(&step, scale + 5)? } else { int(0) };
    let (mut x, mut angle) = (x.clone(), int(0));
    while x > step {
        x = (&x - &step).divide(&(&int(1) + &x.multiply(&step, working)), working)?;
        angle = &angle + &step_angle;
    }
    Ok((&angle + &odd_series(&x, &-&x.multiply(&x, working), working)?).with_scale(scale))
}

fn sine(x: &Number, scale: u32) -> Result<Number> {
    if x.is_negative() {
        return Ok(-&sine(&-x, scale)?);
    }
    let quarter_pi = arctangent(&int(1), scale + scale / 10 + 2)?;
    let half_turns = (&x.divide(&quarter_pi, 0)? + &int(2)).divide(&int(4), 0)?;
    let mut x = x - &half_turns.multiply(&int(4), 0).multiply(&quarter_pi, 0);
    if half_turns.units.bit(0) {
        x = -&x;
    }
    let working = scale + 2;
    let ratio = -&x.multiply(&x, working);
    let mut term = x.clone();
    let sum = sum_series(x, |index| {
        term = term.multiply(&ratio.divide(&int(2 * index * (2 * index + 1)), working)?, working);
        Ok(term.clone())
    })?;
    Ok(sum.with_scale(scale))
}

fn cosine(x: &Number, scale: u32) -> Result<Number> {
    let working = scale + scale / 5;
    let half_pi = arctangent(&int(1), working)?.multiply(&int(2), working);
    Ok(sine(&(x + &half_pi), working)?.with_scale(scale))
}

fn bessel(signed_order: i64, x: &Number, scale: u32) -> Result<Number> {
    let order = signed_order.saturating_abs();
    let working = scale + scale / 2;
    let mut leading = x.power(order, working)?.divide(&int(2).power(order, 0)?, working)?;
    let factorial = (2..=order).fold(int(1), |product, factor| product.multiply(&int(factor), 0));
    leading = leading.divide(&factorial, working)?;
    let ratio = -&x.multiply(x, working).divide(&int(4), working)?;
    let working = working + leading.length() - leading.scale;
    let mut term = int(1);
    let sum = sum_series(int(1), |index| {
        term = term.multiply(&ratio, working).divide(&int(index * (order + index)), working)?;
        Ok(term.clone())
    })?;
    let result = leading.multiply(&sum, scale).with_scale(scale);
    Ok(if signed_order % 2 == -1 { -&result } else { result })
}
