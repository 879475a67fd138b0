//! The numbers of `printf %f`, `%e` and `%g`.
//!
//! bash reads these numbers as x86's `long double`, whose 64 bits decide which way a number such as 2.675 is rounded.
//! So they are kept here as exact fractions, rounded to 64 bits.

use num_bigint::BigUint;

const PRECISION_BITS: u64 = 64;
/// The largest decimal exponent, which is about where the range of a `long double` ends.
const MAX_EXPONENT: i32 = 4932;

pub(super) struct Float {
    pub is_negative: bool,
    magnitude: Magnitude,
}

enum Magnitude {
    Finite(Fraction),
    /// `inf` or `nan`
    Named(&'static str),
}

#[derive(Clone)]
struct Fraction {
    numerator: BigUint,
    denominator: BigUint,
}

impl Fraction {
    fn whole(numerator: BigUint) -> Self {
        Self { numerator, denominator: 1u8.into() }
    }

    fn times_power(mut self, base: u8, exponent: i32) -> Self {
        let side = if exponent < 0 { &mut self.denominator } else { &mut self.numerator };
        *side *= BigUint::from(base).pow(exponent.unsigned_abs());
        self
    }

    fn floor(&self) -> BigUint {
        &self.numerator / &self.denominator
    }

    /// Rounds to the nearest integer. A tie goes to the even number.
    fn round(&self) -> BigUint {
        let (floor, doubled_rest) = (self.floor(), (&self.numerator % &self.denominator) << 1);
        let rounds_up = doubled_rest > self.denominator || (doubled_rest == self.denominator && floor.bit(0));
        floor + u8::from(rounds_up)
    }

    fn rounded_to_precision(self) -> Self {
        let mut shift = (PRECISION_BITS + self.denominator.bits()) as i32 - self.numerator.bits() as i32;
        if self.clone().times_power(2, shift).floor().bits() > PRECISION_BITS {
            shift -= 1;
        }
        Self::whole(self.times_power(2, shift).round()).times_power(2, -shift)
    }

    /// Returns the number's digits without a point, rounded to `places` decimal places.
    fn digits(&self, places: i32) -> String {
        self.clone().times_power(10, places).round().to_string()
    }

    fn fixed(&self, places: usize) -> String {
        with_point(format!("{:0>width$}", self.digits(places as i32), width = places + 1), places)
    }

    /// Returns the mantissa, which has one digit before the point, and the exponent.
    fn scientific(&self, places: usize) -> (String, i32) {
        if self.numerator == BigUint::ZERO {
            return (self.fixed(places), 0);
        }
        // This estimate starts at or below the true exponent, and the loop raises it.
        let mut exponent = self.numerator.to_string().len() as i32 - self.denominator.to_string().len() as i32 - 1;
        loop {
            let digits = self.digits(places as i32 - exponent);
            if digits.len() == places + 1 {
                return (with_point(digits, places), exponent);
            }
            exponent += 1;
        }
    }
}

fn with_point(mut digits: String, places: usize) -> String {
    digits.insert(digits.len() - places, '.');
    digits
}

impl Float {
    pub fn from_integer(number: i128) -> Self {
        Self { is_negative: number < 0, magnitude: Magnitude::Finite(Fraction::whole(number.unsigned_abs().into())) }
    }

    /// Parses a leading decimal number, and also returns the rest. Without a number, returns 0 and all of `text`.
    pub fn parse(text: &str) -> (Self, &str) {
        let trimmed = text.trim_ascii_start();
        let (is_negative, unsigned) = (trimmed.starts_with('-'), trimmed.strip_prefix(['-', '+']).unwrap_or(trimmed));
        for (spelling, name) in [("inf", "inf"), ("infinity", "inf"), ("nan", "nan")] {
            if unsigned.eq_ignore_ascii_case(spelling) {
                return (Self { is_negative, magnitude: Magnitude::Named(name) }, "");
            }
        }
        let (whole, rest) = split_digits(unsigned);
        let (decimals, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let Ok(digits) = [whole, decimals].concat().parse::<BigUint>() else { return (Self::from_integer(0), text) };
        let (exponent, rest) = split_exponent(rest).unwrap_or((0, rest));
        let magnitude = if exponent > MAX_EXPONENT {
            Magnitude::Named("inf")
        } else {
            let exact =
                Fraction::whole(digits).times_power(10, exponent.max(-2 * MAX_EXPONENT) - decimals.len() as i32);
            Magnitude::Finite(exact.rounded_to_precision())
        };
        (Self { is_negative, magnitude }, rest)
    }

    pub fn is_finite(&self) -> bool {
        matches!(self.magnitude, Magnitude::Finite(_))
    }

    /// Formats the magnitude for the conversion `f`, `e` or `g`. With `keeps_point`, as in `%#g`, nothing is trimmed.
    pub fn format(&self, conversion: u8, precision: usize, keeps_point: bool) -> String {
        let fraction = match &self.magnitude {
            Magnitude::Finite(fraction) => fraction,
            Magnitude::Named(name) => return (*name).into(),
        };
        let scientific = |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
        let (digits, suffix) = match conversion {
            b'f' => (fraction.fixed(precision), String::new()),
            b'e' => scientific(fraction.scientific(precision)),
            _ => match fraction.scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    (fraction.fixed((precision.max(1) as i32 - 1 - exponent) as usize), String::new())
                }
                large_or_small => scientific(large_or_small),
            },
        };
        let digits = if conversion == b'g' && !keeps_point { digits.trim_end_matches('0') } else { &digits };
        [if keeps_point { digits } else { digits.trim_end_matches('.') }, &suffix].concat()
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn split_exponent(text: &str) -> Option<(i32, &str)> {
    let signed = text.strip_prefix(['e', 'E'])?;
    let (_, rest) = split_digits(signed.strip_prefix(['-', '+']).unwrap_or(signed));
    Some((signed[..signed.len() - rest.len()].parse().ok()?, rest))
}
