//! A parsed regular expression, and what can be told from its shape.

use super::bracket::Bracket;
use crate::text::Unit;

#[derive(Clone, Copy)]
pub enum Anchor {
    LineStart,
    LineEnd,
    TextStart,
    TextEnd,
    WordBoundary,
    NoWordBoundary,
    WordStart,
    WordEnd,
    NoWordBefore,
    NoWordAfter,
}

pub enum Node {
    Literal(Unit),
    Any,
    Bracket(Bracket),
    Anchor(Anchor),
    BackReference(usize),
    Group(Box<Node>),
    Repeat { node: Box<Node>, min: u64, max: Option<u64> },
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
}

impl Node {
    pub fn any_of(mut alternatives: Vec<Node>) -> Self {
        if alternatives.len() == 1 { alternatives.remove(0) } else { Self::Alternatives(alternatives) }
    }

    pub fn has_back_reference(&self) -> bool {
        match self {
            Self::BackReference(_) => true,
            Self::Group(node) | Self::Repeat { node, .. } => node.has_back_reference(),
            Self::Sequence(nodes) | Self::Alternatives(nodes) => nodes.iter().any(Self::has_back_reference),
            _ => false,
        }
    }

    /// Returns whether the match that Perl's rules choose is always the longest, as POSIX requires.
    pub fn is_greedy_match_longest(&self) -> bool {
        match self {
            Self::Alternatives(_) => false,
            Self::Repeat { node, .. } => matches!(**node, Self::Literal(_) | Self::Any | Self::Bracket(_)),
            Self::Group(node) => node.is_greedy_match_longest(),
            Self::Sequence(nodes) => nodes.iter().all(Self::is_greedy_match_longest),
            _ => true,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Sequence(nodes) if nodes.iter().all(|node| matches!(node, Self::Literal(_))))
    }

    /// Returns text that every match contains, the longer the better. The text may be empty.
    pub fn required_text(&self) -> Vec<u8> {
        match self {
            Self::Group(node) | Self::Repeat { node, min: 1.., .. } => node.required_text(),
            Self::Sequence(nodes) => {
                let mut candidates = Vec::new();
                let mut run = Vec::new();
                for node in nodes {
                    match node {
                        Self::Literal(unit) => unit.append_to(&mut run),
                        _ => candidates.extend([std::mem::take(&mut run), node.required_text()]),
                    }
                }
                candidates.into_iter().chain([run]).max_by_key(Vec::len).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }
}
