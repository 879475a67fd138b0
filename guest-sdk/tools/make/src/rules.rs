//! The rules that the makefiles have stated.

use std::collections::HashMap;
use std::rc::Rc;

use crate::assign::Assignment;
use crate::error::Location;
use crate::pattern::Pattern;
use crate::variables::Scope;
use crate::{glob, text};

#[derive(Debug)]
pub struct Recipe {
    pub lines: Vec<String>,
    pub location: Option<Location>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prerequisite {
    pub name: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Normal,
    /// The prerequisite must exist, but its age does not matter.
    OrderOnly,
    /// Under `.SECONDEXPANSION`: the name is a whole list that is still to be expanded.
    Deferred,
}

impl Prerequisite {
    /// Reads a list such as `a.c b.c | build`.
    pub fn parse_list(list: &str) -> Vec<Self> {
        let (normal, order_only) = list.split_once('|').unwrap_or((list, ""));
        let mut prerequisites = Vec::new();
        for (names, kind) in [(normal, Kind::Normal), (order_only, Kind::OrderOnly)] {
            prerequisites.extend(glob::file_names(names).into_iter().map(|name| Self { name, kind }));
        }
        prerequisites
    }

    /// Puts the stem in place of `%`, and puts `directory` before a name that had a `%`.
    pub fn with_stem(&self, directory: &str, stem: &str) -> Vec<Self> {
        let pattern = Pattern::new(&self.name);
        let names = if !pattern.has_wildcard() {
            vec![self.name.clone()]
        } else if self.kind == Kind::Deferred {
            vec![deferred_with_stem(&self.name, directory, stem)]
        } else if self.name.contains(['*', '?', '[']) {
            glob::file_names(&[directory, &pattern.with_stem(stem)].concat())
        } else {
            vec![text::strip_current_directory(&[directory, &pattern.with_stem(stem)].concat()).to_owned()]
        };
        names.into_iter().map(|name| Self { name, kind: self.kind }).collect()
    }
}

fn deferred_with_stem(mut list: &str, directory: &str, stem: &str) -> String {
    let stem = stem.replace('$', "$$");
    let mut items = Vec::new();
    while !list.is_empty() {
        let (item, rest) = list.split_at(text::find_outside_references(list, b" \t").unwrap_or(list.len()));
        let filled = text::join(item.split(' ').map(|word| word.replacen('%', &stem, 1)));
        items.push(if item.contains('%') { format!("$(addprefix {directory},{filled})") } else { filled });
        list = rest.trim_ascii_start();
    }
    text::join(items)
}

/// How one target is made.
#[derive(Debug, Clone, Default)]
pub struct Rule {
    pub prerequisites: Vec<Prerequisite>,
    pub recipe: Option<Rc<Recipe>>,
    pub stem: Option<String>,
    /// All the targets that one run of the recipe makes, if there are several.
    pub group: Vec<String>,
}

/// What a special target such as `.PHONY` says of its prerequisites.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Attribute {
    Phony,
    Precious,
    Intermediate,
    Secondary,
    Silent,
    IgnoreErrors,
}

impl Attribute {
    pub fn given_by(special_target: &str) -> &'static [Self] {
        match special_target {
            ".PHONY" => &[Self::Phony],
            ".PRECIOUS" => &[Self::Precious],
            ".INTERMEDIATE" => &[Self::Intermediate],
            ".SECONDARY" => &[Self::Intermediate, Self::Secondary],
            ".SILENT" => &[Self::Silent],
            ".IGNORE" => &[Self::IgnoreErrors],
            _ => &[],
        }
    }
}

/// A file that a makefile mentions.
#[derive(Debug, Default)]
pub struct Entry {
    /// The file's rules: none if the file is only a prerequisite, and several only if they have double colons.
    pub rules: Vec<Rule>,
    pub is_double_colon: bool,
    pub attributes: Vec<Attribute>,
    pub variables: Scope,
    /// The rule that was chosen to make this file as an intermediate in a chain of pattern rules.
    pub chained_rule: Option<Rule>,
}

#[derive(Debug, Clone)]
pub struct PatternRule {
    pub targets: Vec<Pattern>,
    pub prerequisites: Vec<Prerequisite>,
    pub recipe: Option<Rc<Recipe>>,
    /// Whether the rule was written with `::`, so that its prerequisites must exist already.
    pub is_terminal: bool,
}

impl PatternRule {
    pub fn has_same_patterns(&self, other: &Self) -> bool {
        self.targets == other.targets && self.prerequisites == other.prerequisites
    }
}

#[derive(Default)]
pub struct Rules {
    pub files: HashMap<String, Entry>,
    pub patterns: Vec<Rc<PatternRule>>,
    pub pattern_variables: Vec<(Pattern, Assignment)>,
    /// The `vpath` directives: each pattern, with the directories to search for files that match it.
    pub search_paths: Vec<(Pattern, String)>,
    pub suffixes: Vec<String>,
    /// Whether all makefiles have been read.
    pub is_complete: bool,
}

impl Rules {
    pub fn entry(&mut self, name: &str) -> &mut Entry {
        self.files.entry(name.to_owned()).or_default()
    }

    pub fn first_rule(&self, name: &str) -> Option<&Rule> {
        self.files.get(name)?.rules.first()
    }

    pub fn is_target(&self, name: &str) -> bool {
        self.first_rule(name).is_some()
    }

    pub fn recipe(&self, name: &str) -> Option<Rc<Recipe>> {
        self.first_rule(name)?.recipe.clone()
    }

    pub fn has(&self, name: &str, attribute: Attribute) -> bool {
        let for_all = |special| self.first_rule(special).is_some_and(|rule| rule.prerequisites.is_empty());
        let holds_for_all = match attribute {
            Attribute::Secondary | Attribute::Intermediate => for_all(".SECONDARY"),
            Attribute::Silent => for_all(".SILENT"),
            Attribute::IgnoreErrors => for_all(".IGNORE"),
            _ => false,
        };
        holds_for_all || self.files.get(name).is_some_and(|entry| entry.attributes.contains(&attribute))
    }
}
