//! Reads an instance in the layouts in which they are published.
//!
//! All start with a line `jobs machines`, which Taillard goes on with two seeds and two bounds. OR-Library and JSPLIB then
//! have a line of `machine duration` pairs for each job. Taillard has a matrix of durations and then one of machines.

use guest_sdk::{Error, Result};

const MOST_HEADER_NUMBERS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Operation {
    /// From 0, however the file counts.
    pub machine: usize,
    pub duration: u64,
}

pub type Jobs = Vec<Vec<Operation>>;

/// One that is not blank, without its comment.
struct Line<'a> {
    number: usize,
    words: Vec<&'a str>,
}

type Lines<'a, 'b> = std::iter::Peekable<std::slice::Iter<'b, Line<'a>>>;

/// A line of numbers.
struct Row {
    line_number: usize,
    values: Vec<u32>,
}

pub fn read(text: &str) -> Result<Jobs> {
    let text = text.replace("\r\n", "\n");
    let lines = (1..).zip(text.split(['\n', '\r'])).map(|(number, line)| Line {
        number,
        words: line.split('#').next().unwrap_or_default().split_ascii_whitespace().collect(),
    });
    let lines = Vec::from_iter(lines.filter(|line| !line.words.is_empty()));
    let mut lines = lines.iter().peekable();
    let header = next_numbers(&mut lines).ok_or_else(|| {
        Error::Fault("the input has no line `jobs machines`, of whole numbers with spaces between them".into())
    })?;
    let jobs = read_instance(header, &mut lines)?;
    check_end(&mut lines, jobs.len())?;
    Ok(jobs)
}

fn fault(line_number: usize, problem: String) -> Error {
    Error::Fault(format!("the input, line {line_number}: {problem}"))
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Passes over titles, which are the lines with anything but numbers.
fn next_numbers<'a, 'b>(lines: &mut Lines<'a, 'b>) -> Option<&'b Line<'a>> {
    lines.find(|line| line.words.iter().all(|word| is_number(word)))
}

fn take_label(lines: &mut Lines<'_, '_>, label: &str) -> bool {
    let is_label = |line: &&Line<'_>| line.words.concat().trim_end_matches(':').eq_ignore_ascii_case(label);
    lines.next_if(is_label).is_some()
}

fn read_instance(header: &Line<'_>, lines: &mut Lines<'_, '_>) -> Result<Jobs> {
    let sizes = Vec::from_iter(header.words.iter().take(2).filter_map(|word| word.parse::<usize>().ok()));
    let (&[jobs @ 1..=1_000_000, machines @ 1..=65_535], ..=MOST_HEADER_NUMBERS) = (&sizes[..], header.words.len())
    else {
        let found = header.words.join(" ");
        return Err(fault(header.number, format!("expected `jobs machines`, both above 0, but found `{found:.40}`")));
    };
    let is_labelled = take_label(lines, "times");
    let has_matrices = is_labelled || lines.peek().is_some_and(|line| line.words.len() == machines);
    if !has_matrices {
        let rows = read_rows(lines, header, jobs, 2 * machines, "`machine duration` pairs")?;
        let (routes, durations) = (every_other(&rows, 0), every_other(&rows, 1));
        return combine(&routes, &durations);
    }
    let durations = read_rows(lines, header, jobs, machines, "times")?;
    let is_labelled = take_label(lines, "machines") || is_labelled;
    let routes = read_rows(lines, header, jobs, machines, "machines")?;
    let (instance, other_way_round) = (combine(&routes, &durations)?, combine(&durations, &routes));
    if !is_labelled && other_way_round.is_ok_and(|other| other != instance) {
        let problem = "either matrix could be that of the machines; put the lines `Times` and `Machines` above them";
        return Err(fault(header.number, problem.into()));
    }
    Ok(instance)
}

/// One row of `width` numbers for each job.
fn read_rows(lines: &mut Lines<'_, '_>, header: &Line<'_>, jobs: usize, width: usize, what: &str) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    while rows.len() < jobs {
        let Some(line) = lines.next() else {
            let problem = format!("there are to be {jobs} jobs, but the file ends after {} rows of {what}", rows.len());
            return Err(fault(header.number, problem));
        };
        let expected = || format!("expected row {} of {jobs} of {what}", rows.len() + 1);
        let value = |word: &&str| {
            let problem = || format!("{}, but `{word:.40}` is not a whole number from 0 to {}", expected(), u32::MAX);
            word.parse().ok().filter(|_| is_number(word)).ok_or_else(|| fault(line.number, problem()))
        };
        let values = line.words.iter().map(value).collect::<Result<Vec<u32>>>()?;
        if values.len() != width {
            let cause = format!("by line {} it has {width} numbers, not {}", header.number, values.len());
            return Err(fault(line.number, format!("{}; {cause}", expected())));
        }
        rows.push(Row { line_number: line.number, values });
    }
    Ok(rows)
}

