//! Writes a kernel the long way round, by identities that hold for all words of 32 bits.

use guest_sdk::Random;

use crate::machine::LANES;

/// How many times an identity may be applied to the result of another.
const MOST_NESTING: usize = 2;
const ALL_ONES: Word = Word::Number(u32::MAX);

/// An argument of a step.
#[derive(Clone, Copy, PartialEq)]
enum Word {
    Input(&'static str),
    Step(usize),
    Number(u32),
}

/// A value of the planted program. The kernel may have only its sum with a mask, or its `xor`.
#[derive(Clone, Copy)]
pub struct Value {
    word: Word,
    mask: Option<(&'static str, Word)>,
}

impl Value {
    pub const INPUTS: [Self; 2] =
        [Self { word: Word::Input("x"), mask: None }, Self { word: Word::Input("y"), mask: None }];
}

/// What is stirred into a value. The kernel often computes it in parts, so that no step has the whole.
#[derive(Clone, Copy)]
pub enum Term {
    Constant(u32),
    Value(Value),
    Product(Value, u32),
    Shifted(Value, u32),
    Bitwise(&'static str, Value, Value),
    Lookup(Value),
}

pub struct Writer<'a> {
    pub random: &'a mut Random,
    /// The chance that a value is masked or a term is split. A step is rewritten with half this chance.
    disguise: f64,
    steps: Vec<(&'static str, Vec<Word>)>,
}

impl<'a> Writer<'a> {
    pub fn new(disguise: f64, random: &'a mut Random) -> Self {
        Self { random, disguise, steps: Vec::new() }
    }

    /// `value OPERATION term`, where the operation is `add`, `sub` or `xor`.
    pub fn combine(&mut self, operation: &'static str, value: Value, term: Term) -> Value {
        let mut value = self.masked(value, if operation == "xor" { "xor" } else { "add" });
        let mut parts = self.parts(operation, term);
        self.random.shuffle(&mut parts);
        for (operation, part) in parts {
            value.word = self.write(operation, value.word, part, MOST_NESTING);
        }
        value
    }

    /// The kernel's text. Its steps come as the result needs them, which hides the order of the planted program.
    pub fn finish(mut self, result: Value) -> String {
        let result = self.plain(result);
        let (mut names, mut lines) = (vec![None; self.steps.len()], Vec::new());
        self.list(result, &mut names, &mut lines);
        format!("{LANES} {}\n{}", lines.len(), lines.concat())
    }

    /// Returns the word's name, after adding the lines that it needs.
    fn list(&mut self, word: Word, names: &mut [Option<String>], lines: &mut Vec<String>) -> String {
        let step = match word {
            Word::Input(name) => return name.into(),
            Word::Number(number) => return number.to_string(),
            Word::Step(step) => step,
        };
        if let Some(name) = &names[step] {
            return name.clone();
        }
        let (operation, mut arguments) = self.steps[step].clone();
        if ["add", "mul", "and", "or", "xor"].contains(&operation) {
            self.random.shuffle(&mut arguments);
        }
        let arguments: Vec<String> = arguments.into_iter().map(|it| self.list(it, names, lines)).collect();
        let name = format!("t{}", lines.len());
        lines.push(format!("{name} = {operation} {}\n", arguments.join(" ")));
        names[step] = Some(name.clone());
        name
    }

    fn step(&mut self, operation: &'static str, arguments: &[Word]) -> Word {
        self.steps.push((operation, arguments.to_vec()));
        Word::Step(self.steps.len() - 1)
    }

    fn plain(&mut self, value: Value) -> Word {
        match value.mask {
            None => value.word,
            Some(("xor", mask)) => self.write("xor", value.word, mask, 1),
            Some((_, mask)) => self.write("sub", value.word, mask, 1),
        }
    }

