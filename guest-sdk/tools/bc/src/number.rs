//! Decimal numbers of any size. Results are truncated, never rounded.

use std::cmp::Ordering;
use std::ops::{Add, Neg, Sub};

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::error::RuntimeError;

/// The value `units / 10^scale`. Comparisons ignore the scale.
#[derive(Clone, Default)]
pub struct Number {
    pub units: BigInt,
    pub scale: u32,
}

pub fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

impl Number {
    pub fn new(units: impl Into<BigInt>, scale: u32) -> Self {
        Self { units: units.into(), scale }
    }

    pub fn integer(value: impl Into<BigInt>) -> Self {
        Self::new(value, 0)
    }

    pub fn is_zero(&self) -> bool {
        self.units.is_zero()
    }

    pub fn is_negative(&self) -> bool {
        self.units.is_negative()
    }

    /// Returns the integer part, or the nearest `i64` if the integer part does not fit.
    pub fn to_i64(&self) -> i64 {
        self.units_at(0).to_i64().unwrap_or(if self.is_negative() { i64::MIN } else { i64::MAX })
    }

    /// The number of digits, without a zero before the point.
    pub fn length(&self) -> u32 {
        self.scale.max(self.units.magnitude().to_string().len() as u32)
    }

    pub fn units_at(&self, scale: u32) -> BigInt {
        match scale.cmp(&self.scale) {
            Ordering::Equal => self.units.clone(),
            Ordering::Greater => &self.units * power_of_ten(scale - self.scale),
            Ordering::Less => &self.units / power_of_ten(self.scale - scale),
        }
    }

    pub fn with_scale(&self, scale: u32) -> Self {
        Self::new(self.units_at(scale), scale)
    }

    pub fn multiply(&self, other: &Self, scale: u32) -> Self {
        let exact = Self::new(&self.units * &other.units, self.scale + other.scale);
        let scale = scale.max(self.scale).max(other.scale);
        if scale < exact.scale { exact.with_scale(scale) } else { exact }
    }

    pub fn divide(&self, divisor: &Self, scale: u32) -> Result<Self, RuntimeError> {
        if divisor.is_zero() {
            return Err(RuntimeError::DivideByZero);
        }
        Ok(Self::new(self.units_at(scale + divisor.scale) / &divisor.units, scale))
    }

    pub fn remainder(&self, divisor: &Self, scale: u32) -> Result<Self, RuntimeError> {
        let quotient = self.divide(divisor, scale).map_err(|_| RuntimeError::ModuloByZero)?;
        Ok(self - &quotient.multiply(divisor, scale + divisor.scale))
    }

    pub fn power(&self, exponent: i64, scale: u32) -> Result<Self, RuntimeError> {
        let count = u32::try_from(exponent.unsigned_abs()).map_err(|_| RuntimeError::ExponentTooLarge)?;
        let exact_scale = self.scale.checked_mul(count).ok_or(RuntimeError::ExponentTooLarge)?;
        let exact = Self::new(self.units.pow(count), exact_scale);
        if exponent < 0 {
            return Self::integer(1).divide(&exact, scale);
        }
        Ok(exact.with_scale(exact_scale.min(scale.max(self.scale))))
    }

    pub fn sqrt(&self, scale: u32) -> Result<Self, RuntimeError> {
        if self.is_negative() {
            return Err(RuntimeError::NegativeRoot);
        }
        if self.is_zero() || *self == Self::integer(1) {
            return Ok(self.with_scale(0));
        }
        let scale = scale.max(self.scale);
        Ok(Self::new(self.units_at(2 * scale).sqrt(), scale))
    }
}

impl Add for &Number {
    type Output = Number;

    fn add(self, other: Self) -> Number {
        let scale = self.scale.max(other.scale);
        Number::new(self.units_at(scale) + other.units_at(scale), scale)
    }
}

impl Sub for &Number {
    type Output = Number;

    fn sub(self, other: Self) -> Number {
        let scale = self.scale.max(other.scale);
        Number::new(self.units_at(scale) - other.units_at(scale), scale)
    }
}

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        Number::new(-&self.units, self.scale)
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let scale = self.scale.max(other.scale);
        self.units_at(scale).partial_cmp(&other.units_at(scale))
    }
}
