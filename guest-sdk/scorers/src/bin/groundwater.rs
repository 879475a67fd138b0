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
const SOURCE_COUNTS: [usize; 6] = [8, 14, 11, 12, 16, 13];
const MOST_SOURCES: usize = 16;
const WELLS_FOR_SEVERAL: usize = 30;
/// Relative and absolute. It is so low that the readings tell the sources apart, and the difficulty is in the search.
const NOISE_FOR_SEVERAL: [f64; 2] = [0.0001, 0.0001];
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

struct Source {
    place: [f64; 2],
    /// Of each release.
    masses: Vec<f64>,
}

impl Source {
    fn concentration(&self, aquifer: &Aquifer, [x, y]: [f64; 2], day: f64) -> f64 {
        let offset = [x - self.place[0], y - self.place[1]];
        let from_release = |(number, mass): (usize, &f64)| {
            mass * aquifer.concentration(offset, day - number as f64 * DAYS_BETWEEN_RELEASES)
        };
        self.masses.iter().enumerate().map(from_release).sum()
    }

    fn distance(&self, other: &Self) -> f64 {
        (other.place[0] - self.place[0]).hypot(other.place[1] - self.place[1])
    }

    fn overlap(&self, other: &Self) -> f64 {
        let pairs = || self.masses.iter().zip(&other.masses);
        pairs().map(|(a, b)| a.min(*b)).sum::<f64>() / pairs().map(|(a, b)| a.max(*b)).sum::<f64>()
    }

    fn credit(&self, estimate: &Self) -> f64 {
        (1.0 / (1.0 + self.distance(estimate) / HALF_CREDIT_DISTANCE) + self.overlap(estimate)) / 2.0
    }
}

fn main() {
    scorer::run_with_generator(|case| or_blame_case(judge(case)), generate);
}

fn judge(case: &Case) -> Verdict {
    let has_several = case.params().get("several") == Ok(1);
    let ((releases, count), mut answer) = (read_counts(case.input(), has_several)?, case.answer()?);
    let sources = (0..count).map(|_| read_truth(&mut answer, releases)).collect::<Result<Vec<_>>>()?;
    answer.finish()?;
    let mut output = case.output();
    let estimates = (0..count).map(|_| read_estimate(&mut output, releases)).collect::<Result<Vec<_>>>()?;
    output.finish()?;

    let pairs = best_pairs(&sources, &estimates);
    let describe = |(source, estimate): &(&Source, &Source)| {
        let (distance, overlap) = (source.distance(estimate), 100.0 * source.overlap(estimate));
        if has_several {
            format!("{distance:.1} m off with {overlap:.1}% overlap")
        } else {
            format!("the source is {distance:.1} m off; the release histories overlap by {overlap:.1}%")
        }
    };
    let credit: f64 = pairs.iter().map(|(source, estimate)| source.credit(estimate)).sum();
    Ok(Score::new(credit / count as f64, Vec::from_iter(pairs.iter().map(describe)).join("; ")))
}

/// Gives each source an estimate of its own, so that the sum of their credits is largest.
fn best_pairs<'a>(sources: &'a [Source], estimates: &'a [Source]) -> Vec<(&'a Source, &'a Source)> {
    let credits: Vec<Vec<f64>> =
        sources.iter().map(|source| estimates.iter().map(|it| source.credit(it)).collect()).collect();
    // For each set of estimates, as bits: the most that they earn with the first sources, and which of them is the last.
    let mut best = vec![(0.0, 0); 1 << sources.len()];
    for set in 1..best.len() {
        let credits = &credits[set.count_ones() as usize - 1];
        let members = (0..sources.len()).filter(|last| set & (1 << last) != 0);
        let choices = members.map(|last| (best[set ^ (1 << last)].0 + credits[last], last));
        best[set] = choices.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    }
    let (mut set, mut pairs) = (best.len() - 1, Vec::new());
    for source in sources.iter().rev() {
        let (_, last) = best[set];
        pairs.push((source, &estimates[last]));
        set ^= 1 << last;
    }
    pairs
}

fn read_truth(answer: &mut Reader, releases: usize) -> Result<Source> {
    let place = [answer.read("the source")?, answer.read("the source")?];
    answer.within("the input's number of releases", releases..=releases)?;
    let masses = (0..releases).map(|_| answer.within("a mass", 0.0..=LARGEST_MASS)).collect::<Result<Vec<f64>>>()?;
    if masses.iter().all(|mass| *mass == 0.0) {
        return Err(answer.error("no mass is above 0"));
    }
    Ok(Source { place, masses })
}