    /// The same value, with a mask of this kind or with none. A mask is some earlier step, which the value does not need.
    fn masked(&mut self, value: Value, kind: &'static str) -> Value {
        if value.mask.is_some_and(|(present, _)| present == kind) {
            return value;
        }
        let word = self.plain(value);
        if self.steps.is_empty() || !self.random.chance(self.disguise) {
            return Value { word, mask: None };
        }
        let mask = Word::Step(self.steps.len() - 1 - self.random.below(self.steps.len().min(40)));
        Value { word: self.write(kind, word, mask, 1), mask: Some((kind, mask)) }
    }

    /// Steps whose effect, one after the other, is that of `OPERATION term`.
    fn parts(&mut self, operation: &'static str, term: Term) -> Vec<(&'static str, Word)> {
        let inverse = match operation {
            "add" => "sub",
            "sub" => "add",
            _ => "xor",
        };
        let splits = self.random.chance(self.disguise);
        let whole = match term {
            Term::Value(Value { word, mask: Some((kind, mask)) }) if (kind == "xor") == (operation == "xor") => {
                return vec![(operation, word), (inverse, mask)];
            }
            Term::Product(value, factor) if splits => {
                let (word, bits) = (self.plain(value), self.random.within(1..=31) as u32);
                let rest = self.step("mul", &[word, Word::Number(factor.wrapping_sub(1 << bits))]);
                return vec![(operation, rest), (operation, self.step("shl", &[word, Word::Number(bits)]))];
            }
            Term::Shifted(Value { word, mask: Some(("xor", mask)) }, bits) if operation == "xor" => {
                return [word, mask].map(|part| ("xor", self.step("shr", &[part, Word::Number(bits)]))).to_vec();
            }
            Term::Bitwise(kind, a, b) if splits => {
                let (a, b) = (self.plain(a), self.plain(b));
                let other = self.write(if kind == "and" { "or" } else { "and" }, a, b, 1);
                return vec![(operation, a), (operation, b), (inverse, other)];
            }
            Term::Constant(number) => Word::Number(number),
            Term::Value(value) => self.plain(value),
            Term::Product(value, factor) => self.step_of("mul", value, factor),
            Term::Shifted(value, bits) => self.step_of("shr", value, bits),
            Term::Bitwise(kind, a, b) => {
                let (a, b) = (self.plain(a), self.plain(b));
                self.write(kind, a, b, MOST_NESTING)
            }
            Term::Lookup(index) => {
                let index = self.plain(index);
                self.step("lookup", &[index])
            }
        };
        vec![(operation, whole)]
    }

    fn step_of(&mut self, operation: &'static str, value: Value, number: u32) -> Word {
        let word = self.plain(value);
        self.step(operation, &[word, Word::Number(number)])
    }

    /// `a OPERATION b`, as one step or as a mix of arithmetic and bitwise ones.
    fn write(&mut self, operation: &'static str, a: Word, b: Word, nesting: usize) -> Word {
        if nesting == 0 || matches!(b, Word::Number(_)) || !self.random.chance(self.disguise / 2.0) {
            return self.step(operation, &[a, b]);
        }
        let is_first_way = self.random.chance(0.5);
        let mut write = |operation, a, b| self.write(operation, a, b, nesting - 1);
        let (last, left, right) = match (operation, is_first_way) {
            ("add", true) => ("add", write("or", a, b), write("and", a, b)),
            ("add", false) => {
                let carries = write("and", a, b);
                ("add", write("xor", a, b), write("shl", carries, Word::Number(1)))
            }
            ("sub", true) => {
                let differing = write("xor", a, b);
                ("sub", write("and", differing, a), write("and", differing, b))
            }
            ("sub", false) => {
                let complement = write("xor", b, ALL_ONES);
                ("add", write("add", a, Word::Number(1)), complement)
            }
            ("xor", _) => ("sub", write("or", a, b), write("and", a, b)),
            ("and", _) => ("sub", write("add", a, b), write("or", a, b)),
            _ => ("add", write("xor", a, b), write("and", a, b)),
        };
        write(last, left, right)
    }
}
