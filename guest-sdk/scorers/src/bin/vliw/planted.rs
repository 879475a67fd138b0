//! Makes up a program that keeps both vector slots busy, and with it the kernel that it computes.
//!
//! The program stirs a state of several registers. Each step can be undone, so no part of it can be left out.

use guest_sdk::Random;

use crate::disguise::{Term, Value, Writer};
use crate::machine::{LANES, OUT, REGISTERS, TABLE, X, Y};

/// The other vector registers hold what is about to be stirred into the state.
const STATE_REGISTERS: usize = 12;
const VECTOR_SLOTS: usize = 2;
/// From the `and` that starts a look-up until its last lane is ready.
const LOOKUP_CYCLES: usize = 7;

enum Content {
    Free,
    State(Value),
    Term(Term),
}

struct Planter<'a> {
    writer: Writer<'a>,
    contents: Vec<Content>,
    ready_at: [usize; REGISTERS],
    cycles: Vec<Vec<String>>,
    now: usize,
    multiplier_free_at: usize,
    lookup_free_at: usize,
}

/// A kernel for one vector of elements, and a program of exactly this many cycles for it.
pub fn kernel_and_program(cycles: usize, disguise: f64, random: &mut Random) -> (String, String) {
    let mut planter = Planter {
        writer: Writer::new(disguise, random),
        contents: (0..REGISTERS).map(|_| Content::Free).collect(),
        ready_at: [0; REGISTERS],
        cycles: vec![Vec::new(); cycles],
        now: 0,
        multiplier_free_at: 0,
        lookup_free_at: 0,
    };
    for (register, (address, value)) in [X, Y].into_iter().zip(Value::INPUTS).enumerate() {
        planter.issue(format!("load v{register} {address} 0"), register, Content::State(value), 3);
    }
    // Folding all registers into one takes this long, with the store.
    let folding_starts = cycles - REGISTERS / VECTOR_SLOTS - 2;
    for now in 3..cycles - 1 {
        planter.now = now;
        for _ in 0..VECTOR_SLOTS {
            if now < folding_starts { planter.stir(folding_starts - now) } else { planter.fold() }
        }
    }
    planter.now = cycles - 1;
    let [last] = planter.ready(|content| !matches!(content, Content::Free))[..] else {
        unreachable!("there was time to fold every register")
    };
    planter.cycles[cycles - 1].push(format!("store v{last} {OUT} 0"));
    let result = planter.state(last);
    let line = |cycle: &Vec<String>| if cycle.is_empty() { "nop\n".into() } else { cycle.join("; ") + "\n" };
    (planter.writer.finish(result), planter.cycles.iter().map(line).collect())
}

impl Planter<'_> {
    fn issue(&mut self, instruction: String, target: usize, content: Content, latency: usize) {
        self.cycles[self.now].push(instruction);
        self.contents[target] = content;
        self.ready_at[target] = self.now + latency;
    }

    /// The registers of some kind that can be used now, in a random order.
    fn ready(&mut self, is_wanted: fn(&Content) -> bool) -> Vec<usize> {
        let is_ready = |register: &usize| self.ready_at[*register] <= self.now && is_wanted(&self.contents[*register]);
        let mut registers: Vec<usize> = (0..REGISTERS).filter(is_ready).collect();
        self.writer.random.shuffle(&mut registers);
        registers
    }

    fn state(&self, register: usize) -> Value {
        let Content::State(value) = self.contents[register] else { unreachable!("only states are asked for") };
        value
    }

    /// Fills one vector slot, unless too few registers are ready.
    fn stir(&mut self, cycles_left: usize) {
        let states = self.ready(|content| matches!(content, Content::State(_)));
        let terms = self.ready(|content| matches!(content, Content::Term(_)));
        let free = self.ready(|content| matches!(content, Content::Free));
        let state_count = self.contents.iter().filter(|content| matches!(content, Content::State(_))).count();
        let [a, b, ..] = states[..] else { return };
        let (value, constant) = (self.state(a), self.writer.random.bits() as u32 | 1);

        if state_count < STATE_REGISTERS {
            let operation = *self.writer.random.pick(&["add", "xor"]);
            let made = self.writer.combine(operation, value, Term::Constant(constant));
            self.issue(format!("{operation} v{} v{a} {constant}", free[0]), free[0], Content::State(made), 1);
        } else if !terms.is_empty() && self.writer.random.chance(0.6) {
            self.absorb(a, terms[0]);
        } else if !free.is_empty() && self.writer.random.chance(0.6) {
            self.make_term(free[0], [a, b], cycles_left);
        } else if self.multiplier_free_at <= self.now && cycles_left >= 3 && self.writer.random.chance(0.6) {
            self.multiplier_free_at = self.now + 1;
            let made = self.writer.combine("add", value, Term::Product(self.state(b), constant));
            self.issue(format!("mad v{a} v{b} {constant} v{a}"), a, Content::State(made), 3);
        } else {
            self.mix(a, b, Term::Value(self.state(b)));
        }
    }

    fn fold(&mut self) {
        let states = self.ready(|content| matches!(content, Content::State(_)));
        let terms = self.ready(|content| matches!(content, Content::Term(_)));
        if let ([target, ..], [source, ..]) | ([target, source, ..], []) = (&states[..], &terms[..]) {
            self.absorb(*target, *source);
        }
    }

    /// Stirs a register into the state, and frees it.
    fn absorb(&mut self, target: usize, source: usize) {
        let term = match std::mem::replace(&mut self.contents[source], Content::Free) {
            Content::Term(term) => term,
            Content::State(value) => Term::Value(value),
            Content::Free => unreachable!("a free register is not absorbed"),
        };
        self.mix(target, source, term);
    }

    fn mix(&mut self, target: usize, source: usize, term: Term) {
        let operation = *self.writer.random.pick(&["add", "sub", "xor"]);
        let made = self.writer.combine(operation, self.state(target), term);
        self.issue(format!("{operation} v{target} v{target} v{source}"), target, Content::State(made), 1);
    }

    fn make_term(&mut self, target: usize, [a, b]: [usize; 2], cycles_left: usize) {
        if self.lookup_free_at <= self.now && cycles_left >= LOOKUP_CYCLES {
            self.look_up(target, a);
        } else if self.writer.random.chance(0.5) {
            let bits = self.writer.random.within(3..=19) as u32;
            let term = Term::Shifted(self.state(a), bits);
            self.issue(format!("shr v{target} v{a} {bits}"), target, Content::Term(term), 1);
        } else {
            let operation = *self.writer.random.pick(&["and", "or"]);
            let term = Term::Bitwise(operation, self.state(a), self.state(b));
            self.issue(format!("{operation} v{target} v{a} v{b}"), target, Content::Term(term), 1);
        }
    }

    /// Two lanes a cycle go through the scalar registers.
    fn look_up(&mut self, target: usize, index: usize) {
        let term = Term::Lookup(self.state(index));
        self.issue(format!("and v{target} v{index} 255"), target, Content::Term(term), LOOKUP_CYCLES);
        self.lookup_free_at = self.now + LOOKUP_CYCLES - 1;
        for lane in 0..LANES {
            let start = self.now + 1 + lane / 2;
            self.cycles[start].push(format!("get s{lane} v{target} {lane}"));
            self.cycles[start + 1].push(format!("load s{lane} {TABLE} s{lane}"));
            self.cycles[start + 4].push(format!("put v{target} s{lane} {lane}"));
        }
    }
}
