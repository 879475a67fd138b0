//! The checker of `examples/route-planner` as a Rust scorer: a tour's length, if it visits each stop once.

use guest_sdk::scorer::{self, Case, Score, Verdict};

fn main() {
    scorer::run(judge);
}

fn judge(case: &Case) -> Verdict {
    let (mut input, mut output) = (case.input(), case.output());
    let count: usize = input.within("the number of stops", 1..=100_000)?;
    let stops = (0..count).map(|_| input.list::<f64>("a coordinate", 2)).collect::<Result<Vec<_>, _>>()?;

    let (mut tour, mut is_visited) = (Vec::new(), vec![false; count]);
    for _ in 0..count {
        let stop = output.within("a stop", 0..=count - 1)?;
        if std::mem::replace(&mut is_visited[stop], true) {
            return Err(output.error(format!("stop {stop} is visited twice")));
        }
        tour.push(&stops[stop]);
    }
    output.finish()?;

    let legs = tour.iter().zip(tour.iter().cycle().skip(1));
    Ok(Score::new(legs.map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1])).sum(), format!("{count} stops")))
}

#[test]
fn a_tour_scores_its_length_and_may_not_repeat_a_stop() {
    let triangle = "3\n0 0\n3 0\n3 4\n";
    assert_eq!(judge(&Case::new(triangle, "2 0 1")).unwrap().value, 12.0);
    assert_eq!(judge(&Case::new(triangle, "2 0 0")), Err("line 1: stop 0 is visited twice".into()));
}
