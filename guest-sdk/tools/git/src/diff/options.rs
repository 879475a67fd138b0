//! The options that `diff`, `log`, `show` and `stash show` share.

use super::lines::Whitespace;
use super::{Change, compare, find_renames, patch, stat};
use crate::args::Args;
use crate::error::Result;
use crate::object::Files;
use crate::paths;
use crate::store::Store;

pub const OPTIONS: &str = "p|u|patch s|no-patch U|unified? stat? numstat shortstat summary name-only name-status z \
    M|find-renames? no-renames diff-filter= R a|text binary full-index no-prefix src-prefix= dst-prefix= \
    w|ignore-all-space b|ignore-space-change ignore-space-at-eol no-color color? no-ext-diff no-textconv";

#[derive(Default)]
pub struct DiffOptions {
    pub patch: bool,
    pub stat: bool,
    shortstat: bool,
    summary: bool,
    numstat: bool,
    names: Option<&'static str>,
    nul_terminated: bool,
    no_renames: bool,
    reverse: bool,
    filter: String,
    pub(super) context: usize,
    stat_width: Option<usize>,
    pub(super) whitespace: Whitespace,
    pub(super) as_text: bool,
    pub(super) binary: bool,
    pub(super) full_index: bool,
    pub(super) prefixes: [String; 2],
}

impl DiffOptions {
    pub fn new(args: &Args, patch_by_default: bool) -> Result<DiffOptions> {
        if let Some(threshold) = args.value("find-renames") {
            unsupported!("the rename threshold '{threshold}'");
        }
        if args.has("color") && !matches!(args.value("color"), Some("never" | "auto")) {
            unsupported!("colored output");
        }
        let prefix =
            |name, usual| args.value(name).unwrap_or(if args.has("no-prefix") { "" } else { usual }).to_string();
        let mut options = DiffOptions {
            patch: args.has("patch") || args.has("unified") || args.has("binary"),
            stat: args.has("stat"),
            shortstat: args.has("shortstat"),
            summary: args.has("summary"),
            numstat: args.has("numstat"),
            names: args.last_of(&["name-only", "name-status"]),
            nul_terminated: args.has("z"),
            no_renames: args.has("no-renames"),
            reverse: args.has("R"),
            filter: args.values("diff-filter").concat(),
            context: args.number("unified")?.unwrap_or(3),
            stat_width: args.number("stat")?,
            whitespace: match args.last_of(&["ignore-all-space", "ignore-space-change", "ignore-space-at-eol"]) {
                Some("ignore-all-space") => Whitespace::IgnoreAll,
                Some("ignore-space-change") => Whitespace::IgnoreAmount,
                Some(_) => Whitespace::IgnoreAtEnd,
                None => Whitespace::Exact,
            },
            as_text: args.has("text"),
            binary: args.has("binary"),
            full_index: args.has("full-index"),
            prefixes: [prefix("src-prefix", "a/"), prefix("dst-prefix", "b/")],
        };
        if options.nul_terminated && options.numstat {
            unsupported!("-z with --numstat");
        }
        if options.reverse {
            options.prefixes.reverse();
        }
        options.patch = options.names.is_none() && (options.patch || (patch_by_default && !options.prints()));
        let formats = ["no-patch", "patch", "stat", "numstat", "shortstat", "summary", "name-only", "name-status"];
        if args.last_of(&formats) == Some("no-patch") {
            return Ok(DiffOptions {
                filter: options.filter,
                whitespace: options.whitespace,
                ..DiffOptions::default()
            });
        }
        options.patch &= !args.has("no-patch") || args.has("patch");
        Ok(options)
    }

    pub fn from_flags(flags: &[&str]) -> Result<DiffOptions> {
        let words: Vec<String> = flags.iter().map(|flag| flag.to_string()).collect();
        DiffOptions::new(&Args::parse(&words, &[OPTIONS])?, false)
    }

    pub fn prints_only_table(&self) -> bool {
        !self.patch && self.names.is_none()
    }

    pub fn prints(&self) -> bool {
        self.patch || self.prints_table() || self.names.is_some()
    }

    fn prints_table(&self) -> bool {
        self.stat || self.numstat || self.shortstat || self.summary
    }

    pub fn changes(&self, store: &Store, old: &Files, new: &Files) -> Result<Vec<Change>> {
        self.refine(store, compare(old, new))
    }

    /// Reverses, pairs and filters changes as the options ask.
    pub fn refine(&self, store: &Store, mut changes: Vec<Change>) -> Result<Vec<Change>> {
        if self.reverse {
            for change in &mut changes {
                std::mem::swap(&mut change.old, &mut change.new);
                std::mem::swap(&mut change.old_path, &mut change.path);
            }
        }
        if !self.no_renames {
            changes = find_renames(store, changes)?;
        }
        // An upper-case letter selects a kind of change, and a lower-case letter leaves it out.
        let selects = self.filter.contains(char::is_uppercase);
        changes.retain(|change| !selects || self.filter.contains(change.letter()));
        changes.retain(|change| !self.filter.contains(change.letter().to_ascii_lowercase()));
        if self.whitespace == Whitespace::Exact || self.names.is_some() {
            return Ok(changes);
        }
        let mut visible = Vec::new();
        for change in changes {
            let keeps_mode = change.old.map(|entry| entry.mode) == change.new.map(|entry| entry.mode);
            if change.letter() != 'M' || !keeps_mode || !stat::count(store, &change, self)?.is_zero() {
                visible.push(change);
            }
        }
        Ok(visible)
    }

    pub fn print(&self, store: &Store, changes: &[Change]) -> Result {
        if self.names.is_some() {
            changes.iter().for_each(|change| self.print_name(change));
            return Ok(());
        }
        self.print_table(store, changes)?;
        if self.patch {
            if self.prints_table() && !changes.is_empty() {
                outln!();
            }
            changes.iter().try_for_each(|change| patch::print(store, change, self))?;
        }
        Ok(())
    }

    pub fn print_table(&self, store: &Store, changes: &[Change]) -> Result {
        if !self.prints_table() || changes.is_empty() {
            return Ok(());
        }
        let rows = changes.iter().map(|change| stat::count(store, change, self)).collect::<Result<Vec<_>>>()?;
        if self.numstat {
            stat::print_numbers(&rows);
        }
        if self.stat {
            stat::print_graph(&rows, self.stat_width.unwrap_or(80));
        }
        if self.stat || self.shortstat {
            stat::print_totals(&rows);
        }
        if self.summary {
            changes.iter().for_each(stat::print_summary);
        }
        Ok(())
    }

    fn print_name(&self, change: &Change) {
        if self.names == Some("name-status") {
            let separator = if self.nul_terminated { '\0' } else { '\t' };
            let old_path = if self.nul_terminated { change.old_path.clone() } else { paths::quote(&change.old_path) };
            match change.similarity {
                Some(similarity) => out!("R{similarity:03}{separator}{old_path}{separator}"),
                None => out!("{}{separator}", change.letter()),
            }
        }
        paths::print(&change.path, self.nul_terminated);
    }
}
