//! `printf` and `echo`.

use std::time::SystemTime;

use bstr::{BString, ByteSlice, ByteVec};

use super::flags::Flags;
use super::float::Float;
use crate::escapes::{self, Style, Unescaped};
use crate::state::{Options, Shell};
use crate::stop::{Flow, failure, usage_error};
use crate::syntax::split_reference;
use crate::sys;

pub fn echo(shell: &mut Shell, mut arguments: &[BString]) -> Flow {
    let (mut has_escapes, mut ends_line) = (shell.options.contains(Options::XPG_ECHO), true);
    while let [argument, rest @ ..] = arguments
        && let [b'-', letters @ ..] = argument.as_slice()
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        ends_line &= !letters.contains(&b'n');
        has_escapes = letters.iter().rfind(|letter| **letter != b'n').map_or(has_escapes, |letter| *letter == b'e');
        arguments = rest;
    }
    let mut text = BString::from(bstr::join(" ", arguments));
    if has_escapes {
        let unescaped = escapes::unescape(&text, Style::Echo);
        ends_line &= !unescaped.is_cut_short;
        text = unescaped.text;
    }
    text.extend(ends_line.then_some(b'\n'));
    shell.print(text)
}

pub fn printf(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "v:")?;
    let [format, arguments @ ..] = flags.operands else {
        return Err(usage_error("usage: printf [-v var] format [arguments]"));
    };
    if let Some(name) = flags.value(b'v').filter(|name| !matches!(split_reference(name), Some((_, _, [])))) {
        return Err(usage_error(format!("`{}': not a valid identifier", name.as_bstr())));
    }
    let mut printer = Printer { shell, arguments, output: BString::default(), status: 0, is_cut_short: false };
    // The format is used again for as long as it uses up arguments.
    let result = loop {
        let before = printer.arguments.len();
        let result = printer.print_format(format);
        if result.is_err() || printer.is_cut_short || [0, before].contains(&printer.arguments.len()) {
            break result;
        }
    };
    let Printer { output, status, .. } = printer;
    match flags.value(b'v') {
        Some(variable) => {
            let value = output.split_str("\0").next().unwrap_or_default();
            shell.set_reference(variable, value).map(|()| 0)?
        }
        None => shell.print(output)?,
    };
    result.map(|()| status)
}

struct Printer<'a> {
    shell: &'a Shell,
    arguments: &'a [BString],
    output: BString,
    status: i32,
    /// Whether a `\c` has ended the output.
    is_cut_short: bool,
}

/// The flags, width and precision between a `%` and its conversion.
struct Layout {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
}

