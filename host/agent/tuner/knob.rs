//! A constant that a comment marks for tuning: `STEP = 0.05  # tune: 0.001..1 log`.

use std::ops::Range;

use crate::common::{Error, Result};

const MARK: &str = "tune:";

pub(in crate::agent) struct Knob {
    pub name: String,
    /// Where its value stands in the file.
    pub place: Range<usize>,
    values: Values,
}

enum Values {
    Choices(Vec<String>),
    Numbers { low: f64, high: f64, is_log: bool, is_whole: bool },
}

pub(in crate::agent) fn knobs_in(path: &str, text: &str) -> Result<Vec<Knob>> {
    let (mut knobs, mut start) = (Vec::new(), 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if let Some((before, range)) = line.split_once(MARK)
            && let Some(code) = ["#", "//"].iter().find_map(|comment| before.trim_end().strip_suffix(comment))
            && !is_comment(code)
        {
            knobs.push(Knob::parse(code, range.trim(), start).map_err(|problem| {
                Error::invalid(format!("{path}, line {number}: {problem}")).with_hint(
                    r#"write a knob as `N = 40  # tune: 1..200`, with `log` after the range, or as `"a" | "b"`"#,
                )
            })?);
        }
        start += line.len();
    }
    Ok(knobs)
}

fn is_comment(code: &str) -> bool {
    let code = code.trim_start();
    code.starts_with("//") || code.starts_with('#') && !code.starts_with("#define")
}

/// The text with the next of `values` in the place of each knob.
pub(super) fn with_values<'a>(text: &str, knobs: &[Knob], values: impl Iterator<Item = &'a String>) -> String {
    let (mut changed, mut copied) = (String::new(), 0);
    for (knob, value) in knobs.iter().zip(values) {
        changed.extend([&text[copied..knob.place.start], value]);
        copied = knob.place.end;
    }
    changed + &text[copied..]
}

fn number(text: &str) -> Option<f64> {
    text.trim().replace(['_', '\''], "").parse().ok().filter(|number: &f64| number.is_finite())
}

impl Knob {
    /// `code` is the line up to its comment, and begins at `offset` in its file.
    fn parse(code: &str, range: &str, offset: usize) -> Result<Self, String> {
        let code = code.trim_end().trim_end_matches([';', ',']).trim_end();
        let (declaration, value) = match code.trim_start().strip_prefix("#define") {
            Some(definition) => definition.trim_start().split_once([' ', '\t']),
            None => code.split_once('='),
        }
        .ok_or("there is no `NAME = VALUE` before the comment")?;
        let value = value.trim_start();
        // Python puts a type after the name, and C before it.
        let declaration = declaration.split_once(": ").map_or(declaration, |(name, _)| name);
        let name = declaration.split_whitespace().next_back().unwrap_or("knob").trim_start_matches('\u{feff}').into();
        let start = offset + code.len() - value.len();
        if range.contains('|') {
            let choices: Vec<String> = range.split('|').map(|choice| choice.trim().into()).collect();
            if choices.iter().any(String::is_empty) {
                return Err("one of the choices is empty".into());
            }
            return Ok(Self { name, place: start..start + value.len(), values: Values::Choices(choices) });
        }
        // A C suffix stays where it is.
        let digits = value.trim_end_matches(['f', 'F', 'l', 'L', 'u', 'U']);
        number(digits).ok_or_else(|| format!("`{value}` is not a plain number"))?;
        let (bounds, is_log) = range.strip_suffix("log").map_or((range, false), |bounds| (bounds, true));
        let parsed = bounds.split_once("..").and_then(|(low, high)| number(low).zip(number(high)));
        let (low, high) = parsed
            .filter(|(low, high)| low < high)
            .ok_or_else(|| format!("`{range}` is not a range from low to high"))?;
        if is_log && low <= 0.0 {
            return Err("a `log` range must start above 0".into());
        }
        let is_whole = !digits.contains(['.', 'e', 'E'])
            && low.fract() == 0.0
            && high.fract() == 0.0
            && !bounds.replace("..", "").contains('.');
        Ok(Self { name, place: start..start + digits.len(), values: Values::Numbers { low, high, is_log, is_whole } })
    }

