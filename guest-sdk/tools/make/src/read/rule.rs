//! The first line of a rule, and assignments for particular targets.

use super::{Reader, lines};
use crate::assign::{Assignment, Operator};
use crate::error::{Fault, Location, Result};
use crate::pattern::Pattern;
use crate::rules::{Kind, Prerequisite, Recipe};
use crate::variables::{Origin, Variable};
use crate::{glob, text};

/// A rule whose recipe may still get more lines.
#[derive(Default)]
pub struct OpenRule {
    pub targets: Vec<String>,
    /// The middle part of a static pattern rule.
    pub target_pattern: Option<Pattern>,
    pub prerequisites: Vec<Prerequisite>,
    pub recipe: Option<Recipe>,
    pub is_double_colon: bool,
    /// Whether the rule was written with `&:`, so that one run of the recipe makes all its targets.
    pub is_grouped: bool,
    pub location: Option<Location>,
}

impl OpenRule {
    pub fn add_recipe_line(&mut self, line: String, location: &Option<Location>) {
        self.recipe.get_or_insert_with(|| Recipe { lines: Vec::new(), location: location.clone() }).lines.push(line);
    }
}

impl Reader<'_> {
    pub(super) fn read_rule(&mut self, raw: &str) -> Result<()> {
        let (head, tail) = lines::split_at_stop(raw, b";#");
        let head = lines::collapse_continuations(&head);
        let mut command = tail.strip_prefix(';').map(str::to_owned);
        if head.trim_ascii().is_empty() {
            return Err(self.syntax_error("missing rule before recipe"));
        }

        let (expanded, unexpanded) = self.expand_through_colon(&head)?;
        let Some(colon) = text::find_unescaped(&expanded, ':') else {
            return match expanded.trim_ascii().chars().next() {
                None | Some(';') => Ok(()),
                _ if raw.starts_with("        ") && self.recipe_prefix() == '\t' => {
                    Err(self.syntax_error("missing separator (did you mean TAB instead of 8 spaces?)"))
                }
                _ => Err(self.syntax_error("missing separator")),
            };
        };
        let (targets, after_colon) = (&expanded[..colon], &expanded[colon + 1..]);
        let mut rule = OpenRule {
            targets: glob::file_names(targets.strip_suffix('&').unwrap_or(targets)),
            is_grouped: targets.ends_with('&'),
            is_double_colon: after_colon.starts_with(':'),
            location: self.make.location.clone(),
            ..OpenRule::default()
        };
        let after_colon = &after_colon[usize::from(rule.is_double_colon)..];
        if after_colon.starts_with(":=") || (after_colon == ":" && unexpanded.starts_with('=')) {
            return Err(self.make.error(Fault::Unsupported("the operator ':::='".to_owned())));
        }

        if let Some(mut assignment) = Assignment::parse_with_modifiers(&[after_colon, unexpanded].concat()) {
            if command.is_some() {
                assignment.value += &lines::collapse_continuations(tail);
            }
            return self.assign_for_targets(&rule.targets, assignment);
        }

        let mut list = [after_colon, &self.make.expand(&unexpanded.replace("\\=", "="))?].concat();
        if command.is_none()
            && let Some(semicolon) = text::find_unescaped(&list, ';')
        {
            command = Some(list[semicolon + 1..].to_owned());
            list.truncate(semicolon);
        }
        self.read_prerequisites(&mut rule, &list)?;
        if let Some(command) = command {
            rule.add_recipe_line(lines::recipe_line(&command, self.recipe_prefix()), &self.make.location);
        }
        self.offer_default_goal(&rule.targets);
        self.open_rule = Some(rule);
        Ok(())
    }

    pub(super) fn close_rule(&mut self) -> Result<()> {
        let Some(rule) = self.open_rule.take() else { return Ok(()) };
        let current_location = std::mem::replace(&mut self.make.location, rule.location.clone());
        self.make.record_rule(rule)?;
        self.make.location = current_location;
        Ok(())
    }

    /// Expands words until a colon appears. Returns the expanded text and the rest, which may be an assignment.
    fn expand_through_colon<'a>(&mut self, mut rest: &'a str) -> Result<(String, &'a str)> {
        let mut expanded = String::new();
        while !rest.is_empty() && text::find_unescaped(&expanded, ':').is_none() {
            let end = match text::find_outside_references(rest, b" \t:") {
                Some(0) if rest.starts_with(':') => rest.len() - rest.trim_start_matches(':').len(),
                Some(0) => 1,
                Some(end) => end,
                None => rest.len(),
            };
            expanded += &self.make.expand(&rest[..end])?;
            rest = &rest[end..];
        }
        Ok((expanded, rest))
    }

    fn read_prerequisites(&mut self, rule: &mut OpenRule, mut list: &str) -> Result<()> {
        if let Some(colon) = text::find_outside_references(list, b":")
            && !text::ends_in_escape(&list[..colon])
        {
            let pattern = match text::first_word(&list[..colon]) {
                ("", _) => return Err(self.syntax_error("missing target pattern")),
                (pattern, "") => Pattern::new(text::strip_current_directory(pattern)),
                _ => return Err(self.syntax_error("multiple target patterns")),
            };
            if !pattern.has_wildcard() {
                return Err(self.syntax_error("target pattern contains no '%'"));
            }
            rule.target_pattern = Some(pattern);
            list = &list[colon + 1..];
        }
        rule.prerequisites = if list.contains('$') && self.make.rules.is_target(".SECONDEXPANSION") {
            vec![Prerequisite { name: list.to_owned(), kind: Kind::Deferred }]
        } else {
            Prerequisite::parse_list(list)
        };
        Ok(())
    }

    fn assign_for_targets(&mut self, targets: &[String], assignment: Assignment) -> Result<()> {
        for target in targets {
            let pattern = Pattern::new(target);
            if pattern.has_wildcard() {
                // The assignment is carried out later, for each matching target, but `:=` expands its value now.
                let mut assignment = assignment.clone();
                assignment.name = self.make.variable_name(&assignment.name)?;
                if assignment.operator == Operator::Simple {
                    assignment.value = self.make.expand(&assignment.value)?.replace('$', "$$");
                }
                self.make.rules.pattern_variables.push((pattern, assignment));
            } else {
                let scope = self.make.rules.entry(target).variables.clone();
                self.make.rules.entry(target).variables = self.make.assign_in_scope(&assignment, scope)?;
            }
        }
        Ok(())
    }

    fn offer_default_goal(&mut self, targets: &[String]) {
        if self.make.variables.get(".DEFAULT_GOAL").is_some_and(|goal| !goal.value.is_empty()) {
            return;
        }
        let mut files = targets.iter().take_while(|target| !target.contains('%'));
        if let Some(goal) = files.find(|target| !target.starts_with('.') || target.contains('/')) {
            self.make.variables.set(".DEFAULT_GOAL", Variable::simple(goal, Origin::File));
        }
    }
}
