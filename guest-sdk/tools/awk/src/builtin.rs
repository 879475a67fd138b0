//! The names of the built-in functions.

use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub enum Builtin {
    Math(fn(f64) -> f64),
    Bits(fn(u64, u64) -> u64),
    Asort,
    Asorti,
    Atan2,
    Close,
    Compl,
    Fflush,
    Gensub,
    Gsub,
    Index,
    Isarray,
    Length,
    Match,
    Mktime,
    Patsplit,
    Rand,
    Split,
    Sprintf,
    Srand,
    Strftime,
    Strtonum,
    Sub,
    Substr,
    System,
    Systime,
    Tolower,
    Toupper,
    Typeof,
}

/// A built-in function, and how many arguments it takes.
pub type Signature = (Builtin, RangeInclusive<usize>);

pub fn posix(name: &str) -> Option<Signature> {
    Some(match name {
        "atan2" => (Builtin::Atan2, 2..=2),
        "close" => (Builtin::Close, 1..=1),
        "cos" => (Builtin::Math(f64::cos), 1..=1),
        "exp" => (Builtin::Math(f64::exp), 1..=1),
        "fflush" => (Builtin::Fflush, 0..=1),
        "gsub" => (Builtin::Gsub, 2..=3),
        "index" => (Builtin::Index, 2..=2),
        "int" => (Builtin::Math(f64::trunc), 1..=1),
        "length" => (Builtin::Length, 0..=1),
        "log" => (Builtin::Math(f64::ln), 1..=1),
        "match" => (Builtin::Match, 2..=3),
        "rand" => (Builtin::Rand, 0..=0),
        "sin" => (Builtin::Math(f64::sin), 1..=1),
        "split" => (Builtin::Split, 2..=4),
        "sprintf" => (Builtin::Sprintf, 1..=usize::MAX),
        "sqrt" => (Builtin::Math(f64::sqrt), 1..=1),
        "srand" => (Builtin::Srand, 0..=1),
        "sub" => (Builtin::Sub, 2..=3),
        "substr" => (Builtin::Substr, 2..=3),
        "system" => (Builtin::System, 1..=1),
        "tolower" => (Builtin::Tolower, 1..=1),
        "toupper" => (Builtin::Toupper, 1..=1),
        _ => return None,
    })
}

/// Looks up a function that gawk adds. The names are not reserved, since programs for other awks may use them.
pub fn gawk(name: &str) -> Option<Signature> {
    Some(match name {
        "and" => (Builtin::Bits(|left, right| left & right), 2..=usize::MAX),
        "asort" => (Builtin::Asort, 1..=3),
        "asorti" => (Builtin::Asorti, 1..=3),
        "compl" => (Builtin::Compl, 1..=1),
        "gensub" => (Builtin::Gensub, 3..=4),
        "isarray" => (Builtin::Isarray, 1..=1),
        "lshift" => (Builtin::Bits(|bits, count| bits.unbounded_shl(count as u32)), 2..=2),
        "mktime" => (Builtin::Mktime, 1..=2),
        "or" => (Builtin::Bits(|left, right| left | right), 2..=usize::MAX),
        "patsplit" => (Builtin::Patsplit, 2..=4),
        "rshift" => (Builtin::Bits(|bits, count| bits.unbounded_shr(count as u32)), 2..=2),
        "strftime" => (Builtin::Strftime, 0..=3),
        "strtonum" => (Builtin::Strtonum, 1..=1),
        "systime" => (Builtin::Systime, 0..=0),
        "typeof" => (Builtin::Typeof, 1..=1),
        "xor" => (Builtin::Bits(|left, right| left ^ right), 2..=usize::MAX),
        _ => return None,
    })
}
