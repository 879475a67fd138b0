//! The special variables: their initial values, and the effects of assigning to them.

use std::rc::Rc;

use super::Machine;
use crate::array::Array;
use crate::error::{Result, fatal};
use crate::escape::unescape;
use crate::reader::Terminator;
use crate::regex::Regex;
use crate::special::*;
use crate::split::Splitter;
use crate::text::Text;
use crate::value::{Place, Value};

const MOST_CACHED_REGEXES: usize = 4096;

/// The values of the most used special variables, cached in the form in which the machine needs them.
pub struct Settings {
    pub conversion_format: Text,
    pub output_format: Text,
    pub field_separator: Text,
    pub record_separator: Text,
    pub terminator: Terminator,
    pub ignores_case: bool,
    /// Which of `FS`, `FPAT` and `FIELDWIDTHS` was set last.
    splits_by: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            conversion_format: "%.6g".into(),
            output_format: "%.6g".into(),
            field_separator: " ".into(),
            record_separator: "\n".into(),
            terminator: Terminator::Byte(b'\n'),
            ignores_case: false,
            splits_by: FS,
        }
    }
}

impl Machine<'_> {
    pub(super) fn set_initial_values(&mut self) -> Result<()> {
        let texts = [(CONVFMT, "%.6g"), (OFMT, "%.6g"), (FS, " "), (OFS, " "), (RS, "\n"), (ORS, "\n")];
        for (index, text) in texts.into_iter().chain([(SUBSEP, "\x1c"), (FPAT, "[^[:space:]]+"), (FILENAME, "")]) {
            self.variables[index] = Value::string(text);
        }
        for index in [NR, FNR, ARGIND, RSTART, RLENGTH] {
            self.variables[index] = Value::Number(0.0);
        }
        let arguments = Array::default();
        arguments.insert(0, Value::string("awk"));
        for operand in &self.options.operands {
            arguments.insert(arguments.len(), Value::Input(operand[..].into()));
        }
        self.variables[ARGC] = arguments.len().into();
        self.variables[ARGV] = Value::Array(arguments);
        let process = Array::default();
        if let Ok(ids) = guest_sdk::process::ids() {
            process.insert("pid", Value::Number(ids.process.into()));
            process.insert("ppid", Value::Number(ids.parent.into()));
        }
        self.variables[PROCINFO] = Value::Array(process);
        self.update_separators()?;
        for assignment in &self.options.assignments {
            if !self.assign_from_argument(assignment)? {
                let shown = String::from_utf8_lossy(assignment);
                return Err(fatal(format!("`{shown}' argument to `-v' not in `var=value' form")));
            }
        }
        Ok(())
    }

    /// Carries out `name=value`. Returns whether the argument has that form.
    pub(super) fn assign_from_argument(&mut self, argument: &[u8]) -> Result<bool> {
        let Some(equals) = memchr::memchr(b'=', argument) else { return Ok(false) };
        let (name, value) = (&argument[..equals], Value::Input(unescape(&argument[equals + 1..]).into()));
        let is_name = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if matches!(name, b"inplace::suffix" | b"INPLACE_SUFFIX") {
            self.input.backup_suffix = self.text_of(value);
        } else if name == b"inplace::enable" {
            return Err(fatal("`inplace::enable' is not supported"));
        } else if !is_name || name.first().is_none_or(u8::is_ascii_digit) {
            return Ok(false);
        } else if name == b"NF" {
            self.store(&Place::FieldCount, value)?;
        } else if let Some(index) = self.program.globals.iter().position(|global| global.as_bytes() == name) {
            self.store(&Place::Variable(index), value)?;
        }
        Ok(true)
    }

    pub(super) fn special_text(&self, index: usize) -> Text {
        self.text_of(self.variables[index].clone())
    }

    /// Brings the settings up to date after a special variable has been assigned to.
    pub(super) fn apply_special(&mut self, index: usize) -> Result<()> {
        if index == OFS || index == CONVFMT {
            // Rebuild `$0` now, so that fields assigned to earlier are joined with the old `OFS` and `CONVFMT`.
            self.record_text();
        }
        match index {
            CONVFMT => self.settings.conversion_format = self.special_text(index),
            OFMT => self.settings.output_format = self.special_text(index),
            OFS => self.settings.field_separator = self.special_text(index),
            ORS => self.settings.record_separator = self.special_text(index),
            FS | FPAT | FIELDWIDTHS => self.settings.splits_by = index,
            IGNORECASE => self.settings.ignores_case = self.variables[index].is_true(),
            _ => {}
        }
        if matches!(index, FS | FPAT | FIELDWIDTHS | IGNORECASE | RS) { self.update_separators() } else { Ok(()) }
    }

    fn update_separators(&mut self) -> Result<()> {
        if self.options.is_csv {
            self.settings.terminator = Terminator::Csv;
            self.record.set_splitter(Splitter::Csv, false);
            return Ok(());
        }
        let ignores_case = self.settings.ignores_case;
        let terminator = self.special_text(RS);
        self.settings.terminator = match terminator[..] {
            [] => Terminator::BlankLines,
            [byte] => Terminator::Byte(byte),
            _ => Terminator::Regex { regex: self.compile(&terminator)?, ignores_case },
        };
        let text = self.special_text(self.settings.splits_by);
        let splitter = match self.settings.splits_by {
            FPAT => Splitter::Content(self.compile(&text)?),
            FIELDWIDTHS => Splitter::widths(&text.shown()).ok_or_else(|| fatal("invalid FIELDWIDTHS value"))?,
            _ => match self.splitter_for(&text)? {
                // In paragraph mode (`RS = ""`), a newline separates fields too.
                Splitter::Byte(byte) if terminator.is_empty() => {
                    Splitter::Separator(self.compile(&format!("[\\{byte:03o}\n]").as_str().into())?)
                }
                splitter => splitter,
            },
        };
        self.record.set_splitter(splitter, ignores_case);
        Ok(())
    }

    /// Returns the splitter that a string stands for when it is used as `FS`.
    pub(super) fn splitter_for(&mut self, separator: &Text) -> Result<Splitter> {
        match Splitter::simple(separator) {
            Some(splitter) => Ok(splitter),
            None => self.compile(separator).map(Splitter::Separator),
        }
    }

    pub(super) fn compile(&mut self, source: &Text) -> Result<Rc<Regex>> {
        if let Some(regex) = self.regexes.get(source) {
            return Ok(regex.clone());
        }
        if self.regexes.len() == MOST_CACHED_REGEXES {
            self.regexes.clear();
        }
        let regex = Rc::new(Regex::new(source).map_err(fatal)?);
        self.regexes.insert(source.clone(), regex.clone());
        Ok(regex)
    }
}
