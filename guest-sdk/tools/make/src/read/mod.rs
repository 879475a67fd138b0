//! Reading makefiles: telling the kinds of line apart, and following directives.

mod conditional;
mod lines;
mod record;
mod rule;

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;
use std::sync::OnceLock;

use crate::assign::{Assignment, Modifiers, Operator};
use crate::error::{self, Error, Fault, Location, Result};
use crate::pattern::Pattern;
use crate::variables::{Origin, Variable};
use crate::{Make, glob, text};
use lines::Lines;

/// A makefile that was read, or that would have been read if it existed.
#[derive(Clone)]
pub struct Makefile {
    pub name: String,
    pub need: Need,
    pub included_at: Option<Location>,
    pub was_found: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Required,
    Optional,
}

struct Reader<'a> {
    make: &'a mut Make,
    lines: Lines<'a>,
    /// The makefile's name, or `None` for the text of `$(eval)`, all of which counts as the line of the call.
    file: Option<Rc<str>>,
    conditionals: Vec<conditional::Conditional>,
    /// The rule that recipe lines are added to.
    open_rule: Option<rule::OpenRule>,
}

impl Make {
    pub fn read_file(&mut self, name: &str, need: Need) -> Result<()> {
        if name == "-" {
            return self.read_source(standard_input()?, Some(name.into()));
        }
        let name = self.find_makefile(name);
        // WASI's own error for reading a directory is "Bad file descriptor".
        if Path::new(&name).is_dir() {
            return Err(Fault::Custom(format!("{name}: Is a directory")).into());
        }
        let content = fs::read(&name);
        let included_at = self.location.clone();
        self.makefiles.push(Makefile { name: name.clone(), need, included_at, was_found: content.is_ok() });
        match content {
            Ok(bytes) => {
                let list = format!("{} {name}", self.value_of("MAKEFILE_LIST")?);
                self.variables.set("MAKEFILE_LIST", Variable::simple(list.trim_ascii_start(), Origin::File));
                let source = text::decode(&bytes);
                self.read_source(source.trim_start_matches('\u{feff}'), Some(name.into()))
            }
            // A missing makefile is not yet an error, since a rule may make it.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                if self.location.is_none() && need == Need::Required {
                    self.warn(&format!("{name}: {}", error::describe(&error)));
                }
                Ok(())
            }
            Err(error) => Err(Fault::Io(name, error).into()),
        }
    }

    pub fn read_text(&mut self, source: &str) -> Result<()> {
        self.read_source(source, None)
    }

    fn read_source(&mut self, source: &str, file: Option<Rc<str>>) -> Result<()> {
        let outer_location = self.location.clone();
        let outer_definition = self.definition.take();
        Reader { make: self, lines: Lines::new(source), file, conditionals: Vec::new(), open_rule: None }.read()?;
        self.location = outer_location;
        self.definition = outer_definition;
        Ok(())
    }

    fn find_makefile(&self, name: &str) -> String {
        let is_included = self.location.is_some();
        if is_included && !Path::new(name).exists() {
            for directory in &self.options.include_directories {
                let path = Path::new(directory).join(name);
                if path.exists() {
                    return path.display().to_string();
                }
            }
        }
        name.to_owned()
    }
}

/// Returns the text of the standard input, which is cached because makefiles are read again after a remake.
fn standard_input() -> Result<&'static str> {
    static CONTENT: OnceLock<String> = OnceLock::new();
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(|error| Fault::Io("-".to_owned(), error))?;
    Ok(CONTENT.get_or_init(|| text::decode(&bytes)))
}

