//! The formats in which a commit is printed.

use std::collections::HashMap;

use crate::args::Args;
use crate::error::Result;
use crate::object::{Commit, ObjectId, Signature};
use crate::refs::{self, HEADS, TAGS};
use crate::repository::Repository;

pub const OPTIONS: &str = "oneline pretty|format? abbrev-commit no-abbrev-commit abbrev= date= decorate? no-decorate";

#[derive(PartialEq)]
pub enum Style {
    Oneline,
    Short,
    Medium,
    Full,
    Fuller,
    /// A user's template. With `format:`, newlines stand between commits; otherwise a newline ends each commit.
    Custom {
        template: String,
        is_terminated: bool,
    },
}

pub struct Pretty {
    pub style: Style,
    abbreviates: bool,
    digits: usize,
    decorates: bool,
    date_style: String,
    decorations: HashMap<ObjectId, Vec<String>>,
}

impl Pretty {
    pub fn new(repo: &Repository, args: &Args) -> Result<Pretty> {
        let name = match args.last_of(&["oneline", "format"]) {
            Some("oneline") => "oneline",
            _ => args.value("format").unwrap_or("medium"),
        };
        let custom = |template: &str, is_terminated| Style::Custom { template: template.into(), is_terminated };
        let style = match (name, name.split_once(':')) {
            ("oneline", _) => Style::Oneline,
            ("short", _) => Style::Short,
            ("medium", _) => Style::Medium,
            ("full", _) => Style::Full,
            ("fuller", _) => Style::Fuller,
            (_, Some(("format", template))) => custom(template, false),
            (_, Some(("tformat", template))) => custom(template, true),
            _ if name.is_empty() || name.contains('%') => custom(name, true),
            _ => unsupported!("the format '{name}'"),
        };
        let decorates = match args.value("decorate") {
            None | Some("short") => args.last_of(&["decorate", "no-decorate"]) == Some("decorate"),
            Some("no" | "auto") => false,
            Some(other) => unsupported!("--decorate={other}"),
        };
        Ok(Pretty {
            style,
            abbreviates: (args.has("oneline") || args.has("abbrev-commit")) && !args.has("no-abbrev-commit"),
            digits: args.number("abbrev")?.unwrap_or(7),
            decorates,
            date_style: args.value("date").unwrap_or("default").into(),
            decorations: decorations(repo)?,
        })
    }

