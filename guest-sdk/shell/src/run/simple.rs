//! A simple command: assignments, words and redirections.

use bstr::{BString, ByteSlice, ByteVec};

use crate::builtins;
use crate::escapes::{quote_for_trace, single_quote};
use crate::state::{Attributes, Element, Options, ScopeKind, Shell, Variable};
use crate::stop::{Flow, failure};
use crate::syntax::{Argument, Assigned, Assignment, Redirect, Simple};
use crate::sys::{self, STDERR};

impl Shell {
    pub(super) fn run_simple(&mut self, simple: &Simple, redirects: &[Redirect], is_last: bool) -> Flow {
        self.substitution_status = None;
        let fields = self.expand_arguments(&simple.arguments)?;
        let Some(last_field) = fields.last() else {
            self.run_assignments(&simple.assignments)?;
            self.last_argument.clear();
            return self.with_redirects(redirects, |shell| Ok(shell.substitution_status.unwrap_or(0)));
        };
        let is_special = self.is_special_builtin(&fields[0]);
        let (lasting, temporary) = simple.assignments.split_at(if is_special { simple.assignments.len() } else { 0 });
        self.run_assignments(lasting)?;
        let result = self.with_assignments(temporary, |shell| {
            let arrays = std::mem::take(&mut shell.array_arguments);
            let shown = |field: &BString| if arrays.contains(field) { field.clone() } else { quote_for_trace(field) };
            shell.trace(|| bstr::join(" ", fields.iter().map(shown)).into());
            shell.array_arguments = arrays;
            if only_redirects(&fields) {
                let result = shell.redirect_for_good(redirects);
                return shell.recover(result);
            }
            shell.with_redirects(redirects, |shell| match shell.functions.get(&fields[0]) {
                Some(function) if !is_special => shell.call_function(function.clone(), &fields),
                _ => shell.run_builtin_or_program(&fields, is_last),
            })
        });
        self.last_argument.clone_from(last_field);
        result
    }

    pub fn run_builtin_or_program(&mut self, fields: &[BString], is_last: bool) -> Flow {
        let result = match builtins::find(&fields[0]) {
            Some(builtin) => builtin(self, &fields[1..]).map_err(|stop| stop.of_builtin(&fields[0])),
            None => self.run_program(fields, is_last),
        };
        self.recover(result)
    }

    fn expand_arguments(&mut self, arguments: &[Argument]) -> Flow<Vec<BString>> {
        let (mut fields, mut arrays) = (Vec::with_capacity(arguments.len()), Vec::new());
        for (place, argument) in arguments.iter().enumerate() {
            let assignment = match argument {
                Argument::Assignment(assignment) => assignment,
                Argument::Word(word) => {
                    self.expand_word(word, &mut fields)?;
                    continue;
                }
            };
            let subscript = assignment.subscript.as_ref().map(|parts| self.expand_text(parts)).transpose()?;
            let mut field = left_side(&assignment.name, subscript.map(|text| single_quote(&text)), assignment.appends);
            match &assignment.value {
                Assigned::Scalar(parts) => field.push_str(self.expand_text(parts)?),
                Assigned::Array(items) => {
                    field.push_str(quote_array(&self.expand_array(items)?));
                    if arguments[place + 1..].iter().any(|later| matches!(later, Argument::Assignment(_))) {
                        self.declare_array_now(&fields, field)?;
                        continue;
                    }
                    arrays.push(field.clone());
                }
            }
            fields.push(field);
        }
        self.array_arguments = arrays;
        Ok(fields)
    }

    /// Declares an array early, so that in `local list=(a b) count=${#list[@]}` later arguments see it, as in bash.
    fn declare_array_now(&mut self, earlier_fields: &[BString], array: BString) -> Flow {
        let options = earlier_fields[1..].iter().take_while(|field| matches!(field.first(), Some(b'-' | b'+'))).count();
        self.array_arguments = vec![array];
        self.run_builtin_or_program(&[&earlier_fields[..=options], &self.array_arguments].concat(), false)
    }

    /// Returns whether POSIX mode makes this a special builtin, which overrides functions and keeps its assignments.
    pub(super) fn is_special_builtin(&self, name: &BString) -> bool {
        let special = ". : break continue eval exit export readonly return set shift times trap unset";
        self.options.contains(Options::POSIX) && special.split(' ').any(|special| name == special)
    }

    fn run_assignments(&mut self, assignments: &[Assignment]) -> Flow<()> {
        assignments
            .iter()
            .try_for_each(|assignment| self.run_assignment(assignment).map_err(|stop| self.escalate(stop)))
    }

