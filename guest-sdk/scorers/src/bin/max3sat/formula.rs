//! A formula, and DIMACS.

use std::fmt::{self, Display};

use guest_sdk::{Random, Reader, Result};

pub struct Formula {
    pub variables: usize,
    /// A literal is a variable's number from 1, negative if it is negated. None is in a clause twice.
    pub clauses: Vec<Vec<i32>>,
}

pub fn variable_of(literal: i32) -> usize {
    literal.unsigned_abs() as usize - 1
}

pub fn is_always_true(clause: &[i32]) -> bool {
    clause.iter().any(|literal| clause.contains(&-literal))
}

fn skip_comments(input: &mut Reader) -> Result<()> {
    while input.peek().is_some_and(|word| word.starts_with('c')) {
        input.line("a comment")?;
    }
    Ok(())
}

impl Formula {
    pub fn read(mut input: Reader) -> Result<Self> {
        skip_comments(&mut input)?;
        let mut header = input.line("`p cnf VARIABLES CLAUSES`")?;
        if header.list::<String>("`p cnf`", 2)? != ["p", "cnf"] {
            return Err(header.error("expected `p cnf VARIABLES CLAUSES`"));
        }
        let variables: i32 = header.within("the number of variables", 1..=10_000_000)?;
        let count: u32 = header.read("the number of clauses")?;
        let mut clauses = Vec::new();
        for _ in 0..count {
            skip_comments(&mut input)?;
            let mut clause = Vec::with_capacity(3);
            while let literal @ (..=-1 | 1..) = input.within("a literal, or 0", -variables..=variables)? {
                clause.extend(Some(literal).filter(|literal| !clause.contains(literal)));
            }
            clauses.push(clause);
        }
        skip_comments(&mut input)?;
        if input.peek() != Some("%") {
            input.finish()?;
        }
        Ok(Self { variables: variables as usize, clauses })
    }

    pub fn random(variables: usize, count: usize, random: &mut Random) -> Self {
        let clause = |_| {
            let mut clause = Vec::with_capacity(3);
            while clause.len() < 3 {
                let literal = (random.below(variables) as i32 + 1) * random.pick(&[1, -1]);
                clause.extend(Some(literal).filter(|it| !clause.contains(it) && !clause.contains(&-it)));
            }
            clause
        };
        Self { variables, clauses: (0..count).map(clause).collect() }
    }

    pub fn satisfied(&self, values: &[bool]) -> usize {
        self.clauses.iter().filter(|clause| clause.iter().any(|it| values[variable_of(*it)] == (*it > 0))).count()
    }

    /// The mean over all assignments.
    pub fn satisfied_by_chance(&self) -> f64 {
        let chance =
            |clause: &Vec<i32>| if is_always_true(clause) { 1.0 } else { 1.0 - 0.5_f64.powi(clause.len() as i32) };
        self.clauses.iter().map(chance).sum()
    }
}

impl Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "p cnf {} {}", self.variables, self.clauses.len())?;
        for clause in &self.clauses {
            clause.iter().try_for_each(|literal| write!(formatter, "{literal} "))?;
            formatter.write_str("0\n")?;
        }
        Ok(())
    }
}
