//! The variables and rules that every makefile starts with, and the meaning of suffix rules.

use std::rc::Rc;

use crate::error::Location;
use crate::pattern::Pattern;
use crate::rules::{Kind, PatternRule, Prerequisite, Recipe, Rules};

/// The release of GNU make whose behaviour this program follows.
pub const VERSION: &str = "4.3";

pub const FEATURES: &str = "target-specific order-only second-expansion else-if shortest-stem undefine oneshell \
                            nocomment grouped-target";

pub const SUFFIXES: &str = ".out .a .ln .o .c .cc .C .cpp .p .f .F .m .r .y .l .ym .yl .s .S .mod .sym .def .h .info \
                            .dvi .tex .texinfo .texi .txinfo .w .ch .web .sh .elc .el";

pub const VARIABLES: &[(&str, &str)] = &[
    ("AR", "ar"),
    ("ARFLAGS", "rv"),
    ("AS", "as"),
    ("CC", "cc"),
    ("CPP", "$(CC) -E"),
    ("CXX", "g++"),
    ("FC", "f77"),
    ("LD", "ld"),
    ("LEX", "lex"),
    ("RM", "rm -f"),
    ("YACC", "yacc"),
    ("OUTPUT_OPTION", "-o $@"),
    ("COMPILE.c", "$(CC) $(CFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c"),
    ("COMPILE.cc", "$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c"),
    ("COMPILE.C", "$(COMPILE.cc)"),
    ("COMPILE.cpp", "$(COMPILE.cc)"),
    ("COMPILE.s", "$(AS) $(ASFLAGS) $(TARGET_MACH)"),
    ("COMPILE.S", "$(CC) $(ASFLAGS) $(CPPFLAGS) $(TARGET_MACH) -c"),
    ("LINK.o", "$(CC) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LINK.c", "$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LINK.cc", "$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LINK.C", "$(LINK.cc)"),
    ("LINK.cpp", "$(LINK.cc)"),
];

fn builtin_recipe(suffix_rule: &str) -> Option<Rc<Recipe>> {
    let line = match suffix_rule {
        ".o" | ".c" | ".cc" | ".C" | ".cpp" => format!("$(LINK{suffix_rule}) $^ $(LOADLIBES) $(LDLIBS) -o $@"),
        ".c.o" | ".cc.o" | ".C.o" | ".cpp.o" => {
            format!("$(COMPILE{}) $(OUTPUT_OPTION) $<", suffix_rule.strip_suffix(".o")?)
        }
        ".s.o" | ".S.o" => format!("$(COMPILE{}) -o $@ $<", suffix_rule.strip_suffix(".o")?),
        ".sh" => "cat $< >$@ \nchmod a+x $@".to_owned(),
        _ => return None,
    };
    Some(Rc::new(Recipe { lines: vec![line], location: Some(Location { file: "<builtin>".into(), line: 0 }) }))
}

impl Rules {
    /// Turns each suffix rule, such as `.c.o`, into a pattern rule, such as `%.o: %.c`.
    pub fn convert_suffix_rules(&mut self, with_builtin: bool) {
        let suffixes = self.suffixes.clone();
        for source in &suffixes {
            // Add a rule without a recipe, so that match-anything rules such as `%: %.c` skip files of a known type.
            self.add_unless_stated(source, Vec::new(), None);
            for target in [""].into_iter().chain(suffixes.iter().map(String::as_str)) {
                let name = [source, target].concat();
                let recipe = match self.recipe(&name) {
                    None if with_builtin => builtin_recipe(&name),
                    stated => stated,
                };
                if recipe.is_some() {
                    let prerequisite = Prerequisite { name: format!("%{source}"), kind: Kind::Normal };
                    self.add_unless_stated(target, vec![prerequisite], recipe);
                }
            }
        }
    }

    fn add_unless_stated(&mut self, suffix: &str, prerequisites: Vec<Prerequisite>, recipe: Option<Rc<Recipe>>) {
        let rule = PatternRule { targets: vec![Pattern::ending_in(suffix)], prerequisites, recipe, is_terminal: false };
        if !self.patterns.iter().any(|stated| stated.has_same_patterns(&rule)) {
            self.patterns.push(Rc::new(rule));
        }
    }
}