impl Reader<'_> {
    fn read(mut self) -> Result<()> {
        while let Some((number, line)) = self.lines.next() {
            self.move_to(number);
            self.read_line(&line)?;
        }
        if !self.conditionals.is_empty() {
            self.move_to(self.lines.consumed() + 1);
            return Err(self.syntax_error("missing 'endif'"));
        }
        self.close_rule()
    }

    fn move_to(&mut self, line: usize) {
        if let Some(file) = &self.file {
            self.make.location = Some(Location { file: Rc::clone(file), line });
        }
    }

    fn read_line(&mut self, raw: &str) -> Result<()> {
        let prefix = self.recipe_prefix();
        let is_skipping = self.is_skipping();
        if let Some(command) = raw.strip_prefix(prefix)
            && let Some(rule) = &mut self.open_rule
        {
            if !is_skipping {
                rule.add_recipe_line(lines::recipe_line(command, prefix), &self.make.location);
            }
            return Ok(());
        }

        let line = lines::clean(raw);
        let (modifiers, statement) = Modifiers::parse(&line);
        if let Some(assignment) = Assignment::parse(statement) {
            if is_skipping {
                return Ok(());
            }
            self.close_rule()?;
            return self.make.assign(&Assignment { modifiers, ..assignment });
        }
        if let ("define", header) = text::first_word(statement) {
            return self.read_define(header, modifiers);
        }
        let (keyword, rest) = text::first_word(&line);
        if keyword.is_empty() || self.read_conditional(keyword, rest)? || is_skipping {
            return Ok(());
        }

        self.close_rule()?;
        if let ("undefine", name) = text::first_word(statement) {
            return self.undefine(name, modifiers.origin);
        }
        match keyword {
            "export" | "unexport" => self.export(rest, keyword == "export"),
            "include" => self.include(rest, Need::Required),
            "-include" | "sinclude" => self.include(rest, Need::Optional),
            "vpath" => self.vpath(rest),
            "load" | "-load" if !rest.contains(':') => {
                Err(self.make.error(Fault::Unsupported("the directive 'load'".to_owned())))
            }
            _ if raw.starts_with(prefix) => Err(self.syntax_error("recipe commences before first target")),
            _ => self.read_rule(raw),
        }
    }

    fn recipe_prefix(&self) -> char {
        self.make.variables.get(".RECIPEPREFIX").and_then(|prefix| prefix.value.chars().next()).unwrap_or('\t')
    }

    fn read_define(&mut self, header: &str, modifiers: Modifiers) -> Result<()> {
        let value = self.read_define_body()?;
        if self.is_skipping() {
            return Ok(());
        }
        self.close_rule()?;
        let (name, operator) = match Assignment::parse(header) {
            Some(assignment) => {
                self.warn_of_extra_text("define", &assignment.value);
                (assignment.name, assignment.operator)
            }
            None => (header.to_owned(), Operator::Recursive),
        };
        self.make.assign(&Assignment { name, operator, value, modifiers })
    }

    fn read_define_body(&mut self) -> Result<String> {
        let prefix = self.recipe_prefix();
        let mut body = Vec::new();
        let mut depth = 0;
        for (_, raw) in self.lines.by_ref() {
            let line = lines::collapse_continuations(&raw);
            match text::first_word(&line).0 {
                _ if line.starts_with(prefix) => {}
                "define" => depth += 1,
                "endef" if depth == 0 => return Ok(body.join("\n")),
                "endef" => depth -= 1,
                _ => {}
            }
            body.push(line);
        }
        Err(self.syntax_error("missing 'endef', unterminated 'define'"))
    }

    fn undefine(&mut self, name: &str, origin: Origin) -> Result<()> {
        let name = self.make.variable_name(name)?;
        if self.make.variables.global.get(&name).is_some_and(|variable| variable.origin <= origin) {
            self.make.variables.global.remove(&name);
        }
        Ok(())
    }

    fn export(&mut self, names: &str, export: bool) -> Result<()> {
        if names.is_empty() {
            self.make.variables.export_all = export;
        }
        for name in self.make.expand(names)?.split_ascii_whitespace() {
            self.make.variables.set_export(name, export);
        }
        Ok(())
    }

    fn include(&mut self, names: &str, need: Need) -> Result<()> {
        for name in glob::file_names(&self.make.expand(names)?) {
            self.make.read_file(&name, need)?;
        }
        Ok(())
    }

    fn vpath(&mut self, operands: &str) -> Result<()> {
        let operands = self.make.expand(operands)?;
        let search_paths = &mut self.make.rules.search_paths;
        match text::first_word(&operands) {
            ("", _) => search_paths.clear(),
            (pattern, "") => search_paths.retain(|(other, _)| *other != Pattern::new(pattern)),
            (pattern, directories) => search_paths.push((Pattern::new(pattern), directories.to_owned())),
        }
        Ok(())
    }

    fn syntax_error(&self, message: &'static str) -> Error {
        self.make.error(Fault::Syntax(message))
    }

    fn warn_of_extra_text(&self, directive: &str, extra: &str) {
        if !extra.trim_ascii().is_empty() {
            self.make.warn(&format!("extraneous text after '{directive}' directive"));
        }
    }
}
