//! The files of the command line, and `getline`.

use std::io;

use super::Machine;
use crate::ast::{Source, Target};
use crate::error::{Result, Stop, fatal, reason};
use crate::special::{ARGC, ARGIND, ARGV, ERRNO, FILENAME, FNR, NR, RT};
use crate::streams::SharedReader;
use crate::text::Text;
use crate::value::{Place, Value};

#[derive(Default)]
pub struct MainInput {
    reader: Option<SharedReader>,
    /// The index of the element of `ARGV` that was looked at last.
    argument: usize,
    has_had_file: bool,
    /// The file that is being edited in place.
    pub edited: Option<String>,
    pub backup_suffix: Text,
}

impl<'a> Machine<'a> {
    pub(super) fn getline(&mut self, source: &'a Source, target: Option<&'a Target>) -> Result<Value> {
        let place = target.map(|target| self.place(target)).transpose()?;
        let target = place.as_ref();
        let (Source::File(name) | Source::Command(name)) = source else {
            return self.read_main_input(target).map(Value::from);
        };
        let name = self.text(name)?;
        let reader = self.streams.input(&name, matches!(source, Source::Command(_)));
        match reader.and_then(|reader| self.read_record(&reader, target.is_some())) {
            Ok(Some(text)) => self.deliver(text, target).map(|()| Value::Number(1.0)),
            Ok(None) => Ok(Value::Number(0.0)),
            Err(error) => {
                self.variables[ERRNO] = Value::string(&*reason(&error));
                Ok(Value::Number(-1.0))
            }
        }
    }

    /// Reads the next record into `target` or `$0`. Returns `false` at the end of the input.
    pub(super) fn read_main_input(&mut self, target: Option<&Place>) -> Result<bool> {
        loop {
            let Some(reader) = self.input.reader.clone() else {
                if self.begin_next_file()? {
                    continue;
                }
                return Ok(false);
            };
            match self.read_record(&reader, target.is_some()) {
                Ok(Some(text)) => {
                    for counter in [NR, FNR] {
                        self.variables[counter] = Value::Number(self.variables[counter].number() + 1.0);
                    }
                    return self.deliver(text, target).map(|()| true);
                }
                Ok(None) => self.end_file()?,
                Err(error) => return Err(fatal(format!("error reading input file: {}", reason(&error)))),
            }
        }
    }

    /// Reads a record. With `is_for_target`, returns its text; otherwise sets `$0` and returns an empty text.
    fn read_record(&mut self, reader: &SharedReader, is_for_target: bool) -> io::Result<Option<Text>> {
        let mut reader = reader.borrow_mut();
        let Some((text, terminator)) = reader.read(&self.settings.terminator)? else { return Ok(None) };
        if !matches!(&self.variables[RT], Value::String(earlier) if earlier[..] == *terminator) {
            self.variables[RT] = Value::string(terminator);
        }
        if is_for_target {
            return Ok(Some(text.into()));
        }
        self.record.set_text(text);
        Ok(Some(Text::default()))
    }

    fn deliver(&mut self, text: Text, target: Option<&Place>) -> Result<()> {
        target.map_or(Ok(()), |place| self.store(place, Value::Input(text)))
    }

    /// Opens the next input file and runs `BEGINFILE`. Returns `false` if no file is left.
    fn begin_next_file(&mut self) -> Result<bool> {
        let name = match self.next_file_name()? {
            Some(name) => name,
            None if self.input.has_had_file => return Ok(false),
            None => "-".into(),
        };
        self.input.has_had_file = true;
        self.variables[FILENAME] = Value::Input(name.clone());
        self.variables[FNR] = Value::Number(0.0);
        let opened = self.streams.open(&name);
        self.variables[ERRNO] = Value::string(&*opened.as_ref().err().map(reason).unwrap_or_default());
        if opened.is_ok() && self.options.edits_in_place && name[..] != *b"-" {
            self.begin_edit(&name.shown())?;
        }
        let is_skipped = match self.run_action(&self.program.begin_file) {
            Err(Stop::NextFile) => true,
            result => result.map(|()| false)?,
        };
        match opened {
            Ok(_) if is_skipped => self.end_file()?,
            Ok(reader) => self.input.reader = Some(reader),
            Err(_) if is_skipped => {}
            Err(error) if error.kind() == io::ErrorKind::IsADirectory => {
                eprintln!("awk: warning: command line argument `{}' is a directory: skipped", name.shown());
            }
            Err(error) => {
                return Err(fatal(format!("cannot open file `{}' for reading: {}", name.shown(), reason(&error))));
            }
        }
        Ok(true)
    }

    /// Returns the next file name in `ARGV`, and carries out any `name=value` arguments before that name.
    fn next_file_name(&mut self) -> Result<Option<Text>> {
        while ((self.input.argument + 1) as f64) < self.variables[ARGC].number() {
            self.input.argument += 1;
            let argument = self.array_at(&Place::Variable(ARGV))?.get(&self.input.argument.into());
            let argument = self.text_of(argument.unwrap_or_default());
            if !argument.is_empty() && !self.assign_from_argument(&argument)? {
                self.variables[ARGIND] = self.input.argument.into();
                return Ok(Some(argument));
            }
        }
        Ok(None)
    }

    pub(super) fn end_file(&mut self) -> Result<()> {
        self.input.reader = None;
        self.run_action(&self.program.end_file)?;
        self.finish_edit()
    }
}
