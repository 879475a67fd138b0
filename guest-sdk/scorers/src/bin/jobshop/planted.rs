//! Job shops that are made from a schedule in which one machine never waits. No schedule can be shorter than that one.

use guest_sdk::Random;

/// Jobs and machines.
pub const SIZES: [(usize, usize); 5] = [(50, 40), (80, 60), (60, 50), (70, 40), (90, 80)];
pub const MEAN_DURATION: i64 = 50;
const LONGEST_DURATION: i64 = 99;
/// How many changes are tried, to hide the rounds of equal length that the schedule starts with.
const CHANGES_PER_OPERATION: usize = 200;
/// The part of the operations that end early. If no machine ever waited, the durations would give the schedule away.
const SHORTENED: f64 = 0.1;

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub machine: usize,
    pub start: i64,
    pub end: i64,
}

/// Each job's operations, in their order, with their times in the schedule.
pub fn schedule(jobs: usize, machines: usize, random: &mut Random) -> Vec<Vec<Slot>> {
    // `queues[machine]` has the jobs in order, and `slots[job][machine]` has the times.
    let mut queues: Vec<Vec<usize>> = Vec::new();
    let mut slots = vec![vec![Slot::default(); machines]; jobs];
    for _ in 0..machines {
        queues.push(queue_beside(&queues, jobs, random));
    }
    for (machine, queue) in queues.iter().enumerate() {
        for (round, job) in (0..).zip(queue) {
            slots[*job][machine] = Slot { machine, start: round * MEAN_DURATION, end: (round + 1) * MEAN_DURATION };
        }
    }

    // A change moves the moment between two neighbours on a machine, and may let them change places.
    for _ in 0..CHANGES_PER_OPERATION * jobs * machines {
        let (machine, place) = (random.below(machines), random.below(jobs - 1));
        let mut pair = [queues[machine][place], queues[machine][place + 1]];
        let (start, end) = (slots[pair[0]][machine].start, slots[pair[1]][machine].end);
        let middle = random.within((start + 1).max(end - LONGEST_DURATION)..=(end - 1).min(start + LONGEST_DURATION));
        random.shuffle(&mut pair);
        let changed = [Slot { machine, start, end: middle }, Slot { machine, start: middle, end }];
        if is_free(&slots[pair[0]], changed[0]) && is_free(&slots[pair[1]], changed[1]) {
            [slots[pair[0]][machine], slots[pair[1]][machine]] = changed;
            queues[machine][place..place + 2].copy_from_slice(&pair);
        }
    }
    let busiest = random.below(machines);
    for slot in slots.iter_mut().flatten() {
        if slot.machine != busiest && random.chance(SHORTENED) {
            slot.end = random.within(slot.start + 1..=slot.end);
        }
    }
    slots.iter_mut().for_each(|job| job.sort_by_key(|slot| slot.start));
    slots
}

fn is_free(job: &[Slot], wanted: Slot) -> bool {
    job.iter().all(|slot| slot.machine == wanted.machine || slot.end <= wanted.start || wanted.end <= slot.start)
}

/// An order of the jobs that has none in the same round as another machine has it. By Hall's theorem there is one.
fn queue_beside(queues: &[Vec<usize>], jobs: usize, random: &mut Random) -> Vec<usize> {
    let clashes = |round: usize, job: usize| queues.iter().any(|queue| queue[round] == job);
    let mut queue: Vec<usize> = (0..jobs).collect();
    random.shuffle(&mut queue);
    while let Some(round) = (0..jobs).find(|round| clashes(*round, queue[*round])) {
        let others: Vec<usize> = (0..jobs).filter(|other| !clashes(round, queue[*other])).collect();
        queue.swap(round, *random.pick(&others));
    }
    queue
}
