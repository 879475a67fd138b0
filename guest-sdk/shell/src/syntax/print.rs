//! Prints commands as text, laid out as bash's `declare -f` does. Parsing that text gives the same commands.

use bstr::{BString, ByteVec};

use super::*;

#[derive(Default)]
struct Printer<'a> {
    text: BString,
    depth: usize,
    /// Here-documents, whose text is printed when their line ends.
    documents: Vec<&'a Redirect>,
    /// Whether a list is printed with a command on each line.
    is_in_function: bool,
    /// The offset just after the last `&`, where no semicolon is needed.
    end_of_job: Option<usize>,
}

/// Returns a function's definition as text, from the name to the closing brace.
pub fn print_function(name: &[u8], body: &Command) -> BString {
    let mut printer = Printer { is_in_function: true, ..Printer::default() };
    printer.function(name, body);
    printer.end_documents();
    printer.text
}

pub fn print_command(command: &Command) -> BString {
    let mut printer = Printer::default();
    printer.command(command);
    printer.text
}

pub fn print_and_or(and_or: &AndOr) -> BString {
    let mut printer = Printer::default();
    printer.and_or(and_or);
    printer.text
}

impl<'a> Printer<'a> {
    fn push(&mut self, text: impl AsRef<[u8]>) {
        self.text.push_str(text);
    }

    fn end_documents(&mut self) {
        if self.documents.is_empty() {
            return;
        }
        self.push("\n");
        for redirect in std::mem::take(&mut self.documents) {
            self.push(redirect.document.as_ref().and_then(|text| text.get()).cloned().unwrap_or_default());
            self.push(redirect.delimiter());
            self.push("\n");
        }
    }

    fn new_line(&mut self) {
        self.end_documents();
        self.push("\n");
        self.push("    ".repeat(self.depth));
    }

    fn has_just_ended_job(&self) -> bool {
        self.end_of_job == Some(self.text.len())
    }

    fn semicolon(&mut self) {
        if self.documents.is_empty() && !self.has_just_ended_job() {
            self.push(";");
        }
    }

    fn list(&mut self, list: &'a List) {
        for (number, and_or) in list.iter().enumerate() {
            if number > 0 {
                self.semicolon();
                let stays_on_line = !self.is_in_function || self.has_just_ended_job();
                if stays_on_line && self.documents.is_empty() { self.push(" ") } else { self.new_line() }
            }
            self.and_or(and_or);
            if and_or.in_background {
                self.push(" &");
                self.end_of_job = Some(self.text.len());
            }
        }
    }

    /// Prints a list on indented lines of its own.
    fn block(&mut self, list: &'a List, has_semicolon: bool) {
        self.depth += 1;
        self.new_line();
        self.list(list);
        if has_semicolon {
            self.semicolon();
        }
        self.depth -= 1;
        self.new_line();
    }

    /// Prints the condition of an `if` or a loop, and the keyword after it.
    fn condition_list(&mut self, list: &'a List, keyword: &str) {
        self.list(list);
        self.semicolon();
        self.end_documents();
        self.push(format!(" {keyword}"));
    }

    fn and_or(&mut self, and_or: &'a AndOr) {
        self.pipeline(&and_or.first);
        for (connector, pipeline) in &and_or.rest {
            self.connector(*connector);
            self.pipeline(pipeline);
        }
    }

    fn connector(&mut self, connector: Connector) {
        self.push(if connector == Connector::And { " && " } else { " || " });
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline) {
        match pipeline.timing {
            Some(Timing::Default) => self.push("time "),
            Some(Timing::Portable) => self.push("time -p "),
            None => {}
        }
        if pipeline.is_negated {
            self.push("! ");
        }
        for (number, command) in pipeline.commands.iter().enumerate() {
            self.push(if number > 0 { " | " } else { "" });
            self.command(command);
        }
    }

    fn command(&mut self, command: &'a Command) {
        let start = self.text.len();
        self.command_kind(&command.kind);
        for redirect in &command.redirects {
            self.push(if self.text.len() > start { " " } else { "" });
            self.redirect(redirect);
        }
    }

