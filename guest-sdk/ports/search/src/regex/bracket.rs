//! Bracket expressions such as `[^a-z[:digit:]]`, which regular expressions and file name patterns share.

use crate::error::{Error, Result, bail};
use crate::text::{Unit, take_prefix, take_unit};

pub struct Class {
    pub name: &'static str,
    /// The class's members in a UTF-8 locale, in the syntax of `regex_automata`.
    pub unicode: &'static str,
    contains: fn(char) -> bool,
}

const fn class(name: &'static str, unicode: &'static str, contains: fn(char) -> bool) -> Class {
    Class { name, unicode, contains }
}

static CLASSES: [Class; 12] = [
    class("alnum", r"\p{Alphabetic}\d", char::is_alphanumeric),
    class("alpha", r"\p{Alphabetic}[\d--0-9]", char::is_alphabetic),
    class("blank", r"\t[\p{Zs}--[\xA0\x{2007}\x{202F}]]", |c| c == ' ' || c == '\t'),
    class("cntrl", r"\p{Cc}\p{Zl}\p{Zp}", char::is_control),
    class("digit", "0-9", |c| c.is_ascii_digit()),
    class("graph", r"[^\s\p{Cc}\p{Cn}]\xA0\x{2007}\x{202F}", |c| !c.is_control() && !c.is_whitespace()),
    class("lower", r"\p{Lowercase}", char::is_lowercase),
    class("print", r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]", |c| !c.is_control()),
    class("punct", r"[^\s\p{Cc}\p{Cn}\p{Alphabetic}\d]\xA0\x{2007}\x{202F}", |c| c.is_ascii_punctuation()),
    class("space", r"[\s--[\x85\xA0\x{2007}\x{202F}]]", char::is_whitespace),
    class("upper", r"\p{Uppercase}", char::is_uppercase),
    class("xdigit", "0-9A-Fa-f", |c| c.is_ascii_hexdigit()),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Posix,
    /// Emacs's syntax, which has no named classes.
    Emacs,
    /// The syntax of file name patterns, in which `!` negates too and a backslash escapes.
    Glob,
}

pub enum Item {
    Range(Unit, Unit),
    Class(&'static Class),
}

pub struct Bracket {
    pub is_negated: bool,
    pub items: Vec<Item>,
}

impl Bracket {
    /// Parses what follows a `[`, and returns the rest of the text too.
    pub fn parse(mut text: &[u8], dialect: Dialect) -> Result<(Self, &[u8])> {
        let is_negated = take_prefix(&mut text, "^") || (dialect == Dialect::Glob && take_prefix(&mut text, "!"));
        let body = text;
        let mut items = Vec::new();
        while items.is_empty() || !take_prefix(&mut text, "]") {
            let mut item = take_item(&mut text, dialect)?;
            if starts_range(text) {
                text = &text[1..];
                item = match (item, take_item(&mut text, dialect)?) {
                    (Item::Range(first, _), Item::Range(last, _)) if dialect != Dialect::Posix => {
                        Item::Range(first, last)
                    }
                    (Item::Range(first, _), Item::Range(last, _)) if first <= last && !starts_range(text) => {
                        Item::Range(first, last)
                    }
                    _ => bail!("Invalid range end"),
                };
            }
            items.push(item);
        }
        if let [b':', name @ .., b':'] = &body[..body.len() - text.len() - 1]
            && dialect == Dialect::Posix
            && name.iter().any(|&byte| byte != b':')
            && !name.iter().any(|byte| b"-[".contains(byte))
        {
            bail!("character class syntax is [[:space:]], not [:space:]");
        }
        Ok((Self { is_negated, items }, text))
    }

    /// Returns the bracket expression for `\w`, `\s`, `\W` or `\S`.
    pub fn shorthand(letter: char) -> Self {
        let named = |name| CLASSES.iter().filter(move |class| class.name == name).map(Item::Class);
        let items = match letter {
            'w' | 'W' => named("alnum").chain([Item::Range(Unit::Char('_'), Unit::Char('_'))]).collect(),
            _ => named("space").collect(),
        };
        Self { is_negated: letter.is_uppercase(), items }
    }

    /// Returns whether a unit is among the items, ignoring any negation.
    pub fn lists(&self, unit: Unit) -> bool {
        self.items.iter().any(|item| match (item, unit) {
            (Item::Range(first, last), _) => (*first..=*last).contains(&unit),
            (Item::Class(class), Unit::Char(character)) => (class.contains)(character),
            (Item::Class(_), Unit::Byte(_)) => false,
        })
    }
}

fn starts_range(text: &[u8]) -> bool {
    matches!(text, [b'-', next, ..] if *next != b']')
}

fn take_item(text: &mut &[u8], dialect: Dialect) -> Result<Item> {
    let unmatched = || Error::new("Unmatched [, [^, [:, [., or [=");
    if let [b'[', kind @ (b':' | b'.' | b'='), rest @ ..] = *text
        && (dialect != Dialect::Emacs || *kind != b':')
    {
        let length = rest.windows(2).position(|pair| pair == [*kind, b']']).ok_or_else(unmatched)?;
        let name = &rest[..length];
        *text = &rest[length + 2..];
        if *kind == b':' {
            let class = CLASSES.iter().find(|class| class.name.as_bytes() == name);
            return class.map(Item::Class).ok_or_else(|| Error::new("Invalid character class name"));
        }
        return match Unit::first_of(name) {
            Some(unit) if unit.len() == length => Ok(Item::Range(unit, unit)),
            _ => bail!("Invalid collation character"),
        };
    }
    if dialect == Dialect::Glob {
        take_prefix(text, "\\");
    }
    take_unit(text).map(|unit| Item::Range(unit, unit)).ok_or_else(unmatched)
}
