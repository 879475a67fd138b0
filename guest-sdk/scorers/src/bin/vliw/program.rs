//! Reads a program, and holds each of its cycles to the machine's slots.

use guest_sdk::{Reader, Result};

use crate::kernel::{Arithmetic, arithmetic};
use crate::machine::{LANES, REGISTERS};

const MOST_CYCLES: usize = 200_000;
const SLOW_LATENCY: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    pub name: &'static str,
    pub slots: usize,
}

const SCALAR: Unit = Unit { name: "scalar", slots: 2 };
const VECTOR: Unit = Unit { name: "vector", slots: 2 };
const MEMORY: Unit = Unit { name: "memory", slots: 2 };
pub const UNITS: [Unit; 3] = [SCALAR, VECTOR, MEMORY];

#[derive(Clone, Copy)]
pub enum Operand {
    Scalar(usize),
    Vector(usize),
    Number(u32),
}

#[derive(Clone, Copy)]
pub enum Operation {
    Compute(Arithmetic),
    MultiplyAdd,
    Load,
    Store,
    Get { lane: usize },
    Put { lane: usize },
}

pub struct Instruction {
    pub operation: Operation,
    /// The first is a register: the one that is written or, for a store, read.
    pub operands: Vec<Operand>,
    pub unit: Unit,
    pub latency: usize,
}

/// The instructions of each cycle.
pub fn read(mut output: Reader) -> Result<Vec<Vec<Instruction>>> {
    let mut cycles = Vec::new();
    while output.peek().is_some() || cycles.is_empty() {
        let line = output.line("a cycle's instructions")?;
        let code = line.rest().split('#').next().unwrap_or_default();
        if !code.is_empty() {
            cycles.push(read_cycle(code).map_err(|problem| line.error(problem))?);
        }
        if cycles.len() > MOST_CYCLES {
            return Err(format!("a program may have {MOST_CYCLES} cycles").into());
        }
    }
    Ok(cycles)
}

fn read_cycle(code: &str) -> Result<Vec<Instruction>, String> {
    let texts = code.split(';').map(str::trim).filter(|text| !matches!(*text, "" | "nop"));
    let cycle = texts.map(read_instruction).collect::<Result<Vec<_>, _>>()?;
    for unit @ Unit { name, slots } in UNITS {
        let count = cycle.iter().filter(|instruction| instruction.unit == unit).count();
        if count > slots {
            return Err(format!("it has {count} {name} instructions, and there are {slots} slots"));
        }
    }
    match cycle.iter().filter(|it| it.unit != MEMORY && it.latency == SLOW_LATENCY).count() {
        0 | 1 => Ok(cycle),
        count => Err(format!("it has {count} multiplications, and there is 1 multiplier")),
    }
}

fn read_operand(word: &str) -> Result<Operand, String> {
    let register = |prefix| word.strip_prefix(prefix)?.parse().ok().filter(|number| *number < REGISTERS);
    let number = word.parse::<u32>().ok().or(word.parse::<i32>().ok().map(i32::cast_unsigned));
    let operand =
        register('s').map(Operand::Scalar).or(register('v').map(Operand::Vector)).or(number.map(Operand::Number));
    operand.ok_or_else(|| format!("`{word:.40}` is neither s0 to s15, v0 to v15 nor a decimal number of 32 bits"))
}

fn read_instruction(text: &str) -> Result<Instruction, String> {
    let mut words: Vec<&str> = text.split_whitespace().collect();
    let name = words.remove(0);
    if arithmetic(name).is_none() && !["mad", "load", "store", "get", "put"].contains(&name) {
        return Err(format!("there is no instruction `{name:.40}`"));
    }
    let count = if name == "mad" { 4 } else { 3 };
    if words.len() != count {
        return Err(format!("`{name}` takes {count} operands, not {}", words.len()));
    }
    let operands = words.iter().map(|word| read_operand(word)).collect::<Result<Vec<_>, _>>()?;
    let is_vector = |at: usize| matches!(operands[at], Operand::Vector(_));
    let lane = || match operands[2] {
        Operand::Number(lane) if (lane as usize) < LANES => Ok(lane as usize),
        _ => Err(format!("`{}` must be a lane, from 0 to 3", words[2])),
    };
    let computing = if is_vector(0) { VECTOR } else { SCALAR };
    let (operation, unit) = match (name, &operands[..]) {
        (_, [Operand::Number(_), ..]) => return Err(format!("the first operand of `{name}` must be a register")),
        ("get", [Operand::Scalar(_), Operand::Vector(_), _]) => (Operation::Get { lane: lane()? }, SCALAR),
        ("put", [Operand::Vector(_), ..]) => (Operation::Put { lane: lane()? }, SCALAR),
        ("get" | "put", _) => return Err("write `get sD vA LANE` or `put vD sA LANE`".into()),
        ("load", _) => (Operation::Load, MEMORY),
        ("store", _) => (Operation::Store, MEMORY),
        _ => (arithmetic(name).map_or(Operation::MultiplyAdd, Operation::Compute), computing),
    };
    if let Some(at) = (1..count).find(|at| is_vector(*at) && unit != VECTOR && name != "get") {
        return Err(format!("`{}` must be a scalar register or a number", words[at]));
    }
    let latency = if matches!(name, "mul" | "mad" | "load") { SLOW_LATENCY } else { 1 };
    Ok(Instruction { operation, operands, unit, latency })
}
