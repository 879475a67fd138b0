//! `git grep`.

use regex_lite::Regex;

use super::succeed_if;
use crate::args::Args;
use crate::diff::lines;
use crate::error::Result;
use crate::index::Index;
use crate::object::{Files, mode};
use crate::output;
use crate::paths::Pathspec;
use crate::pattern::{self, Syntax};
use crate::repository::Repository;

const OPTIONS: &str = "e= n|line-number i|ignore-case w|word-regexp v|invert-match E|extended-regexp F|fixed-strings \
    l|name-only|files-with-matches c|count q|quiet h I r cached no-color A|after-context= B|before-context= C|#|context=";

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let mut args = Args::parse(words, &[OPTIONS])?;
    let mut patterns: Vec<String> = args.values("e").into_iter().map(String::from).collect();
    if patterns.is_empty() {
        let list = if args.operands.is_empty() { args.paths.get_or_insert_default() } else { &mut args.operands };
        if list.is_empty() {
            fatal!("no pattern given");
        }
        patterns.push(list.remove(0));
    }
    let compile = |text: &str| pattern::compile(text, Syntax::chosen(&args), args.has("ignore-case"));
    let regexes = patterns.iter().flat_map(|text| text.split('\n')).map(compile).collect::<Result<_>>()?;
    let (revisions, mut pathspec) = repo.revisions_and_paths(&args)?;
    if pathspec.is_empty() {
        pathspec = Pathspec::or_current(repo, &[])?;
    }
    let mut sources: Vec<(String, Files)> = Vec::new();
    for revision in &revisions {
        sources.push((format!("{revision}:"), repo.store.files(repo.resolve(revision)?)?));
    }
    if sources.is_empty() {
        let index = Index::load(repo)?;
        sources.push((
            String::new(),
            if args.has("cached") { index.files } else { repo.worktree_files(&index, &pathspec)? },
        ));
    }
    let mut search = Search { args: &args, regexes, found_any: false };
    for (label, files) in sources {
        for (path, entry) in pathspec.select(&files) {
            if matches!(entry.mode, mode::FILE | mode::EXECUTABLE) {
                search.file(&format!("{label}{}", repo.display(&path)), &repo.store.content(Some(entry))?)?;
            }
        }
    }
    succeed_if(search.found_any)
}

struct Search<'a> {
    args: &'a Args,
    regexes: Vec<Regex>,
    found_any: bool,
}

impl Search<'_> {
    fn selects(&self, line: &[u8]) -> bool {
        let line = String::from_utf8_lossy(line);
        let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let counts = |found: regex_lite::Match| {
            !self.args.has("word-regexp")
                || !(line[..found.start()].ends_with(is_word) || line[found.end()..].starts_with(is_word))
        };
        self.regexes.iter().any(|regex| regex.find_iter(&line).any(counts)) != self.args.has("invert-match")
    }

    fn file(&mut self, name: &str, data: &[u8]) -> Result {
        let lines: Vec<&[u8]> =
            lines::split(data).into_iter().map(|line| line.strip_suffix(b"\n").unwrap_or(line)).collect();
        let hits: Vec<usize> = (0..lines.len()).filter(|number| self.selects(lines[*number])).collect();
        if hits.is_empty() || (self.args.has("I") && lines::is_binary(data)) {
            return Ok(());
        }
        match self.args.last_of(&["quiet", "files-with-matches", "count"]) {
            Some("quiet") => {}
            Some("count") if self.args.has("h") => outln!("{}", hits.len()),
            Some("count") => outln!("{name}:{}", hits.len()),
            Some(_) => outln!("{name}"),
            None if lines::is_binary(data) => outln!("Binary file {name} matches"),
            None => self.print_lines(name, &lines, &hits)?,
        }
        self.found_any = true;
        Ok(())
    }

    fn print_lines(&self, name: &str, lines: &[&[u8]], hits: &[usize]) -> Result {
        let around: usize = self.args.number("context")?.unwrap_or(0);
        let before = self.args.number("before-context")?.unwrap_or(around);
        let after = self.args.number("after-context")?.unwrap_or(around);
        let mut next = None;
        for hit in hits {
            let start = hit.saturating_sub(before).max(next.unwrap_or(0));
            if (before > 0 || after > 0) && next.map_or(self.found_any, |next| start > next) {
                outln!("--");
            }
            let end = lines.len().min((hit + 1).saturating_add(after));
            for (number, line) in lines.iter().enumerate().take(end).skip(start) {
                let separator = if hits.binary_search(&number).is_ok() { ':' } else { '-' };
                if !self.args.has("h") {
                    out!("{name}{separator}");
                }
                if self.args.has("line-number") {
                    out!("{}{separator}", number + 1);
                }
                output::write(line);
                outln!();
            }
            next = Some(end);
        }
        Ok(())
    }
}