    fn run_assignment(&mut self, assignment: &Assignment) -> Flow<()> {
        let Assignment { name, appends, .. } = assignment;
        match (&assignment.value, &assignment.subscript) {
            (_, Some(subscript)) if subscript.is_empty() => Err(failure(format!("{name}[]: bad array subscript"))),
            (Assigned::Scalar(parts), subscript) => {
                let value = self.expand_text(parts)?;
                let subscript = subscript.as_ref().map(|parts| self.expand_text(parts)).transpose()?;
                self.trace_assignment(assignment, subscript.as_ref(), &value);
                self.assign(name, subscript.as_ref().map(|text| text.as_slice()), value, *appends)
            }
            (Assigned::Array(items), None) => {
                self.trace(|| assignment.source.clone());
                let elements = self.expand_array(items)?;
                self.assign_array(name, elements, *appends)
            }
            (Assigned::Array(_), Some(_)) => Err(failure(format!("{name}: cannot assign list to array member"))),
        }
    }

    /// Calls `run` with the assignments in force. The variables are exported, and last only until `run` returns.
    fn with_assignments(&mut self, assignments: &[Assignment], run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if assignments.is_empty() {
            return run(self);
        }
        self.variables.enter(ScopeKind::Command);
        let assigned = assignments.iter().try_for_each(|assignment| {
            let result = self.assign_for_command(assignment).map(|()| 0);
            self.recover(result).map(drop)
        });
        let result = assigned.and_then(|()| run(self));
        self.variables.leave();
        result
    }

    fn assign_for_command(&mut self, assignment: &Assignment) -> Flow<()> {
        let Assignment { name, subscript: None, appends, .. } = assignment else {
            return Err(failure(format!("`{}': not a valid identifier", assignment.source)));
        };
        let value = match &assignment.value {
            Assigned::Scalar(parts) => self.expand_text(parts)?,
            Assigned::Array(_) => assignment.source.split_once_str("=").unwrap_or_default().1.into(),
        };
        self.trace_assignment(assignment, None, &value);
        self.check_writable(name)?;
        let earlier = if *appends { self.value(name, None)?.unwrap_or_default() } else { BString::default() };
        self.variables.insert(
            ScopeKind::Command,
            name,
            Variable { attributes: Attributes::EXPORTED, ..Variable::default() },
        );
        self.store(name, None, [earlier, value].iter().flat_map(|text| text.bytes()).collect(), false)
    }

    fn trace_assignment(&mut self, assignment: &Assignment, subscript: Option<&BString>, value: &BString) {
        self.trace(|| {
            let mut text = left_side(&assignment.name, subscript.cloned(), assignment.appends);
            text.push_str(if value.is_empty() { BString::default() } else { quote_for_trace(value) });
            text
        });
    }

    /// Prints a command, if `set -x` asks for that.
    pub(super) fn trace(&mut self, text: impl FnOnce() -> BString) {
        if !self.options.contains(Options::XTRACE) {
            return;
        }
        // Expanding the prefix may run commands, which must neither be traced nor change `$?`.
        let statuses = (self.status, self.substitution_status);
        self.options.remove(Options::XTRACE);
        let prefix = self.variables.text("PS4").cloned().unwrap_or_default();
        let prefix = self.expand_document(&prefix).unwrap_or(prefix);
        self.options.insert(Options::XTRACE);
        (self.status, self.substitution_status) = statuses;

        let depth = prefix.chars().take(1).collect::<String>().repeat(self.trace_depth - 1);
        let output = self.variables.text("BASH_XTRACEFD").and_then(|number| number.to_str_lossy().parse().ok());
        // A trace that cannot be written must not change what the script does.
        let _ = sys::write_all(output.unwrap_or(STDERR), &[depth.as_bytes(), &prefix, &text(), b"\n"].concat());
    }
}

/// Returns whether the fields are an `exec` without a command, whose redirections are permanent.
fn only_redirects(fields: &[BString]) -> bool {
    let mut fields = fields.iter().skip_while(|field| *field == "command");
    fields.next().is_some_and(|field| field == "exec") && fields.all(|field| field == "--")
}

/// Returns the left side of an assignment, such as `name=` or `name[subscript]+=`.
fn left_side(name: &str, subscript: Option<BString>, appends: bool) -> BString {
    let mut text = BString::from(name);
    if let Some(subscript) = subscript {
        text.push_str([b"[", &subscript[..], b"]"].concat());
    }
    text.push_str(if appends { "+=" } else { "=" });
    text
}

/// Returns an expanded array as text that parses to the same elements. `declare` receives arrays in this form.
fn quote_array(elements: &[Element]) -> BString {
    let items = elements.iter().map(|Element { subscript, appends, value }| {
        let key = subscript.as_ref().map(|subscript| left_side("", Some(single_quote(subscript)), *appends));
        [key.unwrap_or_default().as_slice(), &single_quote(value)].concat()
    });
    [b"(", &bstr::join(" ", items)[..], b")"].concat().into()
}