fn every_other(rows: &[Row], first: usize) -> Vec<Row> {
    let half = |row: &Row| row.values.iter().skip(first).step_by(2).copied().collect();
    rows.iter().map(|row| Row { line_number: row.line_number, values: half(row) }).collect()
}

/// Each job visits each machine once, so the first job shows whether machines count from 0 or from 1.
fn combine(routes: &[Row], durations: &[Row]) -> Result<Jobs> {
    let first = u32::from(!routes[0].values.contains(&0));
    let mut jobs = Vec::new();
    for (route, durations) in routes.iter().zip(durations) {
        let all_machines = first..first + route.values.len() as u32;
        let mut visited = route.values.clone();
        visited.sort_unstable();
        if let Some(missing) = all_machines.clone().find(|machine| visited.binary_search(machine).is_err()) {
            let last = all_machines.end - 1;
            let problem =
                format!("a job visits each machine from {first} to {last} once, but this one lacks {missing}");
            return Err(fault(route.line_number, problem));
        }
        let operation = |(machine, duration): (&u32, &u32)| Operation {
            machine: (machine - first) as usize,
            duration: u64::from(*duration),
        };
        jobs.push(route.values.iter().zip(&durations.values).map(operation).collect());
    }
    Ok(jobs)
}

/// Fails if numbers follow the instance.
fn check_end(lines: &mut Lines<'_, '_>, jobs: usize) -> Result<()> {
    let Some(next) = next_numbers(lines) else { return Ok(()) };
    let (mut header, mut instances) = (Some(next), 1);
    while header.is_some_and(|header| read_instance(header, lines).is_ok()) {
        (header, instances) = (next_numbers(lines), instances + 1);
    }
    let problem = if instances > 1 {
        format!("the second of {instances} instances starts here, and a case is one; save each in a file of its own")
    } else {
        format!("more numbers follow the last of the {jobs} jobs")
    };
    Err(fault(next.number, problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAIRS: &str = "2 3\n0 5 2 7 1 0\n1 4 0 6 2 9\n";
    const TAILLARD: &str = "Nb of jobs, Nb of Machines, Time seed, Machine seed, Upper bound, Lower bound\n\
                            2 3 840612802 398197754 21 19\nTimes\n 5 7 0\n 4 6 9\nMachines\n 1 3 2\n 2 1 3\n";

    #[test]
    fn each_layout_gives_the_same_jobs() {
        let jobs = [[(0, 5), (2, 7), (1, 0)], [(1, 4), (0, 6), (2, 9)]];
        let jobs = jobs.map(|job| job.map(|(machine, duration)| Operation { machine, duration }).to_vec()).to_vec();
        let layouts = [
            PAIRS.into(),
            TAILLARD.into(),
            TAILLARD.replace('\n', "\r\n\r\n").replace("Times", "TIMES :"),
            format!(" instance two\n\n +++\n 2x3 instance, from table 1\n{PAIRS} +++ EOF +++"),
            format!("#+++\n# 10 10\n{}", PAIRS.replace('\n', "\t# 1 2\n")),
            "2 3\n1 5 3 7 2 0\n2 4 1 6 3 9".into(),
            "2 3\n5 7 0\n4 6 9\n1 3 2\n2 1 3".into(),
        ];
        for layout in layouts {
            assert_eq!(read(&layout).as_ref(), Ok(&jobs), "{layout}");
        }
    }

    #[test]
    fn what_is_not_one_clear_instance_is_a_fault_with_its_cause() {
        let faults = [
            (TAILLARD.repeat(3), "line 10: the second of 3 instances"),
            (format!("{PAIRS}title\n{PAIRS}"), "line 5: the second of 2 instances"),
            (format!("{PAIRS}0 1 1 1 2 1"), "line 4: more numbers follow"),
            ("2 2\n1 2\n1 2\n2 1\n1 2".into(), "either matrix could be"),
            (PAIRS.replace("2 3", "3 3"), "the file ends after 2 rows"),
            (PAIRS.replace("2 3", "3 2"), "it has 4 numbers, not 6"),
            (PAIRS.replace("2 3", "0 3"), "both above 0"),
            (PAIRS.replace('9', "9.5"), "line 3: expected row 2 of 2 of `machine duration` pairs, but `9.5`"),
            (PAIRS.replace("0 6", "3 6"), "line 3: a job visits each machine from 0 to 2 once, but this one lacks 0"),
            (PAIRS.replace(' ', ","), "no line `jobs machines`"),
        ];
        for (text, cause) in faults {
            assert!(matches!(read(&text), Err(Error::Fault(said)) if said.contains(cause)), "{:?}", read(&text));
        }
    }
}