    /// Another value, about `step` of the range away.
    pub fn near(&self, value: &str, step: f64, random: &mut fastrand::Rng) -> String {
        let (low, high, is_log, is_whole) = match self.values {
            Values::Numbers { low, high, is_log, is_whole } => (low, high, is_log, is_whole),
            Values::Choices(ref choices) => {
                let others: Vec<_> = choices.iter().filter(|choice| *choice != value).collect();
                return random.choice(others).map_or(value, String::as_str).into();
            }
        };
        let scale = |number: f64| if is_log { number.ln() } else { number };
        let current = number(value).unwrap_or(low).clamp(low, high);
        // The sum of twelve uniform numbers is close to normal.
        let deviation = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let unbounded = (scale(current) - scale(low)) / (scale(high) - scale(low)) + step * deviation;
        let reflected = 1.0 - (unbounded.rem_euclid(2.0) - 1.0).abs();
        let scaled = scale(low) + reflected * (scale(high) - scale(low));
        let moved = if is_log { scaled.exp() } else { scaled };
        if !is_whole {
            let resolution = if is_log { moved } else { high - low };
            let decimals = (4.0 - resolution.log10().floor()).max(0.0) as usize;
            return format!("{:?}", number(&format!("{moved:.decimals$}")).unwrap_or(moved).clamp(low, high));
        }
        let goes_up = current == low || current < high && deviation > 0.0;
        let whole = if moved.round() == current { current + if goes_up { 1.0 } else { -1.0 } } else { moved.round() };
        format!("{}", whole as i128)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "RATE: float = 0.05  # tune: 0.001..1 log\r\n\
        # OLD = 1  # tune: 1..2\n\
        START = \"a=b\" #tune: \"a=b\" | \"hex\"\n\
        static const long long N = 40LL; // tune: -3..200\n\
        #define HEAT 2.5f // tune: 1 .. 10";

    #[test]
    fn only_the_values_of_knobs_are_replaced() {
        let knobs = knobs_in("solve", SOURCE).unwrap();
        assert_eq!(Vec::from_iter(knobs.iter().map(|knob| &knob.name)), ["RATE", "START", "N", "HEAT"]);
        let changed = with_values(SOURCE, &knobs, ["0.5", "X", "7", "1.5"].map(String::from).iter());
        let expected =
            SOURCE.replace("0.05", "0.5").replacen("\"a=b\"", "X", 1).replace("40LL", "7LL").replace("2.5f", "1.5f");
        assert_eq!(changed, expected);
    }

    #[test]
    fn moves_stay_in_range_and_keep_the_type() {
        let (knobs, mut random) = (knobs_in("solve", SOURCE).unwrap(), fastrand::Rng::with_seed(1));
        for _ in 0..2000 {
            assert!((0.001..=1.0).contains(&knobs[0].near("0.001", 0.5, &mut random).parse::<f64>().unwrap()));
            assert_eq!(knobs[1].near("\"hex\"", 0.5, &mut random), "\"a=b\"");
            assert!((-3..200).contains(&knobs[2].near("200", 0.01, &mut random).parse::<i32>().unwrap()));
            assert!(knobs[3].near("2.5", 0.5, &mut random).contains('.'));
        }
    }

    #[test]
    fn a_wrong_knob_is_named_by_its_line() {
        for line in [
            "A = 1 # tune: 5..1",
            "A = 1 # tune: 0..1 log",
            "A = f() # tune: 1..2",
            "go() # tune: 1..2",
            "A = 1 # tune: 1 |",
        ] {
            let error = knobs_in("solve.py", &format!("\n{line}")).err().unwrap();
            assert!(error.to_string().starts_with("solve.py, line 2: "), "{error}");
        }
    }
}
