//! The simulator. Nothing stalls: using a register too early is an error.

use crate::program::{Instruction, Operand, Operation};

pub const LANES: usize = 4;
/// Of each kind.
pub const REGISTERS: usize = 16;
pub const MOST_ELEMENTS: usize = 256;
pub const TABLE_WORDS: usize = 256;
pub const MEMORY_WORDS: usize = 2048;
pub const X: usize = 0;
pub const Y: usize = 256;
pub const TABLE: usize = 512;
pub const OUT: usize = 768;

/// A scalar register, or one lane of a vector register.
#[derive(Clone, Copy, Default)]
struct Word {
    value: u32,
    ready_at: usize,
}

struct Machine {
    words: [Word; REGISTERS * (1 + LANES)],
    memory: Vec<u32>,
    cycle: usize,
}

enum Effect {
    Register { word: usize, value: u32, latency: usize },
    Memory { address: usize, value: u32 },
}

/// Returns the memory as the program leaves it.
pub fn run(program: &[Vec<Instruction>], memory: Vec<u32>) -> Result<Vec<u32>, String> {
    let mut machine = Machine { words: [Word::default(); _], memory, cycle: 0 };
    for instructions in program {
        machine.cycle += 1;
        machine.step(instructions).map_err(|problem| format!("cycle {}: {problem}", machine.cycle))?;
    }
    Ok(machine.memory)
}

fn word_of(operand: Operand, lane: usize) -> usize {
    match operand {
        Operand::Scalar(number) => number,
        Operand::Vector(number) => REGISTERS + number * LANES + lane,
        Operand::Number(_) => unreachable!("a number is neither written nor waited for"),
    }
}

fn name_of(word: usize) -> String {
    word.checked_sub(REGISTERS).map_or(format!("s{word}"), |word| format!("v{}", word / LANES))
}

impl Machine {
    fn step(&mut self, instructions: &[Instruction]) -> Result<(), String> {
        let (mut effects, mut stored) = (Vec::new(), Vec::new());
        instructions.iter().try_for_each(|instruction| self.issue(instruction, &mut effects))?;
        for effect in effects {
            match effect {
                Effect::Register { word, .. } if self.words[word].ready_at > self.cycle => {
                    return Err(format!("{} is written while an earlier write to it is under way", name_of(word)));
                }
                Effect::Register { word, value, latency } => {
                    self.words[word] = Word { value, ready_at: self.cycle + latency };
                }
                Effect::Memory { address, .. } if stored.contains(&address) => {
                    return Err(format!("address {address} is stored twice"));
                }
                Effect::Memory { address, value } => {
                    self.memory[address] = value;
                    stored.push(address);
                }
            }
        }
        Ok(())
    }

    fn issue(&self, instruction: &Instruction, effects: &mut Vec<Effect>) -> Result<(), String> {
        let &Instruction { operation, ref operands, latency, .. } = instruction;
        let lanes = match (operation, operands[0]) {
            (Operation::Put { lane }, _) => lane..lane + 1,
            (_, Operand::Vector(_)) => 0..LANES,
            _ => 0..1,
        };
        for lane in lanes {
            let read = |at: usize| self.read(operands[at], lane);
            let address = || match read(1)?.wrapping_add(read(2)?) as usize {
                address if address < MEMORY_WORDS - lane => Ok(address + lane),
                // Its value may come from the hidden data.
                _ => Err(format!("an address is outside the memory of {MEMORY_WORDS} words")),
            };
            let value = match operation {
                Operation::Compute(compute) => compute(read(1)?, read(2)?),
                Operation::MultiplyAdd => read(1)?.wrapping_mul(read(2)?).wrapping_add(read(3)?),
                Operation::Get { lane } => self.read(operands[1], lane)?,
                Operation::Put { .. } => read(1)?,
                Operation::Load => self.memory[address()?],
                Operation::Store => {
                    effects.push(Effect::Memory { address: address()?, value: read(0)? });
                    continue;
                }
            };
            effects.push(Effect::Register { word: word_of(operands[0], lane), value, latency });
        }
        Ok(())
    }

    fn read(&self, operand: Operand, lane: usize) -> Result<u32, String> {
        if let Operand::Number(number) = operand {
            return Ok(number);
        }
        let word = word_of(operand, lane);
        match self.words[word] {
            Word { value, ready_at } if ready_at <= self.cycle => Ok(value),
            Word { ready_at, .. } => Err(format!("{} is not ready until cycle {ready_at}", name_of(word))),
        }
    }
}
