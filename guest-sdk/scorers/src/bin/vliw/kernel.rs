//! What is to be computed for each element.

use guest_sdk::{Random, Reader, Result};

use crate::machine::{MOST_ELEMENTS, TABLE_WORDS};

pub type Arithmetic = fn(u32, u32) -> u32;

pub fn arithmetic(name: &str) -> Option<Arithmetic> {
    Some(match name {
        "add" => u32::wrapping_add,
        "sub" => u32::wrapping_sub,
        "mul" => u32::wrapping_mul,
        "shl" => u32::wrapping_shl,
        "shr" => u32::wrapping_shr,
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        _ => return None,
    })
}

#[derive(Clone, Copy)]
enum Argument {
    /// `x`, `y`, and then each step's result.
    Value(usize),
    Constant(u32),
}

enum Step {
    Compute(Arithmetic, [Argument; 2]),
    Lookup(Argument),
}

pub struct Kernel {
    pub elements: usize,
    steps: Vec<Step>,
}

impl Kernel {
    pub fn read(mut input: Reader) -> Result<Self> {
        let elements = input.within("the number of elements", 1..=MOST_ELEMENTS)?;
        let (mut names, mut steps) = (vec![String::from("x"), "y".into()], Vec::new());
        for _ in 0..input.within("the number of steps", 1..=10_000)? {
            let mut line = input.line("a step")?;
            let head: Vec<String> = line.list("`NAME = OPERATION`", 3)?;
            let mut argument = || {
                let word: String = line.read("an argument")?;
                let value = names.iter().position(|name| *name == word).map(Argument::Value);
                value.or(word.parse().ok().map(Argument::Constant)).ok_or_else(|| line.error("an argument is unknown"))
            };
            steps.push(match arithmetic(&head[2]) {
                Some(compute) => Step::Compute(compute, [argument()?, argument()?]),
                None if head[2] == "lookup" => Step::Lookup(argument()?),
                None => return Err(line.error("the operation is unknown")),
            });
            line.finish()?;
            names.push(head[0].clone());
        }
        input.finish().map(|()| Self { elements, steps })
    }

    pub fn apply(&self, x: u32, y: u32, table: &[u32]) -> u32 {
        let mut values = vec![x, y];
        for step in &self.steps {
            let get = |argument: Argument| match argument {
                Argument::Value(index) => values[index],
                Argument::Constant(constant) => constant,
            };
            values.push(match *step {
                Step::Compute(compute, [a, b]) => compute(get(a), get(b)),
                Step::Lookup(index) => table[get(index) as usize % TABLE_WORDS],
            });
        }
        values[values.len() - 1]
    }
}

/// Rounds that stir one of two values into the other, as a block cipher's do, so that no step can be left out.
pub fn random_text(elements: usize, least_steps: usize, lookups: f64, random: &mut Random) -> String {
    let (mut lines, mut halves) = (Vec::new(), [String::from("x"), "y".into()]);
    let step = |lines: &mut Vec<String>, text: String| {
        lines.push(format!("t{} = {text}\n", lines.len()));
        format!("t{}", lines.len() - 1)
    };
    let mut lookups_made = 0.0;
    while lines.len() + 1 < least_steps {
        let [source, target] = halves.clone();
        let (constant, shift) = (random.bits() as u32 | 1, random.within(3..=29));
        let stirred = if lookups_made + 0.5 < lookups * lines.len() as f64 {
            lookups_made += 1.0;
            let index = step(&mut lines, format!("shr {source} {}", shift.min(24)));
            step(&mut lines, format!("lookup {index}"))
        } else if random.chance(0.5) {
            step(&mut lines, format!("mul {source} {constant}"))
        } else {
            let left = step(&mut lines, format!("shl {source} {shift}"));
            let (operation, number) = *random.pick(&[("shr", 32 - shift as u32), ("add", constant), ("and", constant)]);
            let right = step(&mut lines, format!("{operation} {source} {number}"));
            step(&mut lines, format!("{} {left} {right}", random.pick(&["add", "xor", "or"])))
        };
        halves = [step(&mut lines, format!("{} {target} {stirred}", random.pick(&["add", "sub", "xor"]))), source];
    }
    step(&mut lines, format!("xor {} {}", halves[0], halves[1]));
    format!("{elements} {}\n{}", lines.len(), lines.concat())
}