fn read_estimate(output: &mut Reader, releases: usize) -> Result<Source> {
    let place = [output.within("x", 0.0..=SITE[0])?, output.within("y", 0.0..=SITE[1])?];
    let read_mass = |number| output.within(format_args!("the mass of release {number}"), 0.0..=LARGEST_MASS);
    Ok(Source { place, masses: (0..releases).map(read_mass).collect::<Result<_>>()? })
}

/// The numbers of releases and of sources. It reads all of the input, so that no solution is blamed for a broken one.
fn read_counts(mut input: Reader, has_several: bool) -> Result<(usize, usize)> {
    input.list::<f64>("the flow or a dispersion", 3)?;
    let releases = input.within("the number of releases", 1..=1_000_000)?;
    input.list::<f64>("the step or a level of noise", 3)?;
    for _ in 0..input.read::<u32>("the number of readings")? {
        input.list::<f64>("one of `x y day reading`", 4)?;
    }
    let sources = if has_several { input.within("the number of sources", 1..=MOST_SOURCES)? } else { 1 };
    input.finish().map(|()| (releases, sources))
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    let has_several = order.params.get("several") == Ok(1);
    let (count, well_count, [relative_noise, absolute_noise]) = if has_several {
        (*order.rung(&SOURCE_COUNTS), WELLS_FOR_SEVERAL, NOISE_FOR_SEVERAL)
    } else {
        (1, WELLS, [*order.rung(&RELATIVE_NOISE), ABSOLUTE_NOISE])
    };
    // What the solution is told must be exactly what the readings were made with.
    let mut draw = |low, high| (random.uniform(low, high) * 100.0).round() / 100.0;
    let aquifer = Aquifer { velocity: draw(0.4, 0.8), dispersion: [draw(2.0, 6.0), draw(0.6, 1.5)] };
    let places: Vec<_> = (0..count).map(|_| [draw(40.0, SITE[0] - 40.0), draw(100.0, SITE[1] - 100.0)]).collect();
    let wells: Vec<_> =
        (0..well_count).map(|_| [draw(SITE[0] + 20.0, SITE[0] + 400.0), draw(80.0, SITE[1] - 80.0)]).collect();
    let source_at = |place| {
        let spill_count = if has_several { 1 } else { random.within(1..=3) };
        Source { place, masses: spills(spill_count, random) }
    };
    let sources: Vec<Source> = places.into_iter().map(source_at).collect();

    let Aquifer { velocity, dispersion: [along, across] } = aquifer;
    let mut input = format!("{velocity} {along} {across}\n{RELEASES} {DAYS_BETWEEN_RELEASES}\n");
    input += &format!("{relative_noise} {absolute_noise}\n{}\n", well_count * VISITS);
    for ([x, y], visit) in wells.iter().flat_map(|well| (0..VISITS).map(move |visit| (well, visit))) {
        let day = 400.0 + 140.0 * visit as f64;
        let clean: f64 = sources.iter().map(|source| source.concentration(&aquifer, [*x, *y], day)).sum();
        let reading = clean * (1.0 + relative_noise * random.normal()) + absolute_noise * random.normal();
        input += &format!("{x} {y} {day} {reading:.5}\n");
    }
    if has_several {
        input += &format!("{count}\n");
    }
    let mut answer = String::new();
    for Source { place: [x, y], masses } in &sources {
        answer += &format!("{x} {y}\n{RELEASES}\n");
        answer.extend(masses.iter().map(|mass| format!("{mass}\n")));
    }
    Ok(Generated::new(input).with_answer(answer))
}

/// The masses of some spills, each of which rises and falls.
fn spills(count: i64, random: &mut Random) -> Vec<f64> {
    let mut masses = vec![0.0; RELEASES];
    for _ in 0..count {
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
    fn several_sources_are_paired_for_the_largest_sum() {
        let score = |output| {
            let case = Case::new("1 1 1\n1 50\n0 0\n0\n2", output).with_answer("100 0 1 5\n120 0 1 5");
            judge(&case.with_params("several=1")).map(|it| it.value)
        };
        assert_eq!(score("120 0 5\n100 0 5"), Ok(1.0));
        // One estimate cannot earn the credit for both.
        assert_eq!(score("100 0 5\n100 0 5"), Ok((1.0 + 0.75) / 2.0));
        assert!(score("100 0 5").is_err());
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
