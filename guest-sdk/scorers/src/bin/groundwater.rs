//! Scores an estimate of where a pollutant entered an aquifer, and of how much entered when.

use std::f64::consts::PI;

use forkflush_scorers::or_blame_case;
use guest_sdk::generator::{Generated, Order};
use guest_sdk::scorer::{self, Case, Score, Verdict};
use guest_sdk::{Random, Reader, Result};

/// In metres. The source lies in the rectangle from (0, 0) to here.
const SITE: [f64; 2] = [400.0, 400.0];
const RELEASES: usize = 24;
const DAYS_BETWEEN_RELEASES: f64 = 50.0;
const WELLS: usize = 10;
const VISITS: usize = 14;
const RELATIVE_NOISE: [f64; 3] = [0.05, 0.1, 0.2];
/// In mg/L.
const ABSOLUTE_NOISE: f64 = 0.05;
/// A position that is off by this many metres earns half.
const HALF_CREDIT_DISTANCE: f64 = 20.0;
const LARGEST_MASS: f64 = 1e9;

struct Aquifer {
    /// Along x, in metres a day.
    velocity: f64,
    /// Along and across the flow, in square metres a day.
    dispersion: [f64; 2],
}

impl Aquifer {
    /// At an offset from where a unit of mass was released, this many days later.
    fn concentration(&self, [dx, dy]: [f64; 2], days: f64) -> f64 {
        if days <= 0.0 {
            return 0.0;
        }
        let [along, across] = self.dispersion.map(|dispersion| 4.0 * dispersion * days);
        (-(dx - self.velocity * days).powi(2) / along - dy * dy / across).exp() / (PI * (along * across).sqrt())
    }
}

fn main() {
    scorer::run_with_generator(|case| or_blame_case(judge(case)), generate);
}

fn judge(case: &Case) -> Verdict {
    let (count, mut answer, mut output) = (count_releases(case.input())?, case.answer()?, case.output());
    let source = answer.list::<f64>("the source", 2)?;
    answer.within("the input's number of releases", count..=count)?;
    let masses = (0..count).map(|_| answer.within("a mass", 0.0..=LARGEST_MASS)).collect::<Result<Vec<f64>>>()?;
    answer.finish()?;
    if masses.iter().all(|mass| *mass == 0.0) {
        return Err(answer.error("no mass is above 0"));
    }
    let (x, y) = (output.within("x", 0.0..=SITE[0])?, output.within("y", 0.0..=SITE[1])?);
    let read_mass = |number| output.within(format_args!("the mass of release {number}"), 0.0..=LARGEST_MASS);
    let estimates = (0..count).map(read_mass).collect::<Result<Vec<_>>>()?;
    output.finish()?;

    let distance = (x - source[0]).hypot(y - source[1]);
    let sum_of = |pick: fn(f64, f64) -> f64| masses.iter().zip(&estimates).map(|(a, b)| pick(*a, *b)).sum::<f64>();
    let overlap = sum_of(f64::min) / sum_of(f64::max);
    let feedback =
        format!("the source is {distance:.1} m off; the release histories overlap by {:.1}%", 100.0 * overlap);
    Ok(Score::new((1.0 / (1.0 + distance / HALF_CREDIT_DISTANCE) + overlap) / 2.0, feedback))
}

/// Reads all of the input, so that a solution is not blamed for failing on a broken one.
fn count_releases(mut input: Reader) -> Result<usize> {
    input.list::<f64>("the flow or a dispersion", 3)?;
    let releases = input.within("the number of releases", 1..=1_000_000)?;
    input.list::<f64>("the step or a level of noise", 3)?;
    for _ in 0..input.read::<u32>("the number of readings")? {
        input.list::<f64>("one of `x y day reading`", 4)?;
    }
    input.finish().map(|()| releases)
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    // What the solution is told must be exactly what the readings were made with.
    let mut draw = |low, high| (random.uniform(low, high) * 100.0).round() / 100.0;
    let aquifer = Aquifer { velocity: draw(0.4, 0.8), dispersion: [draw(2.0, 6.0), draw(0.6, 1.5)] };
    let source = [draw(40.0, SITE[0] - 40.0), draw(100.0, SITE[1] - 100.0)];
    let wells: Vec<_> =
        (0..WELLS).map(|_| [draw(SITE[0] + 20.0, SITE[0] + 400.0), draw(80.0, SITE[1] - 80.0)]).collect();
    let (masses, relative_noise) = (spills(random), order.rung(&RELATIVE_NOISE));

    let Aquifer { velocity, dispersion: [along, across] } = aquifer;
    let mut input = format!("{velocity} {along} {across}\n{RELEASES} {DAYS_BETWEEN_RELEASES}\n");
    input += &format!("{relative_noise} {ABSOLUTE_NOISE}\n{}\n", WELLS * VISITS);
    for ([x, y], visit) in wells.iter().flat_map(|well| (0..VISITS).map(move |visit| (well, visit))) {
        let day = 400.0 + 140.0 * visit as f64;
        let from_release = |(number, mass): (usize, &f64)| {
            mass * aquifer.concentration([x - source[0], y - source[1]], day - number as f64 * DAYS_BETWEEN_RELEASES)
        };
        let clean: f64 = masses.iter().enumerate().map(from_release).sum();
        let reading = clean * (1.0 + relative_noise * random.normal()) + ABSOLUTE_NOISE * random.normal();
        input += &format!("{x} {y} {day} {reading:.5}\n");
    }
    let listed = String::from_iter(masses.iter().map(|mass| format!("{mass}\n")));
    Ok(Generated::new(input).with_answer(format!("{} {}\n{RELEASES}\n{listed}", source[0], source[1])))
}

