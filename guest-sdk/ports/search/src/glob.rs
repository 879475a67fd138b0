//! Patterns for file names, as C's `fnmatch` reads them without flags: a slash and a leading dot are not special.

use crate::regex::bracket::{Bracket, Dialect};
use crate::text::{Unit, take_unit, units};

enum Token {
    Star,
    Any,
    Literal(Unit),
    Bracket(Bracket),
}

pub struct Glob {
    tokens: Vec<Token>,
    ignore_case: bool,
}

impl Glob {
    pub fn new(mut pattern: &[u8], ignore_case: bool) -> Self {
        let mut tokens = Vec::new();
        while let Some(unit) = take_unit(&mut pattern) {
            tokens.push(match unit {
                Unit::Char('*') => Token::Star,
                Unit::Char('?') => Token::Any,
                // A pattern that ends with a backslash matches nothing, since no name has a NUL.
                Unit::Char('\\') => Token::Literal(take_unit(&mut pattern).unwrap_or(Unit::Char('\0'))),
                Unit::Char('[') => match Bracket::parse(pattern, Dialect::Glob) {
                    Ok((bracket, rest)) => {
                        pattern = rest;
                        Token::Bracket(bracket)
                    }
                    Err(_) => Token::Literal(unit),
                },
                _ => Token::Literal(unit),
            });
        }
        Self { tokens, ignore_case }
    }

    pub fn matches(&self, name: &str) -> bool {
        let name: Vec<Unit> = units(name.as_bytes()).collect();
        let (mut token, mut position) = (0, 0);
        // On a mismatch, only the last star ever needs to take more characters.
        let mut last_star = None;
        while position < name.len() {
            match (self.tokens.get(token), last_star) {
                (Some(Token::Star), _) => {
                    last_star = Some((token, position));
                    token += 1;
                }
                (Some(single), _) if self.accepts(single, name[position]) => {
                    token += 1;
                    position += 1;
                }
                (_, Some((star, end))) => {
                    last_star = Some((star, end + 1));
                    (token, position) = (star + 1, end + 1);
                }
                (_, None) => return false,
            }
        }
        self.tokens[token..].iter().all(|token| matches!(token, Token::Star))
    }

    fn accepts(&self, token: &Token, unit: Unit) -> bool {
        let forms = if self.ignore_case { [unit.to_lower(), unit.to_upper()] } else { [unit; 2] };
        match token {
            Token::Star | Token::Any => true,
            Token::Literal(literal) => forms.contains(literal),
            Token::Bracket(bracket) => forms.iter().any(|&form| bracket.lists(form)) != bracket.is_negated,
        }
    }
}