impl Layout {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match is_negative {
            true => "-",
            false if self.has(b'+') => "+",
            false if self.has(b' ') => " ",
            false => "",
        }
    }

    /// Pads to the width, which counts bytes as in bash. Any padding zeros go between the prefix and the body.
    fn pad(&self, prefix: &str, body: &[u8], allows_zeros: bool) -> Vec<u8> {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        if self.has(b'-') {
            [prefix.as_bytes(), body, &b" ".repeat(missing)].concat()
        } else if self.has(b'0') && allows_zeros {
            [prefix.as_bytes(), &b"0".repeat(missing), body].concat()
        } else {
            [&b" ".repeat(missing), prefix.as_bytes(), body].concat()
        }
    }

    fn text(&self, text: &[u8]) -> Vec<u8> {
        self.pad("", &text[..self.precision.unwrap_or(usize::MAX).min(text.len())], false)
    }

    fn integer(&self, conversion: u8, number: i128) -> Vec<u8> {
        let signed = number.clamp(i64::MIN.into(), i64::MAX.into());
        let unsigned = if number.unsigned_abs() > u64::MAX.into() { u64::MAX } else { number as u64 };
        let has_prefix = self.has(b'#') && number != 0;
        let (prefix, digits) = match conversion {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", if has_prefix { "0" } else { "" })),
            b'x' => (if has_prefix { "0x" } else { "" }, format!("{unsigned:x}")),
            b'X' => (if has_prefix { "0X" } else { "" }, format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let digits = digits.trim_start_matches(|_| number == 0);
        let zeros = "0".repeat(self.precision.unwrap_or(1).saturating_sub(digits.len()));
        self.pad(prefix, [&zeros, digits].concat().as_bytes(), self.precision.is_none())
    }

    fn float(&self, conversion: u8, number: &Float) -> Vec<u8> {
        let mut body = number.format(conversion.to_ascii_lowercase(), self.precision.unwrap_or(6), self.has(b'#'));
        if conversion.is_ascii_uppercase() {
            body.make_ascii_uppercase();
        }
        self.pad(self.sign(number.is_negative), body.as_bytes(), number.is_finite())
    }
}

impl<'a> Printer<'a> {
    fn print_format(&mut self, mut format: &[u8]) -> Flow<()> {
        while !self.is_cut_short
            && let Some(&byte) = format.split_off_first()
        {
            match byte {
                b'\\' => format = &format[escapes::push_escape(format, Style::Format, &mut self.output)..],
                b'%' if format.starts_with(b"%") => self.output.extend(format.split_off_first()),
                b'%' => self.print_conversion(&mut format)?,
                _ => self.output.push(byte),
            }
        }
        Ok(())
    }

    fn print_conversion(&mut self, format: &mut &[u8]) -> Flow<()> {
        let layout = self.layout(format);
        take_while(format, |byte| b"hjlLtz".contains(byte));
        let conversion = *format.split_off_first().ok_or_else(|| failure("`%': missing format character"))?;
        let text = match conversion {
            b's' => layout.text(self.argument()),
            b'q' => layout.text(&escapes::backslash_quote(self.argument())),
            b'c' => layout.pad("", self.argument().get(..1).unwrap_or(b"\0"), false),
            b'b' => {
                let Unescaped { text, is_cut_short } = escapes::unescape(self.argument(), Style::Argument);
                self.is_cut_short = is_cut_short;
                layout.text(&text)
            }
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => layout.integer(conversion, self.integer()),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => layout.float(conversion, &self.float()),
            b'(' => {
                let (time_format, rest) =
                    format.split_once_str(")T").ok_or_else(|| failure("`(': invalid time format"))?;
                *format = rest;
                layout.text(&self.time(time_format)?)
            }
            _ => return Err(failure(format!("`{}': invalid or unsupported format character", char::from(conversion)))),
        };
        self.output.push_str(text);
        Ok(())
    }

    fn layout(&mut self, format: &mut &[u8]) -> Layout {
        let mut flags = take_while(format, |byte| b"-+ #0'".contains(byte)).to_vec();
        let width = self.layout_number(format);
        flags.extend((width < 0).then_some(b'-'));
        let mut precision = None;
        if let Some(rest) = format.strip_prefix(b".") {
            *format = rest;
            precision = usize::try_from(self.layout_number(format)).ok();
        }
        Layout { flags, width: width.unsigned_abs() as usize, precision }
    }

    /// Reads a width or a precision. A `*` takes the number from the arguments.
    fn layout_number(&mut self, format: &mut &[u8]) -> i32 {
        if let Some(rest) = format.strip_prefix(b"*") {
            *format = rest;
            return self.integer().try_into().unwrap_or(0);
        }
        take_while(format, u8::is_ascii_digit).to_str_lossy().parse().unwrap_or(0)
    }

    /// Takes the next argument. A missing argument is empty.
    fn argument(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(b"", |argument| argument)
    }

    fn complain_of(&mut self, argument: &[u8]) {
        self.shell.report(format!("printf: {}: invalid number", argument.as_bstr()));
        self.status = 1;
    }

    /// Takes an integer argument, in any of C's three bases. After a quote, the value is the next character's code.
    fn integer(&mut self) -> i128 {
        let argument = self.argument();
        if let [b'\'' | b'"', rest @ ..] = argument {
            let code = bstr::decode_utf8(rest).0.map(u32::from);
            return code.or(rest.first().map(|byte| (*byte).into())).unwrap_or(0).into();
        }
        let trimmed = argument.trim_ascii_start();
        let unsigned = trimmed.strip_prefix(b"-").or(trimmed.strip_prefix(b"+")).unwrap_or(trimmed);
        let (radix, digits) = match unsigned {
            [b'0', b'x' | b'X', digits @ ..] => (16, digits),
            [b'0', ..] => (8, unsigned),
            _ => (10, unsigned),
        };
        let values = Vec::from_iter(digits.iter().map_while(|digit| char::from(*digit).to_digit(radix)));
        if values.len() < digits.len() || (digits.is_empty() && !argument.is_empty()) {
            self.complain_of(argument);
        }
        let add_digit = |number: i128, digit: &u32| number.saturating_mul(radix.into()).saturating_add((*digit).into());
        values.iter().fold(0, add_digit) * if trimmed.starts_with(b"-") { -1 } else { 1 }
    }

    fn float(&mut self) -> Float {
        if let Some([b'\'' | b'"', ..] | [b'0', b'x' | b'X', ..]) = self.arguments.first().map(|text| text.as_slice()) {
            return Float::from_integer(self.integer());
        }
        let argument = self.argument();
        let text = argument.to_str_lossy();
        let (number, rest) = Float::parse(&text);
        if !rest.is_empty() {
            self.complain_of(argument);
        }
        number
    }

    /// Formats the next argument as a time. Without an argument, or with -1 or -2, the time is the present.
    fn time(&mut self, format: &[u8]) -> Flow<Vec<u8>> {
        let is_utc = |zone: &&BString| ["", "UTC", "UTC0", "GMT", "GMT0", "Etc/UTC"].iter().any(|utc| *zone == utc);
        if let Some(zone) = self.shell.variables.exported().get("TZ").filter(|zone| !is_utc(zone)) {
            return Err(failure(format!("the time zone {zone} is not supported here; use `date`")));
        }
        let seconds = match (self.arguments.is_empty(), self.integer()) {
            (true, _) | (_, -2..=-1) => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed(),
            (_, seconds) => seconds as i64,
        };
        let text = sys::format_time(if format.is_empty() { b"%X" } else { format }, seconds);
        text.ok_or_else(|| failure(format!("the time format {} is not supported here; use `date`", format.as_bstr())))
    }
}

fn take_while<'a>(text: &mut &'a [u8], belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| belongs(byte)).count());
    *text = rest;
    taken
}
