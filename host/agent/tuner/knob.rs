//! A knob is a constant that a comment marks for tuning: `STEP = 0.05  # tune: 0.001..1 log`.

use std::ops::Range;

use crate::common::{Error, Result};

const MARK: &str = "tune:";

pub(in crate::agent) struct Knob {
    pub name: String,
    /// The bytes of the file that hold the knob's value.
    pub span: Range<usize>,
    values: Values,
}

/// The values that a knob may take.
enum Values {
    Choices(Vec<String>),
    Numbers(NumberRange),
}

struct NumberRange {
    low: f64,
    high: f64,
    /// Whether steps are taken on a logarithmic scale.
    is_log: bool,
    is_whole: bool,
}

/// The knobs in a file's text, in order. `path` is only for the message about a knob that is written wrongly.
pub(in crate::agent) fn knobs_in(path: &str, text: &str) -> Result<Vec<Knob>> {
    let mut knobs = Vec::new();
    let mut line_start = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if let Some((before, range)) = line.split_once(MARK)
            && let Some(code) = ["#", "//"].iter().find_map(|comment| before.trim_end().strip_suffix(comment))
            && !is_comment(code)
        {
            knobs.push(Knob::parse(code, range.trim(), line_start).map_err(|problem| {
                Error::invalid(format!("{path}, line {number}: {problem}")).with_hint(
                    r#"write a knob as `N = 40  # tune: 1..200`, with `log` after the range, or as `"a" | "b"`"#,
                )
            })?);
        }
        line_start += line.len();
    }
    Ok(knobs)
}

fn is_comment(code: &str) -> bool {
    let code = code.trim_start();
    code.starts_with("//") || (code.starts_with('#') && !code.starts_with("#define"))
}

/// The text with the next of `values` in the place of each knob.
pub(super) fn with_values<'a>(text: &str, knobs: &[Knob], values: impl Iterator<Item = &'a String>) -> String {
    let mut changed = String::new();
    let mut copied = 0;
    for (knob, value) in knobs.iter().zip(values) {
        changed.extend([&text[copied..knob.span.start], value]);
        copied = knob.span.end;
    }
    changed + &text[copied..]
}

/// Parses a finite number, which may have the digit separators of Python or C++.
fn parse_number(text: &str) -> Option<f64> {
    text.trim().replace(['_', '\''], "").parse().ok().filter(|number: &f64| number.is_finite())
}

impl Knob {
    /// `code` is the line up to its comment, and begins at `offset` in its file.
    fn parse(code: &str, range: &str, offset: usize) -> Result<Self, String> {
        let code = code.trim_end().trim_end_matches([';', ',']).trim_end();
        let assignment = match code.trim_start().strip_prefix("#define") {
            Some(definition) => definition.trim_start().split_once([' ', '\t']),
            None => code.split_once('='),
        };
        let (declaration, value) = assignment.ok_or("there is no `NAME = VALUE` before the comment")?;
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
            return Ok(Self { name, span: start..start + value.len(), values: Values::Choices(choices) });
        }
        // A C suffix stays where it is.
        let digits = value.trim_end_matches(['f', 'F', 'l', 'L', 'u', 'U']);
        if parse_number(digits).is_none() {
            return Err(format!("`{value}` is not a plain number"));
        }
        let values = Values::Numbers(NumberRange::parse(range, digits)?);
        Ok(Self { name, span: start..start + digits.len(), values })
    }

    /// A random value other than `value`. For a number, it is about `step` times the range away.
    pub fn nearby_value(&self, value: &str, step: f64, random: &mut fastrand::Rng) -> String {
        match &self.values {
            Values::Numbers(range) => range.nearby_value(value, step, random),
            Values::Choices(choices) => {
                let others: Vec<_> = choices.iter().filter(|choice| *choice != value).collect();
                random.choice(others).map_or(value, String::as_str).into()
            }
        }
    }
}

impl NumberRange {
    /// Parses `1..200` or `0.001..1 log`. The numbers are whole if the bounds and the knob's `digits` are written so.
    fn parse(range: &str, digits: &str) -> Result<Self, String> {
        let is_log = range.ends_with("log");
        let bounds = range.strip_suffix("log").unwrap_or(range);
        let parsed = bounds.split_once("..").and_then(|(low, high)| parse_number(low).zip(parse_number(high)));
        let (low, high) = match parsed {
            Some((low, high)) if low < high => (low, high),
            _ => return Err(format!("`{range}` is not a range from low to high")),
        };
        if is_log && low <= 0.0 {
            return Err("a `log` range must start above 0".into());
        }
        let is_whole = !digits.contains(['.', 'e', 'E'])
            && low.fract() == 0.0
            && high.fract() == 0.0
            && !bounds.replace("..", "").contains('.');
        Ok(Self { low, high, is_log, is_whole })
    }

    fn nearby_value(&self, value: &str, step: f64, random: &mut fastrand::Rng) -> String {
        let Self { low, high, is_log, is_whole } = *self;
        let scale = |number: f64| if is_log { number.ln() } else { number };
        let current = parse_number(value).unwrap_or(low).clamp(low, high);
        // The sum of twelve uniform numbers is close to normal.
        let deviation = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        // The step is taken on a scale from 0 to 1, and bounces back from either end.
        let unbounded = (scale(current) - scale(low)) / (scale(high) - scale(low)) + step * deviation;
        let reflected = 1.0 - (unbounded.rem_euclid(2.0) - 1.0).abs();
        let scaled = scale(low) + reflected * (scale(high) - scale(low));
        let moved = if is_log { scaled.exp() } else { scaled };

        if !is_whole {
            // About five significant digits are enough.
            let resolution = if is_log { moved } else { high - low };
            let decimals = (4.0 - resolution.log10().floor()).max(0.0) as usize;
            let rounded = parse_number(&format!("{moved:.decimals$}")).unwrap_or(moved);
            return format!("{:?}", rounded.clamp(low, high));
        }
        let mut whole = moved.round();
        if whole == current {
            let goes_up = current == low || (current < high && deviation > 0.0);
            whole += if goes_up { 1.0 } else { -1.0 };
        }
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
            assert!((0.001..=1.0).contains(&knobs[0].nearby_value("0.001", 0.5, &mut random).parse::<f64>().unwrap()));
            assert_eq!(knobs[1].nearby_value("\"hex\"", 0.5, &mut random), "\"a=b\"");
            assert!((-3..200).contains(&knobs[2].nearby_value("200", 0.01, &mut random).parse::<i32>().unwrap()));
            assert!(knobs[3].nearby_value("2.5", 0.5, &mut random).contains('.'));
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
