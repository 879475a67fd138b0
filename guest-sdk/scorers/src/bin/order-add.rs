//! An order-of-addition experiment. The solution tries orders, hears a noisy response to each, and then names its best.
//!
//! The effects are in the answer file, which neither the agent nor the solution can read, even for a sample.
//! The solution hears only the input's first line.

use guest_sdk::generator::{self, Generated, Order};
use guest_sdk::interactive::{self, Dialogue};
use guest_sdk::scorer::{Case, Score, Verdict};
use guest_sdk::{Random, Reader, Result};

const COMPONENTS: usize = 1000;
const TRIALS: usize = 5000;
const NOISE: f64 = 1.0;
/// How many chains there are, and how many components each has.
const LADDER: [(usize, usize); 4] = [(60, 8), (40, 30), (400, 6), (200, 16)];
const MEDIAN_EFFECT: f64 = 10.0;

/// The response rises by `size` unless `first` is added before `second`.
struct Effect {
    first: usize,
    second: usize,
    size: f64,
}

struct Experiment {
    components: usize,
    trials: usize,
    noise: f64,
    chains: usize,
    length: usize,
    noise_seed: u64,
    effects: Vec<Effect>,
}

fn main() {
    if std::env::args().nth(1).is_some_and(|first| first == "generate") {
        generator::run(generate);
    } else {
        interactive::run(judge);
    }
}

fn judge(case: &Case, dialogue: &mut Dialogue) -> Verdict {
    let experiment = Experiment::read(case)?;
    let Experiment { components, trials, noise, chains, length, .. } = experiment;
    let mut random = Random::new(experiment.noise_seed);
    dialogue.say(format_args!("{components} {trials} {noise} {chains} {length}"))?;
    let mut used = 0;
    loop {
        let mut line = dialogue.hear("`try` or `answer`, and an order")?;
        let is_answer = match line.read::<String>("`try` or `answer`")?.as_str() {
            "answer" => true,
            "try" if used < trials => false,
            "try" => return Err(line.error(format_args!("all {trials} trials are used, so it must be `answer`"))),
            _ => return Err(line.error("a line must start with `try` or `answer`")),
        };
        let response = experiment.response(&read_places(line, components)?);
        if is_answer {
            let mean = experiment.effects.iter().map(|effect| effect.size).sum::<f64>() / 2.0;
            let feedback = format!("a response of {response:.1} after {used} trials; a random order has {mean:.1}");
            return Ok(Score::new(response / mean, feedback));
        }
        used += 1;
        dialogue.say(format_args!("{:.3}", response + noise * random.normal()))?;
    }
}

/// Reads an order, and returns each component's place in it.
fn read_places(mut line: Reader, components: usize) -> Result<Vec<usize>> {
    let mut places = vec![usize::MAX; components];
    for place in 0..components {
        let component = line.within("a component", 0..=components - 1)?;
        if places[component] != usize::MAX {
            return Err(line.error(format_args!("component {component} is added twice")));
        }
        places[component] = place;
    }
    line.finish().map(|()| places)
}

impl Experiment {
    fn read(case: &Case) -> Result<Self> {
        let (mut input, mut answer) = (case.input(), case.answer()?);
        let components: usize = input.within("the number of components", 2..=1_000_000)?;
        let (trials, noise) = (input.read("the number of trials")?, input.within("the noise", 0.0..=1e9)?);
        let chains = input.within("the number of chains", 1..=1_000_000)?;
        let length = input.within("the length of a chain", 2..=components)?;
        let noise_seed = input.read("the seed of the noise")?;
        input.finish()?;
        let mut effects = Vec::new();
        for _ in 0..chains {
            let size = answer.within("an effect", 1e-9..=1e12)?;
            let read_member = |_| answer.within("a component", 0..=components - 1);
            let members = (0..length).map(read_member).collect::<Result<Vec<_>>>()?;
            effects.extend(members.array_windows().map(|&[first, second]| Effect { first, second, size }));
        }
        answer.finish().map(|()| Self { components, trials, noise, chains, length, noise_seed, effects })
    }

    fn response(&self, places: &[usize]) -> f64 {
        let suffered = self.effects.iter().filter(|effect| places[effect.first] > places[effect.second]);
        suffered.fold(0.0, |sum, effect| sum + effect.size)
    }
}

/// Every effect agrees with one hidden order, so the least response is 0.
///
/// Effects come in chains of one size. Were the pairs independent, it would nearly suffice to sort the components by how
/// much each gains from coming first rather than last. Within a chain, that gain is 0.
fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    let (chains, length) = *order.rung(&LADDER);
    let mut components: Vec<usize> = (0..COMPONENTS).collect();
    let mut best_places = components.clone();
    random.shuffle(&mut best_places);
    let (noise_seed, mut answer) = (random.bits(), String::new());
    for _ in 0..chains {
        random.shuffle(&mut components);
        let members = &mut components[..length];
        members.sort_by_key(|component| best_places[*component]);
        answer += &format!("{:.6}", MEDIAN_EFFECT * random.normal().exp());
        answer.extend(members.iter().map(|component| format!(" {component}")));
        answer.push('\n');
    }
    Ok(Generated::new(format!("{COMPONENTS} {TRIALS} {NOISE} {chains} {length}\n{noise_seed}\n")).with_answer(answer))
}

#[cfg(test)]
mod tests {
    use guest_sdk::Error;
    use guest_sdk::generator::Set;

    use super::*;

    /// Three components and two trials without noise: 2 should come before 0, and 0 before 1.
    fn talk(lines: &str) -> (Verdict, String) {
        let (case, mut said) = (Case::new("3 2 0 2 2\n7", "").with_answer("6 2 0\n2 0 1"), Vec::new());
        let verdict = judge(&case, &mut Dialogue::new(lines.as_bytes(), &mut said));
        (verdict, String::from_utf8(said).unwrap())
    }

    #[test]
    fn trials_are_answered_and_only_the_answer_is_scored() {
        let (verdict, said) = talk("try 2 0 1\ntry 0 1 2\nanswer 1 2 0\n");
        assert_eq!((verdict.unwrap().value, &*said), (0.5, "3 2 0 2 2\n0.000\n6.000\n"));
    }

    #[test]
    fn a_broken_dialogue_is_explained() {
        for (lines, feedback) in [
            ("try 0 1 2\ntry 0 1 2\ntry 0 1 2\n", "all 2 trials are used"),
            ("answer 0 1 1\n", "component 1 is added twice"),
            ("answer 1 2 3\n", "from 0 to 2"),
            ("answer 0 1\n", "a component"),
            ("answer 0 1 2 0\n", "expected nothing more"),
            ("0 1 2\n", "must start with `try` or `answer`"),
            ("try 0 1 2\n", "the solution has ended"),
        ] {
            let Err(Error::Invalid(problem)) = talk(lines).0 else { panic!("{lines}") };
            assert!(problem.contains(feedback), "{problem}");
        }
    }

    #[test]
    fn some_order_has_no_response() {
        let made = generate(&Order::new(Set::Scored, 2, ""), &mut Random::new(1)).unwrap();
        let experiment = Experiment::read(&made.case("")).unwrap();
        let mut depths = vec![0; COMPONENTS];
        for _ in 0..COMPONENTS {
            for effect in &experiment.effects {
                depths[effect.second] = depths[effect.second].max(depths[effect.first] + 1);
            }
        }
        assert!(experiment.effects.iter().all(|effect| depths[effect.first] < depths[effect.second]));
    }
}