    /// Whether an extra newline stands between commits, besides any newline that ends a commit's text.
    pub fn separates(&self) -> bool {
        !matches!(self.style, Style::Oneline | Style::Custom { is_terminated: true, .. })
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.style, Style::Custom { template, .. } if template.is_empty())
    }

    /// The commit's id as the built-in formats show it, with its references if they were asked for.
    pub fn title(&self, id: ObjectId) -> String {
        let decoration = if self.decorates { self.decoration(id) } else { String::new() };
        id.abbreviated(if self.abbreviates { self.digits } else { 40 }) + &decoration
    }

    pub fn render(&self, id: ObjectId, commit: &Commit) -> Result<String> {
        let (author, committer) = (commit.author.person(), commit.committer.person());
        let (authored, committed) =
            (commit.author.date.format(&self.date_style)?, commit.committer.date.format(&self.date_style)?);
        let people = match &self.style {
            Style::Custom { template, is_terminated } => {
                let end = if *is_terminated && !template.is_empty() { "\n" } else { "" };
                return Ok(self.expand(template, id, commit)? + end);
            }
            Style::Oneline => return Ok(format!("{} {}\n", self.title(id), commit.subject())),
            Style::Short => format!("Author: {author}"),
            Style::Medium => format!("Author: {author}\nDate:   {authored}"),
            Style::Full => format!("Author: {author}\nCommit: {committer}"),
            Style::Fuller => {
                format!(
                    "Author:     {author}\nAuthorDate: {authored}\nCommit:     {committer}\nCommitDate: {committed}"
                )
            }
        };
        let mut text = format!("commit {}\n", self.title(id));
        if commit.parents.len() > 1 {
            text += &format!("Merge: {}\n", join_ids(&commit.parents, self.digits));
        }
        text += &people;
        text += if commit.message.is_empty() { "\n" } else { "\n\n" };
        for line in commit.message.lines().take_while(|line| self.style != Style::Short || !line.is_empty()) {
            text += &format!("    {}\n", expand_tabs(line));
        }
        Ok(text)
    }

    fn decoration(&self, id: ObjectId) -> String {
        self.decorations.get(&id).map_or(String::new(), |names| format!(" ({})", names.join(", ")))
    }

    fn expand(&self, template: &str, id: ObjectId, commit: &Commit) -> Result<String> {
        let mut text = String::new();
        let mut rest = template;
        while let Some((literal, after)) = rest.split_once('%') {
            let Some((value, length)) = self.placeholder(after, id, commit)? else {
                unsupported!("the placeholder at '%{after}'");
            };
            text += literal;
            text += &value;
            rest = &after[length..];
        }
        Ok(text + rest)
    }

    /// The value of the placeholder that `text` starts with, and the placeholder's length.
    fn placeholder(&self, text: &str, id: ObjectId, commit: &Commit) -> Result<Option<(String, usize)>> {
        let value = match text.as_bytes() {
            [b'%', ..] => "%".into(),
            [b'n', ..] => "\n".into(),
            [b'H', ..] => id.to_string(),
            [b'h', ..] => id.abbreviated(self.digits),
            [b'T', ..] => commit.tree.to_string(),
            [b't', ..] => commit.tree.abbreviated(self.digits),
            [b'P', ..] => join_ids(&commit.parents, 40),
            [b'p', ..] => join_ids(&commit.parents, self.digits),
            [b's', ..] => commit.subject(),
            [b'b', ..] => commit.body().into(),
            [b'B', ..] => commit.message.clone(),
            [b'd', ..] => self.decoration(id),
            [b'D', ..] => self.decorations.get(&id).map_or(String::new(), |names| names.join(", ")),
            [b'a', field, ..] => return Ok(self.field(&commit.author, *field)?.map(|value| (value, 2))),
            [b'c', field, ..] => return Ok(self.field(&commit.committer, *field)?.map(|value| (value, 2))),
            [b'x', ..] => {
                let byte = text.get(1..3).and_then(|hex| u8::from_str_radix(hex, 16).ok()).filter(u8::is_ascii);
                return Ok(byte.map(|byte| (char::from(byte).into(), 3)));
            }
            // Colour placeholders expand to nothing, since git shows colours only on a terminal.
            [b'C', b'(', ..] => return Ok(text.find(')').map(|end| (String::new(), end + 1))),
            _ => {
                let color = ["Cred", "Cgreen", "Cblue", "Creset"].into_iter().find(|name| text.starts_with(name));
                return Ok(color.map(|name| (String::new(), name.len())));
            }
        };
        Ok(Some((value, 1)))
    }

    fn field(&self, signature: &Signature, letter: u8) -> Result<Option<String>> {
        let date_style = match letter {
            b'n' | b'N' => return Ok(Some(signature.name.clone())),
            b'e' | b'E' => return Ok(Some(signature.email.clone())),
            b'd' => &self.date_style,
            b'D' => "rfc",
            b'i' => "iso",
            b'I' => "iso-strict",
            b'r' => "relative",
            b's' => "short",
            b't' => "unix",
            _ => return Ok(None),
        };
        signature.date.format(date_style).map(Some)
    }
}

fn join_ids(ids: &[ObjectId], digits: usize) -> String {
    ids.iter().map(|id| id.abbreviated(digits)).collect::<Vec<_>>().join(" ")
}

fn expand_tabs(line: &str) -> String {
    let mut text = String::new();
    for (position, part) in line.split('\t').enumerate() {
        if position > 0 {
            text += &" ".repeat(8 - text.chars().count() % 8);
        }
        text += part;
    }
    text
}

/// The names that point at each commit, in the order in which git lists them.
fn decorations(repo: &Repository) -> Result<HashMap<ObjectId, Vec<String>>> {
    let mut names: HashMap<_, Vec<String>> = HashMap::new();
    let branch = repo.current_branch()?;
    if let Some(head) = repo.head()? {
        names.insert(head, vec![branch.as_ref().map_or("HEAD".into(), |branch| format!("HEAD -> {branch}"))]);
    }
    for (full, id) in repo.list_refs("refs/")?.into_iter().rev() {
        let name = match (full.strip_prefix(HEADS), full.strip_prefix(TAGS)) {
            (Some(name), _) if Some(name) != branch.as_deref() => name.into(),
            (_, Some(name)) => format!("tag: {name}"),
            _ if full == refs::STASH => full,
            _ => continue,
        };
        names.entry(repo.store.peel_tags(id)?).or_default().push(name);
    }
    Ok(names)
}
