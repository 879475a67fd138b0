//! Writes a parsed expression in the syntax of an engine.

use super::bracket::{Bracket, Item};
use super::tree::{Anchor, Node};
use crate::text::Unit;

/// An expression that nothing matches.
const NEVER: &str = r"(?:a\A)";

pub struct Renderer {
    /// Whether the output is for PCRE2 rather than `regex_automata`.
    pub is_pcre: bool,
    /// Whether the engine reads UTF-8 rather than bytes.
    pub is_unicode: bool,
    /// The byte that separates lines within the text, if `^` and `$` match there.
    pub line_separator: Option<u8>,
}

impl Renderer {
    pub fn render(&self, node: &Node) -> String {
        match node {
            Node::Literal(Unit::Byte(_)) if self.is_unicode && self.is_pcre => NEVER.into(),
            Node::Literal(Unit::Byte(byte)) if self.is_unicode => format!(r"(?-u:\x{byte:02X})"),
            Node::Literal(unit) => escape(*unit),
            Node::Any if self.line_separator.is_some() => format!("[^{}]", self.excluded()),
            Node::Any => ".".into(),
            Node::Bracket(bracket) => self.bracket(bracket),
            Node::Anchor(anchor) => self.anchor(*anchor).into(),
            Node::BackReference(group) => format!(r"\g{{{group}}}"),
            Node::Group(node) => format!("({})", self.render(node)),
            Node::Repeat { node, min, max } => {
                let bounds = format!("{{{min},{}}}", max.map(|max| max.to_string()).unwrap_or_default());
                match **node {
                    Node::Repeat { .. } | Node::Anchor(_) => format!("(?:{}){bounds}", self.render(node)),
                    _ => self.render(node) + &bounds,
                }
            }
            Node::Sequence(nodes) => nodes.iter().map(|node| self.render(node)).collect(),
            Node::Alternatives(nodes) if nodes.is_empty() => NEVER.into(),
            Node::Alternatives(nodes) => {
                let alternatives: Vec<_> = nodes.iter().map(|node| self.render(node)).collect();
                format!("(?:{})", alternatives.join("|"))
            }
        }
    }

    /// Returns the escaped line separator, if any, which neither `.` nor a negated bracket matches.
    fn excluded(&self) -> String {
        self.line_separator.map(|separator| escape(Unit::Byte(separator))).unwrap_or_default()
    }

    fn bracket(&self, bracket: &Bracket) -> String {
        let mut items = String::new();
        for item in &bracket.items {
            match *item {
                // A byte that is not UTF-8 belongs to no set of characters.
                Item::Range(_, Unit::Byte(_)) if self.is_unicode => {}
                Item::Range(first, last) if first > last => {}
                Item::Range(first, last) if first == last => items += &escape(first),
                Item::Range(first, last) => items += &format!("{}-{}", escape(first), escape(last)),
                Item::Class(class) if self.is_unicode && !self.is_pcre => items += class.unicode,
                Item::Class(class) => items += &format!("[:{}:]", class.name),
            }
        }
        match (bracket.is_negated, items.is_empty()) {
            (true, true) => self.render(&Node::Any),
            (true, false) => format!("[^{items}{}]", self.excluded()),
            (false, true) => NEVER.into(),
            (false, false) => format!("[{items}]"),
        }
    }

    fn anchor(&self, anchor: Anchor) -> &'static str {
        let (for_automata, for_pcre) = match anchor {
            Anchor::LineStart if self.line_separator.is_some() => ("(?m:^)", r"(?<![^\n])"),
            Anchor::LineEnd if self.line_separator.is_some() => ("(?m:$)", "(?m:$)"),
            Anchor::LineStart | Anchor::TextStart => (r"\A", r"\A"),
            Anchor::LineEnd | Anchor::TextEnd => (r"\z", r"\z"),
            Anchor::WordBoundary => (r"\b", r"\b"),
            Anchor::NoWordBoundary => (r"\B", r"\B"),
            Anchor::WordStart => (r"\b{start}", r"\b(?=\w)"),
            Anchor::WordEnd => (r"\b{end}", r"\b(?<=\w)"),
            Anchor::NoWordBefore => (r"\b{start-half}", r"(?<!\w)"),
            Anchor::NoWordAfter => (r"\b{end-half}", r"(?!\w)"),
        };
        if self.is_pcre { for_pcre } else { for_automata }
    }
}

fn escape(unit: Unit) -> String {
    match unit {
        Unit::Char(character) if character.is_ascii_alphanumeric() || !character.is_ascii() => character.into(),
        Unit::Char(character) => format!(r"\x{:02X}", character as u32),
        Unit::Byte(byte) => format!(r"\x{byte:02X}"),
    }
}
