//! Functions and sourced files.

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use crate::state::{Attributes, Call, Event, Function, Options, SET_OPTIONS, ScopeKind, Shell};
use crate::stop::{Flow, Stop, USAGE_STATUS, failure};
use crate::syntax::{Command, Parser};

impl Shell {
    pub(super) fn define_function(&mut self, name: &BString, body: &Rc<Command>) -> Flow {
        if name.find_byteset(b"$`'\"\\").is_some() {
            return Err(failure(format!("`{name}': not a valid identifier")));
        }
        if self.is_special_builtin(name) {
            self.report(format!("`{name}': is a special builtin"));
            return Err(Stop::Exit(USAGE_STATUS));
        }
        let mut attributes = self.functions.get(name).map(|earlier| earlier.attributes).unwrap_or_default();
        if attributes.contains(Attributes::READONLY) {
            return Err(failure(format!("{name}: readonly function")));
        }
        if self.options.contains(Options::ALLEXPORT) {
            attributes.insert(Attributes::EXPORTED);
        }
        let source = self.calls.last().map(|call| &call.source).or(self.script_file.as_ref()).cloned();
        self.functions
            .insert(name.clone(), Function { body: body.clone(), source: source.unwrap_or_default(), attributes });
        Ok(0)
    }

    /// Calls a function. `fields` are the function's name and then its arguments.
    pub(super) fn call_function(&mut self, function: Function, fields: &[BString]) -> Flow {
        let limit = self.variables.text("FUNCNEST").and_then(|limit| limit.to_str_lossy().parse::<usize>().ok());
        if let Some(limit) = limit.filter(|limit| (1..=self.calls.len()).contains(limit)) {
            return Err(
                self.escalate(failure(format!("{}: maximum function nesting level exceeded ({limit})", fields[0])))
            );
        }
        let hidden_traps = self.hide_traps(function.attributes.contains(Attributes::TRACED));
        let positional = std::mem::replace(&mut self.positional, fields[1..].to_vec());
        let loop_depth = std::mem::take(&mut self.loop_depth);
        self.variables.enter(ScopeKind::Function);
        let call = Call {
            function: Some(fields[0].clone()),
            source: function.source,
            line: self.line,
            restored_options: None,
        };
        let result = self.within_call(call, |shell| shell.run_command(&function.body, false));
        self.variables.leave();
        self.loop_depth = loop_depth;
        self.positional = positional;
        for (event, action) in hidden_traps {
            self.traps.actions.entry(event).or_insert(action);
        }
        result
    }

    /// Takes away the traps that a function or a subshell does not inherit, and returns them.
    pub(super) fn hide_traps(&mut self, is_traced: bool) -> Vec<(Event, BString)> {
        let is_traced = is_traced || self.options.contains(Options::FUNCTRACE);
        let is_hidden = |event: &Event, _: &mut BString| match event {
            Event::Error => !self.options.contains(Options::ERRTRACE),
            Event::Debug | Event::Return => !is_traced,
            Event::Exit | Event::Signal(_) => false,
        };
        self.traps.actions.extract_if(.., is_hidden).collect()
    }

    /// Runs a sourced file. If `arguments` is empty, the file sees the caller's positional parameters.
    pub fn run_sourced(&mut self, path: BString, text: Vec<u8>, arguments: &[BString]) -> Flow {
        let positional = (!arguments.is_empty()).then(|| std::mem::replace(&mut self.positional, arguments.to_vec()));
        let call = Call { function: None, source: path, line: self.line, restored_options: None };
        let result = self.within_call(call, |shell| shell.run_lines(Parser::new(text, 1), false));
        if let Some(positional) = positional {
            self.positional = positional;
        }
        result
    }

    /// Calls `run` with `call` on the call stack, so that `return` can leave the commands.
    fn within_call(&mut self, call: Call, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let line = call.line;
        self.calls.push(call);
        let result = match run(self) {
            Ok(status) | Err(Stop::Return(status)) => self.run_trap(Event::Return).map(|()| status),
            // The trap on EXIT still sees the variables of the function that exits.
            Err(Stop::Exit(status)) => Err(Stop::Exit(self.run_exit_trap(status))),
            Err(stop) => Err(stop),
        };
        if let Some(saved) = self.calls.pop().and_then(|call| call.restored_options) {
            SET_OPTIONS.into_iter().for_each(|(.., option)| self.options.set(option, saved.contains(option)));
        }
        self.line = line;
        result
    }
}
