//! Splits a program into tokens.

use crate::error::SyntaxError;
use crate::escape::unescape;
use crate::number;
use crate::regex::bracket_length;

/// The operators, separated by spaces. Longer operators come first, so that the first match is the longest.
const OPERATORS: &str = "**= ** += -= *= /= %= ^= == != <= >= !~ && || |& ++ -- >> :: \
    { } ( ) [ ] ; , + - * / % ^ ! > < | ? : ~ $ = @";
const KEYWORDS: &str = "BEGIN BEGINFILE END ENDFILE break continue delete do else exit for function getline if in next \
    nextfile print printf return while";

#[derive(Clone, PartialEq)]
pub enum Token {
    /// An operator, a keyword or a newline.
    Symbol(&'static str),
    Name(String),
    /// A name with `(` directly after it.
    FunctionName(String),
    Number(f64),
    String(Vec<u8>),
    Regex(Vec<u8>),
    End,
}

pub struct Located {
    pub token: Token,
    pub offset: usize,
    pub line: usize,
}

pub fn tokenize(source: &[u8]) -> Result<Vec<Located>, SyntaxError> {
    let mut tokens: Vec<Located> = Vec::new();
    let (mut offset, mut line) = (0, 1);
    while offset < source.len() {
        let rest = &source[offset..];
        let mut length = blank_length(rest);
        if length == 0 {
            let scanned = scan(rest, ends_with_operand(&tokens));
            let (token, token_length) = scanned.map_err(|message| SyntaxError { offset, message })?;
            tokens.push(Located { token, offset, line });
            length = token_length;
        }
        line += rest[..length].iter().filter(|&&byte| byte == b'\n').count();
        offset += length;
    }
    tokens.push(Located { token: Token::End, offset, line });
    Ok(tokens)
}

fn blank_length(text: &[u8]) -> usize {
    match text {
        [b' ' | b'\t' | b'\r', ..] => 1,
        [b'\\', b'\n', ..] => 2,
        [b'\\', b'\r', b'\n', ..] => 3,
        [b'#', ..] => text.iter().take_while(|&&byte| byte != b'\n').count(),
        _ => 0,
    }
}

/// Whether the last token ends an operand. If so, `/` divides; otherwise `/` begins a regular expression.
fn ends_with_operand(tokens: &[Located]) -> bool {
    match tokens.last().map(|last| &last.token) {
        Some(Token::Symbol(symbol)) => [")", "]", "++", "--", "getline"].contains(symbol),
        Some(Token::Name(name)) => name != "case",
        last => last.is_some(),
    }
}

/// The token at the start of a text, and its length.
fn scan(text: &[u8], follows_operand: bool) -> Result<(Token, usize), String> {
    match text {
        [b'\n', ..] => Ok((Token::Symbol("\n"), 1)),
        [b'"', ..] => {
            let content = quoted(text).ok_or("unterminated string")?;
            Ok((Token::String(unescape(content)), content.len() + 2))
        }
        [b'/', ..] if !follows_operand => {
            let content = quoted(text).ok_or("unterminated regexp")?;
            Ok((Token::Regex(content.to_vec()), content.len() + 2))
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let (number, length) = number::literal(text).ok_or("syntax error")?;
            Ok((Token::Number(number), length))
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Ok(word(text)),
        _ => match OPERATORS.split(' ').find(|operator| text.starts_with(operator.as_bytes())) {
            Some(operator @ ("@" | "|&" | "::")) => Err(format!("gawk's `{operator}' is not supported")),
            Some(operator) => Ok((Token::Symbol(operator), operator.len())),
            None => Err(format!("invalid char '{}' in expression", text[0].escape_ascii())),
        },
    }
}

fn word(text: &[u8]) -> (Token, usize) {
    let length = text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    let name = String::from_utf8_lossy(&text[..length]).into_owned();
    let token = match KEYWORDS.split(' ').find(|&keyword| keyword == name) {
        Some(keyword) => Token::Symbol(keyword),
        None if name == "func" && matches!(text[length..], [b' ', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..]) => {
            Token::Symbol("function")
        }
        None if text.get(length) == Some(&b'(') => Token::FunctionName(name),
        None => Token::Name(name),
    };
    (token, length)
}

/// Returns the content between the delimiter that starts `text` (`"` or `/`) and the closing delimiter.
fn quoted(text: &[u8]) -> Option<&[u8]> {
    let quote = text[0];
    let mut end = 1;
    loop {
        end += match *text.get(end)? {
            b'\n' => return None,
            b'\\' => 2,
            b'[' if quote == b'/' => bracket_length(&text[end..]).unwrap_or(1),
            byte if byte == quote => return Some(&text[1..end]),
            _ => 1,
        };
    }
}
