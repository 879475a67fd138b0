//! Reads and writes numbers in any base.

use std::io::Read;

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use crate::error::RuntimeError;
use crate::number::{Number, power_of_ten};

/// Reads digits (`0` to `Z`) with at most one point. A lone digit keeps its value, so that `ibase=A` always means ten;
/// elsewhere a digit too large for the base counts as the largest one.
pub fn parse(text: &str, base: u32) -> Number {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole = whole.trim_start_matches('0');
    let is_lone = whole.len() == 1 && (fraction.is_empty() || base != 10);
    let mut units = BigInt::zero();
    for (index, digit) in whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(36)).enumerate() {
        units = units * base + if is_lone && index == 0 { digit } else { digit.min(base - 1) };
    }
    let scale = fraction.len() as u32;
    if base != 10 && scale > 0 {
        units = units * power_of_ten(scale) / BigInt::from(base).pow(scale);
    }
    Number::new(units, scale)
}

/// Formats a number in a base. Above base 16, each digit is a decimal number: 1234.5 in base 100 is ` 12 34.50`.
pub fn format(number: &Number, base: u32) -> String {
    if number.is_zero() {
        return "0".to_owned();
    }
    let one = power_of_ten(number.scale);
    let (whole, fraction) = (number.units.abs() / &one, number.units.abs() % &one);
    let mut text = String::from(if number.is_negative() { "-" } else { "" });
    text += &digits(whole, base, 0);
    if number.scale > 0 {
        // Use as many fractional digits as it takes to be at least as precise as the decimal fraction.
        let (mut count, mut denominator) = (0, BigInt::from(1));
        while denominator < one {
            denominator *= base;
            count += 1;
        }
        text += ".";
        text += digits(fraction * denominator / one, base, count).trim_start();
    }
    text
}

/// Returns the digits of an integer, padded with zeros to `minimum` digits. Zero itself has no digits.
fn digits(mut value: BigInt, base: u32, minimum: usize) -> String {
    if base <= 16 {
        let text = if value.is_zero() { String::new() } else { value.to_str_radix(base).to_uppercase() };
        return "0".repeat(minimum.saturating_sub(text.len())) + &text;
    }
    let width = (base - 1).to_string().len();
    let mut groups = Vec::new();
    while !value.is_zero() || groups.len() < minimum {
        groups.push(format!(" {:0width$}", &value % base));
        value /= base;
    }
    groups.reverse();
    groups.concat()
}

/// Reads the next word of stdin as a number, for `read()`.
pub fn read(base: u32) -> Result<Number, RuntimeError> {
    let mut word = String::new();
    for byte in std::io::stdin().lock().bytes() {
        let byte = byte?;
        if word.ends_with('\\') && byte == b'\n' {
            word.pop();
        } else if !byte.is_ascii_whitespace() {
            word.push(char::from(byte));
        } else if !word.is_empty() {
            break;
        }
    }
    let digits = word.strip_prefix(['-', '+']).unwrap_or(&word);
    let without_point = digits.replacen('.', "", 1);
    if without_point.is_empty() || !without_point.chars().all(|digit| digit.is_digit(base.max(16))) {
        return Err(RuntimeError::NothingToRead);
    }
    let number = parse(digits, base);
    Ok(if word.starts_with('-') { -&number } else { number })
}
