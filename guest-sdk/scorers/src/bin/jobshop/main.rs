//! Scores a job-shop schedule by its makespan. The answer file, where there is one, holds the optimum.

mod instance;
mod planted;

use forkflush_scorers::or_blame_case;
use guest_sdk::generator::{Generated, Order};
use guest_sdk::scorer::{self, Case, Score, Verdict};
use guest_sdk::{Random, Reader, Result};
use instance::Operation;

/// So that every makespan is exact as a score.
const LATEST_START: u64 = 1 << 50;

struct Booking {
    start: u64,
    end: u64,
    job: usize,
    step: usize,
}

fn main() {
    scorer::run_with_generator(|case| or_blame_case(judge(case)), generate);
}

fn judge(case: &Case) -> Verdict {
    let (jobs, mut output) = (instance::read(case.input().rest())?, case.output());
    let (name, reference) = match case.answer() {
        Ok(answer) => ("the optimum", read_optimum(answer)?),
        Err(_) => ("a lower bound of", lower_bound(&jobs)),
    };
    let mut machines: Vec<Vec<Booking>> = jobs[0].iter().map(|_| Vec::new()).collect();
    for (job, operations) in jobs.iter().enumerate() {
        let (mut line, mut ready) = (output.line(format_args!("the start times of job {job}"))?, 0);
        for (step, operation) in operations.iter().enumerate() {
            let start = line.within(format_args!("the start of operation {step} of job {job}"), 0..=LATEST_START)?;
            if start < ready {
                return Err(format!(
                    "job {job}: operation {step} starts at {start}, before the last one ends at {ready}"
                )
                .into());
            }
            ready = start + operation.duration;
            machines[operation.machine].push(Booking { start, end: ready, job, step });
        }
        line.finish()?;
    }
    output.finish()?;
    let makespan = machines.iter().flatten().map(|booking| booking.end).max().unwrap_or(0);
    machines.into_iter().enumerate().try_for_each(|(machine, bookings)| check_machine(machine, bookings))?;
    let gap = 100.0 * (makespan as f64 - reference as f64) / reference.max(1) as f64;
    Ok(Score::new(makespan as f64, format!("makespan {makespan}, {gap:.2}% above {name} {reference}")))
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    let (jobs, machines) = *order.rung(&planted::SIZES);
    let mut input = format!("{jobs} {machines}\n");
    for job in planted::schedule(jobs, machines, random) {
        let pairs: Vec<String> = job.iter().map(|slot| format!("{} {}", slot.machine, slot.end - slot.start)).collect();
        input += &(pairs.join(" ") + "\n");
    }
    Ok(Generated::new(input).with_answer(format!("{}\n", jobs as i64 * planted::MEAN_DURATION)))
}

fn read_optimum(mut answer: Reader) -> Result<u64> {
    let optimum = answer.read("the optimum")?;
    answer.finish().map(|()| optimum)
}

fn check_machine(machine: usize, mut bookings: Vec<Booking>) -> Result<()> {
    bookings.retain(|booking| booking.start < booking.end);
    bookings.sort_by_key(|booking| booking.start);
    let Some([a, b]) = bookings.array_windows().find(|[a, b]| b.start < a.end) else { return Ok(()) };
    let describe = |it: &Booking| format!("operation {} of job {} from {} to {}", it.step, it.job, it.start, it.end);
    Err(format!("machine {machine} runs {} and {}", describe(a), describe(b)).into())
}

