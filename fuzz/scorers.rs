//! The bundled scorers and environments. The first byte names one, and the rest is a solution's output or an agent's
//! actions. After a form feed may follow a case's input, in place of the task's own, and after another its answer.

#![no_main]

include!(concat!(env!("OUT_DIR"), "/scorers.rs"));

use std::path::Path;
use std::sync::LazyLock;

use guest_sdk::environment::Environment;
use guest_sdk::generator::{Generated, Order, Set};
use guest_sdk::interactive::Dialogue;
use guest_sdk::scorer::{Case, Verdict};
use guest_sdk::{Error, Params, Random, Result};

type Judge = fn(&Case) -> Verdict;

const PARAMS: &str =
    "variables=10 ratio=4 images=10 accuracy=0.1 length=12 noise=1 changes=2 shelves=12 first=11 last=12 turns=3";

static SCORERS: LazyLock<[(Judge, Generated); 10]> = LazyLock::new(|| {
    let made = |generate: fn(&Order, &mut Random) -> Result<Generated>| {
        generate(&Order::new(Set::Scored, 1, PARAMS), &mut Random::new(1)).expect("the generator works")
    };
    [
        (circle_packing::judge, Generated::new("2\n")),
        (jobshop::judge, Generated::new("2 2\n0 3 1 2\n1 4 0 1\n")),
        (groundwater::judge, made(groundwater::generate)),
        (lwe::judge, made(lwe::generate)),
        (max3sat::judge, made(max3sat::generate)),
        (polyomino::judge, made(polyomino::generate)),
        (vliw::judge, made(vliw::generate)),
        (|case| tiny_classifier::judge(case, Path::new(env!("OUT_DIR"))), made(tiny_classifier::generate)),
        (
            |case| {
                groundwater::judge(
                    &Case::new("1 1 1\n1 50\n0 0\n0\n2", case.output_bytes())
                        .with_answer("1 0 1 5\n9 0 1 5")
                        .with_params("several=1"),
                )
            },
            Generated::new(""),
        ),
        (
            |case| order_add::judge(case, &mut Dialogue::new(case.output_bytes(), std::io::sink())),
            Generated::new("3 2 1 1 3\n7\n").with_answer("6 2 0 1\n"),
        ),
    ]
});

fn score((judge, own): &(Judge, Generated), bytes: &[u8]) {
    let mut parts = bytes.splitn(3, |byte| *byte == 0x0c);
    let (output, input, answer) = (parts.next().unwrap_or_default(), parts.next(), parts.next());
    let case = input.map_or_else(|| own.case(output), |input| Case::new(input, output));
    match judge(&answer.into_iter().fold(case, Case::with_answer).with_params(PARAMS)) {
        Ok(score) => assert!(score.value.is_finite() || input.is_some(), "an output got the score {}", score.value),
        Err(Error::Invalid(_)) => {}
        Err(fault) => assert!(input.is_some(), "an output was taken for the task's fault: {fault}"),
    }
}

fn play<E: Environment>(bytes: &[u8]) {
    let mut random = Random::new(1);
    let (mut world, _) = E::start(&Params::new(PARAMS), &mut random).expect("the environment starts");
    for action in String::from_utf8_lossy(bytes).lines() {
        match world.act(action.trim(), &mut random) {
            Ok(step) if step.is_done => return,
            Ok(step) => assert!(step.score.is_finite()),
            Err(error) => assert!(matches!(error, Error::Invalid(_)), "{error}"),
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match bytes
    .split_first()
    .map(|(first, rest)| (usize::from(first % 12), rest))
{
    Some((8, actions)) => play::<warehouse::Warehouse>(actions),
    Some((9, actions)) => play::<ctf::Contest>(actions),
    Some((which @ ..8, rest)) => score(&SCORERS[which], rest),
    Some((which, rest)) => score(&SCORERS[which - 2], rest),
    None => {}
});
