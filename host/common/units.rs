//! Quantities that people type: sizes and virtual time.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Splits `1.5 GiB` into its number and its unit in lower case.
pub(crate) fn split_quantity(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let number_end = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '_').unwrap_or(text.len());
    let (number, unit) = text.split_at(number_end);
    let number = number.replace('_', "").parse().ok()?;
    let unit = unit.split_whitespace().collect::<String>().to_lowercase();
    Some((number, unit))
}

/// Work done by a guest, which is also its time: about one unit per WebAssembly instruction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "RawQuantity", into = "String")]
pub(crate) struct Fuel(pub u64);

impl Fuel {
    pub const PER_SECOND: u64 = 10_000_000_000;
    pub const PER_NANOSECOND: u64 = 10;
    /// Thirty days. This bound keeps every sum of fuel far from overflow.
    pub const MAX: Self = Self(30 * 24 * 3600 * Self::PER_SECOND);

    /// The fuel for a span of virtual time, capped at [`Self::MAX`].
    pub fn of_duration(time: std::time::Duration) -> Self {
        let fuel = time.as_nanos().saturating_mul(Self::PER_NANOSECOND.into());
        Self(fuel.min(Self::MAX.0.into()) as u64)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / Self::PER_SECOND as f64
    }
}

impl FromStr for Fuel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds = split_quantity(text).and_then(|(number, unit)| match unit.as_str() {
            "ms" => Some(number / 1000.0),
            "s" | "sec" | "secs" | "second" | "seconds" => Some(number),
            "m" | "min" | "mins" | "minute" | "minutes" => Some(number * 60.0),
            "h" | "hour" | "hours" => Some(number * 3600.0),
            _ => None,
        });
        let seconds = seconds.ok_or_else(|| format!("`{text}` is not a time; write it like 500ms, 2s, 5min or 1h"))?;
        let fuel = Self((seconds * Self::PER_SECOND as f64).round() as u64);
        if fuel.0 == 0 || fuel > Self::MAX {
            return Err(format!("the time `{text}` must be above 0 and at most 720h"));
        }
        Ok(fuel)
    }
}

impl Display for Fuel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}s", self.seconds())
    }
}

/// A size. As in contest judges and container engines, `MB` means the same as `MiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "RawQuantity", into = "String")]
pub(crate) struct Bytes(pub u64);

const SIZE_UNITS: [(&str, u64); 5] = [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1)];

impl Bytes {
    /// Formats the size to one decimal, such as `1.5 MiB`. The `Display` form is exact instead.
    pub fn rounded(self) -> String {
        match SIZE_UNITS.iter().find(|(_, size)| self.0 >= *size && *size > 1) {
            Some((name, size)) => format!("{:.1} {name}", self.0 as f64 / *size as f64),
            None => format!("{} B", self.0),
        }
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = split_quantity(text).and_then(|(number, unit)| {
            let (_, size) = SIZE_UNITS.iter().find(|(name, _)| is_spelling_of(&unit, name))?;
            Some((number * *size as f64).round() as u64)
        });
        bytes.map(Self).ok_or_else(|| format!("`{text}` is not a size; write it like 512KiB, 256MiB or 1GiB"))
    }
}

/// Whether `typed`, which is in lower case, means the unit `name`: `mib`, `m` and `mb` all mean `MiB`.
fn is_spelling_of(typed: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    typed == name || typed == &name[..1] || typed == name.replace('i', "")
}

impl Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = SIZE_UNITS.iter().find(|(_, size)| self.0 >= *size && self.0.is_multiple_of(*size));
        let (name, size) = whole.unwrap_or(&("B", 1));
        write!(formatter, "{}{name}", self.0 / size)
    }
}

/// A quantity as a settings file has it. A bare number is accepted here, so that the quantity's own parser can ask for
/// a unit.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number with its unit, in quotes")]
pub(crate) enum RawQuantity {
    Text(String),
    Number(f64),
}

impl Display for RawQuantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
        }
    }
}

/// Implements the conversions through which serde reads and writes a quantity as text.
macro_rules! stored_as_text {
    ($($quantity:ty),*) => {$(
        impl TryFrom<RawQuantity> for $quantity {
            type Error = String;

            fn try_from(typed: RawQuantity) -> Result<Self, String> {
                typed.to_string().parse()
            }
        }

        impl From<$quantity> for String {
            fn from(quantity: $quantity) -> Self {
                quantity.to_string()
            }
        }
    )*};
}
stored_as_text!(Fuel, Bytes);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_spacing_do_not_matter() {
        for text in ["256MiB", "256mb", " 256 M ", "0.25GiB", "262_144 kib"] {
            assert_eq!(text.parse(), Ok(Bytes(256 << 20)), "{text}");
        }
        for text in ["2s", "2 S", "2000ms", "2.0 seconds"] {
            assert_eq!(text.parse(), Ok(Fuel(2 * Fuel::PER_SECOND)), "{text}");
        }
    }

    #[test]
    fn a_number_without_a_unit_is_not_guessed_at() {
        for text in ["256", "", "1,5s", "-1s", "0s", "1e3s", "9999h"] {
            assert!(text.parse::<Fuel>().is_err() && text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn what_is_shown_parses_back_exactly() {
        for value in [1, 1023, 1 << 20, (1 << 30) + 1, 12_345_678_901_234] {
            assert_eq!(Bytes(value).to_string().parse(), Ok(Bytes(value)));
            assert_eq!(Fuel(value).to_string().parse(), Ok(Fuel(value)));
        }
    }
}