    fn command_kind(&mut self, kind: &'a CommandKind) {
        match kind {
            CommandKind::Simple(simple) => {
                let arguments = simple.arguments.iter().map(|argument| match argument {
                    Argument::Word(word) => &word.source,
                    Argument::Assignment(assignment) => &assignment.source,
                });
                self.push(bstr::join(" ", simple.assignments.iter().map(|it| &it.source).chain(arguments)));
            }
            CommandKind::Group(body) if self.is_in_function => {
                self.push("{ ");
                self.block(body, false);
                self.push("}");
            }
            CommandKind::Group(body) => {
                self.push("{ ");
                self.condition_list(body, "}");
            }
            CommandKind::Subshell(body) => {
                self.push("( ");
                self.list(body);
                self.end_documents();
                self.push(" )");
            }
            CommandKind::If { branches, otherwise } => self.if_command(branches, otherwise.as_ref()),
            CommandKind::While { condition, body, is_until } => {
                self.push(if *is_until { "until " } else { "while " });
                self.condition_list(condition, "do");
                self.block(body, true);
                self.push("done");
            }
            CommandKind::For(for_each) => self.for_each("for", for_each),
            CommandKind::Select(for_each) => self.for_each("select", for_each),
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                let expressions = [start, condition, step].map(|word| word.source.trim_ascii_start());
                self.push([b"for ((", &bstr::join("; ", expressions)[..], b"))"].concat());
                self.loop_body(body);
            }
            CommandKind::Case { subject, arms } => self.case_command(subject, arms),
            CommandKind::Arithmetic(expression) => self.push([b"((", &expression.source[..], b"))"].concat()),
            CommandKind::Conditional(condition) => {
                self.push("[[ ");
                self.condition(condition);
                self.push(" ]]");
            }
            CommandKind::Function { name, body } => {
                self.push("function ");
                self.function(name, body);
            }
            CommandKind::Coprocess { name, body } => {
                let has_name = !matches!(body.kind, CommandKind::Simple(_));
                self.push(if has_name { format!("coproc {name} ") } else { "coproc ".into() });
                self.command(body);
            }
        }
    }

    fn function(&mut self, name: &[u8], body: &'a Command) {
        let was_in_function = std::mem::replace(&mut self.is_in_function, true);
        self.push([name, b" () "].concat());
        self.new_line();
        if matches!(body.kind, CommandKind::Group(_)) {
            self.command(body);
        } else {
            self.push("{ ");
            self.depth += 1;
            self.new_line();
            self.command(body);
            self.depth -= 1;
            self.new_line();
            self.push("}");
        }
        self.is_in_function = was_in_function;
    }

    /// Prints an `if` command. An `elif` is printed as an `if` inside an `else`.
    fn if_command(&mut self, branches: &'a [(List, List)], otherwise: Option<&'a List>) {
        let [(condition, body), later @ ..] = branches else { return };
        self.push("if ");
        self.condition_list(condition, "then");
        self.block(body, true);
        if !later.is_empty() {
            self.push("else");
            self.depth += 1;
            self.new_line();
            self.if_command(later, otherwise);
            self.semicolon();
            self.depth -= 1;
            self.new_line();
        } else if let Some(otherwise) = otherwise {
            self.push("else");
            self.block(otherwise, true);
        }
        self.push("fi");
    }

    fn for_each(&mut self, keyword: &str, for_each: &'a ForEach) {
        self.push(format!("{keyword} {} in ", for_each.name));
        match &for_each.words {
            Some(words) => self.push(bstr::join(" ", words.iter().map(|word| &word.source))),
            None => self.push("\"$@\""),
        }
        self.push(";");
        self.loop_body(&for_each.body);
    }

    fn loop_body(&mut self, body: &'a List) {
        self.new_line();
        self.push("do");
        self.block(body, true);
        self.push("done");
    }

    fn case_command(&mut self, subject: &Word, arms: &'a [CaseArm]) {
        self.push([b"case ", &subject.source[..], b" in "].concat());
        self.depth += 1;
        for arm in arms {
            self.new_line();
            self.push(bstr::join(" | ", arm.patterns.iter().map(|pattern| &pattern.source)));
            self.push(")");
            self.block(&arm.body, false);
            self.push(match arm.end {
                CaseEnd::Stop => ";;",
                CaseEnd::RunNext => ";&",
                CaseEnd::TryNext => ";;&",
            });
        }
        self.depth -= 1;
        self.new_line();
        self.push("esac");
    }

    fn condition(&mut self, condition: &Condition) {
        match condition {
            Condition::Not(inner) => {
                self.push("! ");
                self.condition(inner);
            }
            Condition::Joined(left, connector, right) => {
                self.condition(left);
                self.connector(*connector);
                self.condition(right);
            }
            Condition::Grouped(inner) => {
                self.push("( ");
                self.condition(inner);
                self.push(" )");
            }
            Condition::Unary(letter, word) => self.push([&[b'-', *letter, b' '], &word.source[..]].concat()),
            Condition::Binary(left, operator, right) => {
                self.push(bstr::join(" ", [&left.source, operator, &right.source]));
            }
        }
    }

    fn redirect(&mut self, redirect: &'a Redirect) {
        let is_copy = matches!(redirect.operator, Operator::CopyInput | Operator::CopyOutput);
        let has_number = redirect.target.source.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
        match &redirect.from {
            Redirected::Number(number) => self.push(number.to_string()),
            Redirected::Variable(name) => self.push(format!("{{{name}}}")),
            Redirected::Default if is_copy && has_number => {
                self.push(if redirect.operator == Operator::CopyInput { "0" } else { "1" });
            }
            Redirected::Default => {}
        }
        self.push(redirect.operator.text());
        if redirect.document.is_some() {
            self.documents.push(redirect);
        } else if !is_copy {
            self.push(" ");
        }
        self.push(&redirect.target.source);
    }
}
