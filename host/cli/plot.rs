//! A comparison as a picture: the spread between runs against their mean score.

use std::fmt::Write;

use crate::analysis::Row;
use crate::common::text;

const LEFT: f64 = 80.0;
const TOP: f64 = 60.0;
const WIDTH: f64 = 540.0;
const HEIGHT: f64 = 320.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

/// Returns the ticks of an axis: evenly spaced round numbers that span the values.
fn ticks(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let low = values.clone().fold(f64::INFINITY, f64::min);
    let high = values.fold(f64::NEG_INFINITY, f64::max);
    let span = if high - low > 1e-9 * high.abs() { high - low } else { high.abs().max(1.0) };
    let power = 10_f64.powf((span / 5.0).log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power * 6.0 >= span).unwrap_or(10.0) * power;
    let first = (low / step).floor();
    let last = (high / step).ceil();
    (0..=(last - first).max(1.0) as u32).map(|index| (first + f64::from(index)) * step).collect()
}

fn label(x: f64, y: f64, attributes: &str, words: &str) -> String {
    let words = text::printable(words).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{words}</text>"#) + "\n"
}

/// Draws a point for each task and a line for each arm, as SVG. Returns `None` if no row has a spread.
pub(super) fn svg(rows: &[Row], arms: &[String], title: &str) -> Option<String> {
    let points = rows.iter().filter_map(|row| Some((row, row.raw?.mean, row.raw?.sd?)));
    points.clone().next()?;
    let xs = ticks(points.clone().map(|(_, mean, _)| mean));
    let ys = ticks(points.clone().map(|(_, _, sd)| sd).chain([0.0]));
    let fraction = |value: f64, ticks: &[f64]| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
    let x = |mean| LEFT + WIDTH * fraction(mean, &xs);
    let y = |sd| TOP + HEIGHT * (1.0 - fraction(sd, &ys));

    let mut svg = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 440" font-family="sans-serif" font-size="12">
<rect width="800" height="440" fill="white"/>
"#,
    );
    svg += &label(LEFT, 24.0, r#"font-size="13""#, title);
    svg += &label(LEFT + WIDTH / 2.0, TOP + HEIGHT + 44.0, r#"text-anchor="middle""#, "mean score");
    svg += &label(
        -TOP - HEIGHT / 2.0,
        20.0,
        r#"text-anchor="middle" transform="rotate(-90)""#,
        "standard deviation between runs",
    );
    for tick in &xs {
        let _ = writeln!(svg, r##"<path d="M{:.1} {TOP}v{HEIGHT}" stroke="#e4e4e4"/>"##, x(*tick));
        svg += &label(x(*tick), TOP + HEIGHT + 18.0, r#"text-anchor="middle""#, &text::score(*tick));
    }
    for tick in &ys {
        let _ = writeln!(svg, r##"<path d="M{LEFT} {:.1}h{WIDTH}" stroke="#e4e4e4"/>"##, y(*tick));
        svg += &label(LEFT - 8.0, y(*tick) + 4.0, r#"text-anchor="end""#, &text::score(*tick));
    }
    let mut label_positions = Vec::<(f64, f64)>::new();
    for (number, (arm, colour)) in (0..).zip(arms.iter().zip(COLOURS.iter().cycle())) {
        let own = points.clone().filter(|(row, ..)| row.arm == *arm);
        let line = String::from_iter(own.clone().map(|(_, mean, sd)| format!("{:.1},{:.1} ", x(mean), y(sd))));
        let _ = writeln!(svg, r#"<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="1.5"/>"#);
        for (row, mean, sd) in own {
            let _ = writeln!(svg, r#"<circle cx="{:.1}" cy="{:.1}" r="4" fill="{colour}"/>"#, x(mean), y(sd));
            let task = row.task.as_deref().unwrap_or_default();
            let left = x(mean) + 7.0;
            let mut base = y(sd) - 7.0;
            // Easy tasks all end in one corner, so a label moves up until it overlaps no other.
            while label_positions.iter().any(|(x, y)| (x - left).abs() < 80.0 && (y - base).abs() < 11.0) {
                base -= 12.0;
            }
            label_positions.push((left, base));
            svg += &label(left, base, r#"font-size="10""#, task.split_once(':').map_or(task, |(_, params)| params));
        }
        svg += &label(LEFT + WIDTH + 24.0, TOP + 18.0 * f64::from(number), &format!(r#"fill="{colour}""#), arm);
    }
    Some(svg + "</svg>\n")
}
