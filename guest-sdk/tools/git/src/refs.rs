//! References and their logs.

use std::fs;
use std::path::PathBuf;

use crate::disk;
use crate::error::Result;
use crate::object::ObjectId;
use crate::repository::Repository;

pub const HEADS: &str = "refs/heads/";
pub const TAGS: &str = "refs/tags/";
pub const STASH: &str = "refs/stash";

pub struct ReflogEntry {
    pub old: ObjectId,
    pub new: ObjectId,
    signature: String,
    pub message: String,
}

pub fn branch_ref(name: &str) -> String {
    format!("{HEADS}{name}")
}

pub fn short_name(full: &str) -> &str {
    [HEADS, TAGS, "refs/"].iter().find_map(|prefix| full.strip_prefix(prefix)).unwrap_or(full)
}

pub fn is_valid_name(name: &str) -> bool {
    let is_bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    !(name.split('/').any(is_bad_part)
        || name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        || name.contains("..")
        || name.contains("@{")
        || name.starts_with('-')
        || name.ends_with('.'))
}

impl Repository {
    fn ref_path(&self, folder: &str, name: &str) -> PathBuf {
        let home = if name.starts_with("refs/") { &self.common_dir } else { &self.git_dir };
        home.join(folder).join(name)
    }

    /// The name of the branch that `HEAD` is on, which may have no commit yet.
    pub fn current_branch(&self) -> Result<Option<String>> {
        Ok(disk::read_text(&self.git_dir.join("HEAD"))?.trim().strip_prefix("ref: refs/heads/").map(String::from))
    }

    pub fn head(&self) -> Result<Option<ObjectId>> {
        self.read_ref("HEAD")
    }

    pub fn branch(&self, name: &str) -> Result<Option<ObjectId>> {
        self.read_ref(&branch_ref(name))
    }

    pub fn read_ref(&self, name: &str) -> Result<Option<ObjectId>> {
        let path = self.ref_path("", name);
        if !is_valid_name(name) || !path.is_file() {
            return Ok(None);
        }
        let text = disk::read_text(&path)?;
        match text.trim().strip_prefix("ref: ") {
            Some(target) if name == "HEAD" && target != name => self.read_ref(target),
            _ => Ok(ObjectId::parse(text.trim())),
        }
    }

    /// The full name of the reference that a short name stands for.
    pub fn find_ref(&self, name: &str) -> Result<Option<String>> {
        let name = if name == "@" { "HEAD" } else { name };
        for prefix in ["", "refs/", TAGS, HEADS] {
            let full = format!("{prefix}{name}");
            if self.read_ref(&full)?.is_some() {
                return Ok(Some(full));
            }
        }
        Ok(None)
    }

    /// The references under a prefix that ends in a slash, sorted by their full names.
    pub fn list_refs(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        let mut refs = Vec::new();
        for (name, is_folder) in disk::list(&self.common_dir.join(prefix))? {
            let full = format!("{prefix}{name}");
            if is_folder {
                refs.extend(self.list_refs(&(full + "/"))?);
            } else if let Some(id) = self.read_ref(&full)? {
                refs.push((full, id));
            }
        }
        refs.sort();
        Ok(refs)
    }

    /// Fails if `name` and an existing reference clash because one would be a folder of the other.
    pub fn check_room_for_ref(&self, name: &str) -> Result {
        for (other, _) in self.list_refs("refs/")? {
            if other != name && (crate::paths::is_within(name, &other) || crate::paths::is_within(&other, name)) {
                fatal!("cannot lock ref '{name}': '{other}' exists; cannot create '{name}'");
            }
        }
        Ok(())
    }

    pub fn write_ref(&self, name: &str, id: ObjectId) -> Result {
        disk::replace(&self.ref_path("", name), format!("{id}\n"))
    }

    pub fn update_ref(&self, name: &str, id: ObjectId, reason: &str) -> Result {
        let old = self.read_ref(name)?;
        self.write_ref(name, id)?;
        if old == Some(id) { Ok(()) } else { self.log_ref(name, old, id, reason) }
    }

    pub fn delete_ref(&self, name: &str) -> Result {
        for folder in ["", "logs"] {
            let path = self.ref_path(folder, name);
            disk::if_present(fs::remove_file(&path))?;
            let category: PathBuf = name.split('/').take(2).collect();
            if name != STASH {
                disk::remove_empty_parents(&path, &self.common_dir.join(folder).join(category));
            }
        }
        Ok(())
    }

    /// Moves the current branch, or `HEAD` itself if it is detached.
    pub fn advance_head(&self, id: ObjectId, reason: &str) -> Result {
        let Some(branch) = self.current_branch()? else { return self.update_ref("HEAD", id, reason) };
        let old = self.head()?;
        self.update_ref(&branch_ref(&branch), id, reason)?;
        self.log_ref("HEAD", old, id, reason)
    }

    /// Notes the current commit as `ORIG_HEAD`, before a command moves away from it.
    pub fn remember_head(&self) -> Result {
        self.head()?.map_or(Ok(()), |id| self.write_ref("ORIG_HEAD", id))
    }

    pub fn attach_head(&self, branch: &str) -> Result {
        disk::replace(&self.git_dir.join("HEAD"), format!("ref: {HEADS}{branch}\n"))
    }

    /// A reference's log, newest first.
    pub fn reflog(&self, name: &str) -> Result<Vec<ReflogEntry>> {
        let parse = |line: &str| {
            let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
            let (old, new) = (ObjectId::parse(fields.get(..40)?)?, ObjectId::parse(fields.get(41..81)?)?);
            Some(ReflogEntry { old, new, signature: fields.get(82..)?.into(), message: message.into() })
        };
        Ok(disk::read_text(&self.ref_path("logs", name))?.lines().rev().filter_map(parse).collect())
    }

    pub fn write_reflog(&self, name: &str, entries: &[ReflogEntry]) -> Result {
        let line =
            |entry: &ReflogEntry| format!("{} {} {}\t{}\n", entry.old, entry.new, entry.signature, entry.message);
        disk::replace(&self.ref_path("logs", name), entries.iter().rev().map(line).collect::<String>())
    }

    pub fn log_ref(&self, name: &str, old: Option<ObjectId>, new: ObjectId, reason: &str) -> Result {
        let mut entries = self.reflog(name)?;
        let message = reason.split_whitespace().collect::<Vec<_>>().join(" ");
        let signature = self.committer()?.to_string();
        entries.insert(0, ReflogEntry { old: old.unwrap_or(ObjectId::ZERO), new, signature, message });
        self.write_reflog(name, &entries)
    }

    /// Returns the checkouts in `HEAD`'s log, newest first: the old name, the new name and the commit reached.
    pub fn checkouts(&self) -> Result<Vec<(String, String, ObjectId)>> {
        let parse = |entry: &ReflogEntry| {
            let (from, to) = entry.message.strip_prefix("checkout: moving from ")?.split_once(" to ")?;
            Some((from.into(), to.into(), entry.new))
        };
        Ok(self.reflog("HEAD")?.iter().filter_map(parse).collect())
    }

    /// Where a detached `HEAD` stands, such as `HEAD detached at v1`.
    pub fn describe_detached(&self) -> Result<String> {
        let Some((_, name, id)) = self.checkouts()?.into_iter().next() else { return Ok("no branch".into()) };
        let place = match self.find_ref(&name)? {
            Some(full) if full != "HEAD" && self.resolve_commit(&full)? == id => full.trim_start_matches(TAGS).into(),
            _ => id.short(),
        };
        Ok(format!("HEAD detached {} {place}", if self.head()? == Some(id) { "at" } else { "from" }))
    }
}