/// The longest job, or the busiest machine.
fn lower_bound(jobs: &[Vec<Operation>]) -> u64 {
    let mut loads = vec![0; jobs[0].len()];
    jobs.iter().flatten().for_each(|operation| loads[operation.machine] += operation.duration);
    let lengths = jobs.iter().map(|job| job.iter().map(|operation| operation.duration).sum());
    lengths.chain(loads).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_BY_TWO: &str = "2 2\n0 3 1 2\n1 4 0 1\n";

    /// Each case's folder, name, time seed, machine seed and optimum. Those of ta01 to ta10 are Taillard's (1993).
    const CASES: [(&str, &str, u64, u64, Option<u64>); 12] = [
        ("scored", "ta01", 840612802, 398197754, Some(1231)),
        ("scored", "ta02", 1314640371, 386720536, Some(1244)),
        ("scored", "ta03", 1227221349, 316176388, Some(1218)),
        ("scored", "ta04", 342269428, 1806358582, Some(1175)),
        ("scored", "ta05", 1603221416, 1501949241, Some(1224)),
        ("held-out", "ta06", 1357584978, 1734077082, Some(1238)),
        ("held-out", "ta07", 44531661, 1374316395, Some(1227)),
        ("held-out", "ta08", 302545136, 2092186050, Some(1217)),
        ("held-out", "ta09", 1153780144, 1393392374, Some(1274)),
        ("held-out", "ta10", 73896786, 1544979948, Some(1241)),
        ("sample", "sample1", 271828182, 314159265, None),
        ("sample", "sample2", 161803398, 141421356, None),
    ];

    fn taillard(mut time_seed: u64, mut machine_seed: u64) -> Vec<Vec<Operation>> {
        const MODULUS: u64 = (1 << 31) - 1;
        let draw = |seed: &mut u64, low: u64, high: u64| {
            *seed = *seed * 16807 % MODULUS;
            low + *seed * (high - low + 1) / MODULUS
        };
        let job = |_| {
            let mut order: Vec<usize> = (0..15).collect();
            (0..15).for_each(|place| order.swap(place, draw(&mut machine_seed, place as u64, 14) as usize));
            order.into_iter().map(|machine| Operation { machine, duration: draw(&mut time_seed, 1, 99) }).collect()
        };
        (0..15).map(job).collect()
    }

    #[test]
    fn a_planted_schedule_is_valid_and_meets_the_lower_bound() {
        let order = Order::new(guest_sdk::generator::Set::Scored, 1, "");
        let made = generate(&order, &mut Random::new(1)).unwrap();
        let line = |job: &Vec<planted::Slot>| String::from_iter(job.iter().map(|it| format!("{} ", it.start))) + "\n";
        let starts: String = planted::schedule(50, 40, &mut Random::new(1)).iter().map(line).collect();
        let score = judge(&Case::new(&made.input, starts)).unwrap();
        assert_eq!(score.feedback, "makespan 2500, 0.00% above a lower bound of 2500");
    }

    #[test]
    fn the_bundled_cases_are_those_of_their_seeds() {
        for (set, name, time_seed, machine_seed, optimum) in CASES {
            let path =
                |end| format!("{}/../../tasks/jobshop/classic/cases/{set}/{name}.{end}", env!("CARGO_MANIFEST_DIR"));
            let read = |end| std::fs::read_to_string(path(end)).ok();
            assert_eq!(instance::read(&read("in").unwrap()), Ok(taillard(time_seed, machine_seed)), "{name}");
            assert_eq!(read("ans").map(|text| text.trim().parse().unwrap()), optimum, "{name}");
        }
    }

    #[test]
    fn a_schedule_scores_its_makespan_and_is_told_its_gap() {
        let verdict = judge(&Case::new(TWO_BY_TWO, "0 7\r\n0 4\r\n\n").with_answer("6\n"));
        assert_eq!(verdict, Ok(Score::new(9.0, "makespan 9, 50.00% above the optimum 6")));
    }

    #[test]
    fn it_agrees_with_a_check_of_every_moment() {
        for code in 0..8_u64.pow(4) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|digit| code >> (3 * digit) & 7);
            let [first, second, third, fourth] = [a..a + 3, b..b + 2, c..c + 4, d..d + 1];
            let clash = |time| {
                first.contains(&time) && fourth.contains(&time) || second.contains(&time) && third.contains(&time)
            };
            let is_valid = first.end <= b && third.end <= d && !(0..12).any(clash);
            let score = judge(&Case::new(TWO_BY_TWO, format!("{a} {b}\n{c} {d}"))).ok().map(|score| score.value);
            assert_eq!(score, is_valid.then_some(second.end.max(fourth.end) as f64));
        }
    }

    #[test]
    fn malformed_output_is_invalid() {
        for output in
            ["", "0 4", "0 4\n0", "0 4\n0 4 5", "-1 4\n0 4", "0 4.0\n0 4", "0 nan\n0 4", "0 18446744073709551615\n0 4"]
        {
            assert!(judge(&Case::new(TWO_BY_TWO, output)).is_err(), "{output}");
        }
    }
}