/// One to three spills, each of which rises and falls.
fn spills(random: &mut Random) -> Vec<f64> {
    let mut masses = vec![0.0; RELEASES];
    for _ in 0..random.within(1..=3) {
        let (peak, width) = (random.uniform(2.0, RELEASES as f64 - 3.0), random.uniform(0.8, 2.5));
        let height = random.uniform(10_000.0, 50_000.0);
        for (number, mass) in masses.iter_mut().enumerate() {
            *mass += (height * (-((number as f64 - peak) / width).powi(2) / 2.0).exp()).round();
        }
    }
    masses
}

#[cfg(test)]
mod tests {
    use guest_sdk::generator::Set;

    use super::*;

    #[test]
    fn the_plume_solves_the_advection_dispersion_equation_and_keeps_its_mass() {
        let aquifer = Aquifer { velocity: 0.5, dispersion: [4.0, 1.0] };
        let at = |x: f64, y: f64, t: f64| aquifer.concentration([x, y], t);
        for (x, y, t) in [(100.0, 5.0, 250.0), (330.0, -30.0, 600.0), (20.0, 12.0, 90.0)] {
            let (h, here) = (0.01, at(x, y, t));
            let slope = |after: f64, before: f64| (after - before) / (2.0 * h);
            let bend = |after: f64, before: f64| (after - 2.0 * here + before) / (h * h);
            let ([east, west], change) = ([at(x + h, y, t), at(x - h, y, t)], slope(at(x, y, t + h), at(x, y, t - h)));
            let transport = 4.0 * bend(east, west) + bend(at(x, y + h, t), at(x, y - h, t)) - 0.5 * slope(east, west);
            assert!((change - transport).abs() < 1e-4 * change.abs(), "{change} {transport}");
        }
        let mass: f64 = (-200..300).flat_map(|x| (-100..100).map(move |y| at(x.into(), y.into(), 100.0))).sum();
        assert!((mass - 1.0).abs() < 1e-6);
    }

    #[test]
    fn the_score_is_the_stated_formula() {
        let score = |output| {
            judge(&Case::new("1 1 1\n3 50\n0 0\n0", output).with_answer("100 200\n3\n0 10 30")).map(|it| it.value)
        };
        assert_eq!(score("100 200\n0 10 30"), Ok(1.0));
        // 20 m off, and 20 of the 50 that either has.
        assert_eq!(score("112 216\n10 10 10"), Ok((0.5 + 0.4) / 2.0));
        for output in ["100 200\n0 10", "100 200\n0 10 30 0", "100 200\n-1e-9 10 30", "400.1 200\n0 0 0", "1 1 0 0 nan"]
        {
            assert!(score(output).is_err(), "{output}");
        }
    }

    #[test]
    fn readings_differ_from_the_true_plume_by_the_stated_noise() {
        let case = generate(&Order::new(Set::Scored, 2, ""), &mut Random::new(5)).unwrap().case("");
        let (mut input, truth) = (case.input(), case.answer().unwrap().list::<f64>("", 3 + RELEASES).unwrap());
        let header: Vec<f64> = input.list("", 8).unwrap();
        let aquifer = Aquifer { velocity: header[0], dispersion: [header[1], header[2]] };
        let squared_error = |_| {
            let row: Vec<f64> = input.list("", 4).unwrap();
            let offset = [row[0] - truth[0], row[1] - truth[1]];
            let clean: f64 =
                (0..24).map(|k| truth[3 + k] * aquifer.concentration(offset, row[2] - k as f64 * header[4])).sum();
            (row[3] - clean).powi(2) / ((header[5] * clean).powi(2) + header[6].powi(2))
        };
        let mean = (0..header[7] as usize).map(squared_error).sum::<f64>() / header[7];
        assert!((0.7..1.3).contains(&mean), "{mean}");
    }
}
