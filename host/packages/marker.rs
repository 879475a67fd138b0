//! PEP 508's environment markers, such as `python_version < "3.11" and extra == "test"`.
//!
//! pip would evaluate them for the host's Python, whatever version it is asked to fetch for.

use pep440_rs::{Version, VersionSpecifier};

use super::name::normalize;
use super::python;

const MAX_NESTING: usize = 32;
const COMPARISONS: [&str; 8] = ["===", "==", "!=", "<=", ">=", "~=", "<", ">"];

/// Whether a marker holds in the sandbox while `extra` is asked for. `extra` is empty if none is.
pub(super) fn holds(marker: &str, extra: &str) -> Result<bool, String> {
    let mut parser = Parser { rest: marker, extra, depth: 0 };
    let value = parser.disjunction()?;
    if parser.rest.trim().is_empty() { Ok(value) } else { Err(parser.expected("`and` or `or`")) }
}

/// A recursive-descent parser that evaluates a marker as it reads.
struct Parser<'a> {
    rest: &'a str,
    extra: &'a str,
    depth: usize,
}

struct Operand<'a> {
    text: &'a str,
    is_extra: bool,
}

impl<'a> Parser<'a> {
    fn disjunction(&mut self) -> Result<bool, String> {
        let mut value = self.conjunction()?;
        while self.take_word("or") {
            value |= self.conjunction()?;
        }
        Ok(value)
    }

    fn conjunction(&mut self) -> Result<bool, String> {
        let mut value = self.term()?;
        while self.take_word("and") {
            value &= self.term()?;
        }
        Ok(value)
    }

    fn term(&mut self) -> Result<bool, String> {
        if !self.take_symbol("(") {
            return self.comparison();
        }
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err("its marker has too many parentheses".into());
        }
        let value = self.disjunction()?;
        self.depth -= 1;
        if self.take_symbol(")") { Ok(value) } else { Err(self.expected("`)`")) }
    }

    fn comparison(&mut self) -> Result<bool, String> {
        let left = self.operand()?;
        let operator = self.operator()?;
        let right = self.operand()?;
        if left.is_extra || right.is_extra {
            return compare_texts(&normalize(left.text), operator, &normalize(right.text));
        }
        match (left.text.parse::<Version>(), format!("{operator}{}", right.text).parse::<VersionSpecifier>()) {
            (Ok(version), Ok(specifier)) => Ok(specifier.contains(&version)),
            _ => compare_texts(left.text, operator, right.text),
        }
    }

    fn operand(&mut self) -> Result<Operand<'a>, String> {
        for quote in ["\"", "'"] {
            if self.take_symbol(quote) {
                let (text, rest) = self.rest.split_once(quote).ok_or("its marker has a quote that is not closed")?;
                self.rest = rest;
                return Ok(Operand { text, is_extra: false });
            }
        }
        let name = self.next_word();
        let value = if name == "extra" { Some(self.extra) } else { python::marker_variable(name) };
        let text = value.ok_or_else(|| self.expected("a variable such as python_version, or a text in quotes,"))?;
        self.take_word(name);
        Ok(Operand { text, is_extra: name == "extra" })
    }

    fn operator(&mut self) -> Result<&'static str, String> {
        if let Some(symbol) = COMPARISONS.into_iter().find(|symbol| self.take_symbol(symbol)) {
            Ok(symbol)
        } else if self.take_word("in") {
            Ok("in")
        } else if self.take_word("not") && self.take_word("in") {
            Ok("not in")
        } else {
            Err(self.expected("a comparison such as `==`"))
        }
    }

    fn next_word(&self) -> &'a str {
        let mut words = self.rest.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.');
        words.next().unwrap_or_default()
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.next_word() == word && self.take_symbol(word)
    }

    fn take_symbol(&mut self, symbol: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(symbol) else { return false };
        self.rest = rest;
        true
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("its marker needs {what} at its end"),
            rest => format!("its marker needs {what} at `{rest}`"),
        }
    }
}

fn compare_texts(left: &str, operator: &str, right: &str) -> Result<bool, String> {
    Ok(match operator {
        "==" | "===" => left == right,
        "!=" => left != right,
        "<" => left < right,
        "<=" => left <= right,
        ">" => left > right,
        ">=" => left >= right,
        "in" => right.contains(left),
        "not in" => !right.contains(left),
        _ => return Err(format!("its marker uses `{operator}` on what is not a version")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_judged_for_the_sandbox() {
        let cases = [
            ("python_version >= '3.9'", true),
            ("python_version<\"3.14\"", false),
            ("'3.9' < python_version", true),
            ("python_full_version == '3.*'", true),
            ("python_version in '2.6 2.7'", false),
            ("sys_platform == 'linux' or sys.platform == 'win32'", false),
            ("'win' not in sys_platform", true),
            ("os_name == 'posix' or os_name == 'nt' and python_version < '3'", true),
            ("(os_name == 'posix' or os_name == 'nt') and python_version < '3'", false),
            ("extra == 'Dev_Tools'", true),
            ("extra == 'test'", false),
        ];
        for (marker, expected) in cases {
            assert_eq!(holds(marker, "dev-tools"), Ok(expected), "{marker}");
        }
        for broken in
            ["", "python_version < 3.9", "pyton == '3'", "(os_name == 'a'", "os_name = 'a'", "os_name == 'a' x"]
        {
            assert!(holds(broken, "").is_err(), "{broken}");
        }
    }
}
