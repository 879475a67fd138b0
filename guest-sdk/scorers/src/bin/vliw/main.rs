//! Runs a program for a small VLIW and SIMD machine on hidden data, checks its results and counts its cycles.

mod disguise;
mod kernel;
mod machine;
mod planted;
mod program;

use forkflush_scorers::or_blame_case;
use guest_sdk::generator::{Generated, Order};
use guest_sdk::scorer::{self, Case, Score, Verdict};
use guest_sdk::{Random, Result};
use kernel::Kernel;
use machine::{MEMORY_WORDS, OUT, TABLE, TABLE_WORDS, X, Y};
use program::UNITS;

const TRIALS: usize = 8;
/// Elements, steps, and the part of the steps that are look-ups.
const SHAPES: [(usize, usize, f64); 4] = [(64, 24, 0.08), (128, 32, 0.0), (96, 20, 0.2), (128, 28, 0.04)];
/// The cycles of a planted program, and how heavily its kernel is disguised.
const PLANTED: [(usize, f64); 4] = [(100, 1.0), (160, 0.6), (120, 0.9), (140, 0.8)];

fn main() {
    scorer::run_with_generator(|case| or_blame_case(judge(case)), generate);
}

fn judge(case: &Case) -> Verdict {
    let (kernel, program, mut random) = (Kernel::read(case.input())?, program::read(case.output())?, case.random());
    for _ in 0..TRIALS {
        let before: Vec<u32> = (0..MEMORY_WORDS).map(|_| random.bits() as u32).collect();
        let after = machine::run(&program, before.clone())?;
        for element in 0..kernel.elements {
            let right = kernel.apply(before[X + element], before[Y + element], &before[TABLE..][..TABLE_WORDS]);
            if after[OUT + element] != right {
                return Err(format!("out[{element}], at address {}, is wrong", OUT + element).into());
            }
        }
    }
    let usage = UNITS.map(|unit| {
        let used = program.iter().flatten().filter(|instruction| instruction.unit == unit).count();
        format!("{} {:.0}%", unit.name, 100.0 * used as f64 / (unit.slots * program.len()) as f64)
    });
    Ok(Score::new(program.len() as f64, format!("{} cycles; slots in use: {}", program.len(), usage.join(", "))))
}

fn generate(order: &Order, random: &mut Random) -> Result<Generated> {
    if order.params.get("planted") == Ok(1) {
        let (cycles, disguise) = *order.rung(&PLANTED);
        let (kernel, program) = planted::kernel_and_program(cycles, disguise, random);
        return Ok(Generated::new(kernel).with_answer(program));
    }
    let (elements, steps, lookups) = *order.rung(&SHAPES);
    Ok(Generated::new(kernel::random_text(elements, steps, lookups, random)))
}

#[cfg(test)]
mod tests {
    use guest_sdk::generator::Set;

    use super::*;

    const KERNEL: &str = "4 3\nt0 = mul x 3\nt1 = add t0 y\nt2 = lookup t1\n";
    const PROGRAM: &str = "load v0 0 0; load v1 256 0\nnop\nnop\nmad v0 v0 3 v1\nnop\nnop\nand v0 v0 255\n\
        get s0 v0 0; get s1 v0 1\nget s2 v0 2; get s3 v0 3; load s0 512 s0; load s1 512 s1\n\
        load s2 512 s2; load s3 512 s3\nnop\nput v0 s0 0; put v0 s1 1\nput v0 s2 2; put v0 s3 3\nstore v0 768 0 # done\n";

    #[test]
    fn a_program_scores_its_lines() {
        let score = judge(&Case::new(KERNEL, PROGRAM)).unwrap();
        assert_eq!(
            (score.value, &*score.feedback),
            (14.0, "14 cycles; slots in use: scalar 29%, vector 7%, memory 25%")
        );
    }

    #[test]
    fn almost_valid_programs_are_explained() {
        for (old, new, feedback) in [
            ("nop\nnop\nand", "nop\nand", "cycle 6: v0 is not ready until cycle 7"),
            ("get s1 v0 1", "get s1 v0 1; add s9 1 1", "line 8: it has 3 scalar instructions, and there are 2 slots"),
            ("mad v0 v0 3 v1", "mad v0 v0 3 v1; mul v2 v1 v1", "line 4: it has 2 multiplications, and there is 1"),
            ("put v0 s1 1", "put v0 s1 0", "cycle 12: v0 is written while an earlier write to it is under way"),
            ("and v0 v0 255", "and v0 v0 127", "is wrong"),
            ("and v0 v0 255", "and v0 v0 -1", "outside the memory"),
            ("768 0", "769 0", "out[0], at address 768, is wrong"),
            ("768 0", "768 v1", "`v1` must be a scalar register or a number"),
            ("load v1", "load v16", "`v16` is neither"),
            ("get s0 v0 0", "get s0 v0 4", "a lane"),
            ("mad v0 v0 3 v1", "mad v0 v0 3", "`mad` takes 4 operands"),
            ("mad", "jump", "there is no instruction `jump`"),
        ] {
            let error = judge(&Case::new(KERNEL, PROGRAM.replacen(old, new, 1))).unwrap_err().to_string();
            assert!(error.contains(feedback), "{new}: {error}");
        }
    }

    #[test]
    fn instructions_of_one_cycle_all_read_before_any_writes() {
        let swap = "load s0 0 0; load s1 256 0\nnop\nnop\nor s0 s1 0; or s1 s0 0\nsub s0 s1 s0\nstore s0 768 0";
        assert!(judge(&Case::new("1 1\nt0 = sub x y", swap)).is_ok());
    }

    #[test]
    fn the_kernel_agrees_with_arithmetic_by_hand() {
        let text = "1 8\nt0 = shl x 31\nt1 = shr t0 33\nt2 = sub y t1\nt3 = mul t2 5\nt4 = xor t3 x\nt5 = or t4 2\n\
                    t6 = lookup t5\nt7 = and t6 1023";
        let table: Vec<u32> = (0..256).map(|index| 1000 + index).collect();
        // 2^31, 2^30, 7 - 2^30, 35 - 2^30, 32 - 2^30, 34 - 2^30, 1034, 10.
        assert_eq!(Kernel::read(Case::new(text, "").input()).unwrap().apply(3, 7, &table), 10);
    }

    #[test]
    fn a_planted_program_computes_its_kernel_in_the_stated_cycles() {
        for seed in 0..24 {
            let order = Order::new(Set::Scored, seed as usize + 1, "planted=1");
            let made = generate(&order, &mut Random::new(seed)).unwrap();
            let score = judge(&made.case(made.answer.as_ref().unwrap())).unwrap();
            assert_eq!(score.value, order.rung(&PLANTED).0 as f64, "{seed}");
        }
    }

    #[test]
    fn generated_kernels_keep_what_they_are_given() {
        for seed in 0..40 {
            let mut random = Random::new(seed);
            let made = generate(&Order::new(Set::Scored, seed as usize + 1, ""), &mut random).unwrap();
            let kernel = Kernel::read(made.case("").input()).unwrap();
            let table: Vec<u32> = (0..256).map(|_| random.bits() as u32).collect();
            let results = (0..64).map(|_| kernel.apply(random.bits() as u32, random.bits() as u32, &table));
            assert!(std::collections::BTreeSet::from_iter(results).len() > 60, "{seed}");
        }
    }
}
