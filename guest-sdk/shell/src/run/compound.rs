//! Groups, branches and loops.

use std::ops::ControlFlow;

use bstr::{BString, ByteSlice};

use crate::state::{Attributes, Event, Shell};
use crate::stop::{Flow, Stop, failure};
use crate::syntax::{CaseArm, CaseEnd, CommandKind, ForEach, List, Word, as_name};
use crate::sys;

impl Shell {
    pub(super) fn run_compound(&mut self, kind: &CommandKind, is_last: bool) -> Flow {
        match kind {
            CommandKind::Simple(simple) => self.run_simple(simple, &[], is_last),
            CommandKind::Group(body) => self.run_list(body, is_last),
            CommandKind::Subshell(body) => self.run_subshell(body, is_last),
            CommandKind::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.holds(condition)? {
                        return self.run_list(body, false);
                    }
                }
                otherwise.as_ref().map_or(Ok(0), |body| self.run_list(body, false))
            }
            CommandKind::While { condition, body, is_until } => {
                self.run_loop(body, |shell| Ok(shell.holds(condition)? != *is_until))
            }
            CommandKind::For(for_each) => self.run_for(for_each),
            CommandKind::Select(for_each) => self.run_select(for_each),
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                let (mut before_test, line) = (start, self.line);
                self.run_loop(body, |shell| {
                    shell.line = line;
                    shell.run_trap(Event::Debug)?;
                    shell.run_arithmetic(std::mem::replace(&mut before_test, step))?;
                    shell.run_trap(Event::Debug)?;
                    Ok(condition.source.trim_ascii().is_empty() || shell.run_arithmetic(condition)? == 0)
                })
            }
            CommandKind::Case { subject, arms } => self.run_case(subject, arms),
            CommandKind::Arithmetic(expression) => self.run_arithmetic(expression),
            CommandKind::Conditional(condition) => Ok((!self.test_condition(condition)?).into()),
            CommandKind::Function { name, body } => self.define_function(name, body),
            CommandKind::Coprocess { name, body } => self.start_coprocess(name, body),
        }
    }

    fn holds(&mut self, condition: &List) -> Flow<bool> {
        Ok(self.tested(|shell| shell.run_list(condition, false))? == 0)
    }

    fn run_arithmetic(&mut self, expression: &Word) -> Flow {
        let text = self.expand_expression(&expression.parts)?;
        self.trace(|| format!("(( {text} ))").into());
        Ok((self.evaluate(&text)? == 0).into())
    }

    /// Runs the body for as long as `goes_on` returns true.
    fn run_loop(&mut self, body: &List, mut goes_on: impl FnMut(&mut Self) -> Flow<bool>) -> Flow {
        let mut status = 0;
        self.loop_depth += 1;
        let result = loop {
            let round = goes_on(self).and_then(|goes_on| match goes_on {
                true => self.run_list(body, false).map(ControlFlow::Continue),
                false => Ok(ControlFlow::Break(())),
            });
            match round {
                Ok(ControlFlow::Continue(last)) => status = last,
                Ok(ControlFlow::Break(())) => break Ok(status),
                Err(Stop::Continue(1)) => (status, self.status) = (0, 0),
                Err(Stop::Break(1)) => break Ok(0),
                Err(Stop::Continue(levels)) => break Err(Stop::Continue(levels - 1)),
                Err(Stop::Break(levels)) => break Err(Stop::Break(levels - 1)),
                Err(stop) => break Err(stop),
            }
        };
        self.loop_depth -= 1;
        result
    }

    /// Returns the name of the loop's variable, and the items to loop over.
    fn loop_items<'a>(&mut self, for_each: &'a ForEach) -> Flow<(&'a str, Vec<BString>)> {
        let name =
            as_name(&for_each.name).ok_or_else(|| failure(format!("`{}': not a valid identifier", for_each.name)))?;
        match &for_each.words {
            Some(words) => Ok((name, self.expand_words(words)?)),
            None => Ok((name, self.positional.clone())),
        }
    }

    fn run_for(&mut self, for_each: &ForEach) -> Flow {
        let (name, items) = self.loop_items(for_each)?;
        let (mut items, line) = (items.into_iter(), self.line);
        self.run_loop(&for_each.body, |shell| {
            let Some(item) = items.next() else { return Ok(false) };
            shell.line = line;
            shell.run_trap(Event::Debug)?;
            shell.trace(|| {
                let words = for_each.words.iter().flatten().map(|word| &word.source);
                format!("for {name} in {}", bstr::join(" ", words).as_bstr()).into()
            });
            // If the loop's variable is a reference, it is made to refer to each item in turn.
            if shell.variables.get(name).is_some_and(|variable| variable.has(Attributes::REFERENCE)) {
                shell.store(name, None, item, false)?;
            } else {
                shell.set(name, item)?;
            }
            Ok(true)
        })
    }

    fn run_select(&mut self, for_each: &ForEach) -> Flow {
        let (name, items) = self.loop_items(for_each)?;
        if items.is_empty() {
            return Ok(0);
        }
        let menu: String = (1..).zip(&items).map(|(number, item)| format!("{number}) {item}\n")).collect();
        let mut is_input_over = false;
        sys::warn(menu.as_bytes());
        let status = self.run_loop(&for_each.body, |shell| {
            loop {
                sys::warn(shell.variables.text("PS3").map_or(b"#? ", |prompt| prompt));
                is_input_over = crate::builtins::read(shell, &[])? != 0;
                let reply = shell.variables.text("REPLY").cloned().unwrap_or_default();
                if is_input_over {
                    return shell.print("\n").map(|_| false);
                }
                if !reply.is_empty() {
                    let number = reply.to_str_lossy().trim().parse::<usize>().ok();
                    let choice = number.and_then(|number| items.get(number.checked_sub(1)?));
                    return shell.set(name, choice.cloned().unwrap_or_default()).map(|()| true);
                }
                sys::warn(menu.as_bytes());
            }
        })?;
        Ok(if is_input_over { 1 } else { status })
    }

    fn run_case(&mut self, subject: &Word, arms: &[CaseArm]) -> Flow {
        self.run_trap(Event::Debug)?;
        self.trace(|| format!("case {} in", subject.source).into());
        let subject = self.expand_text(&subject.parts)?;
        let (mut status, mut falls_through) = (0, false);
        for arm in arms {
            if !falls_through && !self.matches_any(&subject, &arm.patterns)? {
                continue;
            }
            status = self.run_list(&arm.body, false)?;
            falls_through = arm.end == CaseEnd::RunNext;
            if arm.end == CaseEnd::Stop {
                break;
            }
        }
        Ok(status)
    }

    fn matches_any(&mut self, subject: &[u8], patterns: &[Word]) -> Flow<bool> {
        for pattern in patterns {
            if self.expand_pattern(&pattern.parts, self.pattern_options())?.matches(subject) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
