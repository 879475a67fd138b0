//! Applies each patch to its file, and writes the result, the backup and the rejects.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::apply::{Outcome, apply};
use super::hunk::Patch;
use super::options::Options;
use super::reverse::Answer;
use super::target::{self, quote};
use super::{Error, reject};

struct Run<'a> {
    options: &'a Options,
    /// Files that were patched. A later patch must not replace their backups.
    patched: BTreeSet<PathBuf>,
    /// The reject and output files that this run has started to write. A later patch appends to them.
    begun: BTreeSet<PathBuf>,
}

/// Applies the patches in order, and returns whether every hunk was applied.
pub fn apply_all(patches: Vec<Patch>, options: &Options) -> Result<bool, Error> {
    let mut run = Run { options, patched: BTreeSet::new(), begun: BTreeSet::new() };
    if let Some(output) = &options.output
        && !options.dry_run
    {
        if let (Some(path), []) = (&options.target, &patches[..]) {
            // An empty patch still has a result: the file as it is.
            options.inform(&format!("patching file {} (read from {})", quote(output), quote(path)));
            run.append(output, &fs::read(path).map_err(Error::file("open file", path))?)?;
        } else if !output.exists() {
            run.append(output, b"")?;
        }
    }
    let mut succeeded = true;
    for patch in patches {
        succeeded &= run.apply_one(patch)?;
    }
    Ok(succeeded)
}

impl Run<'_> {
    fn apply_one(&mut self, mut patch: Patch) -> Result<bool, Error> {
        let options = self.options;
        if patch.strips_cr {
            options.inform("(Stripping trailing CRs from patch; use --binary to disable.)");
        }
        let Some(path) = target::choose(&patch, options) else {
            target::report_missing(&patch, options);
            return Ok(self.skip(&patch));
        };
        if options.reverse {
            patch.reverse();
        }
        let original = match path.symlink_metadata() {
            Ok(metadata) if metadata.is_file() => Some(fs::read(&path).map_err(Error::file("open file", &path))?),
            Ok(_) => {
                options.say(&format!("File {} is not a regular file -- refusing to patch", quote(&path)));
                return Ok(self.skip(&patch));
            }
            Err(_) => None,
        };
        let answer = target::check_existence(&patch, &path, original.as_deref(), options);
        match answer {
            Some(Answer::Skip) => return Ok(self.skip(&patch)),
            Some(Answer::Reverse) => patch.reverse(),
            Some(Answer::ApplyAnyway) | None => {}
        }
        let destination = &if patch.is_rename {
            target::rename_destination(&patch, &path, options)?
        } else {
            options.output.as_ref().unwrap_or(&path).clone()
        };
        let relation = if patch.is_rename { "renamed" } else { "read" };
        let verb = if options.dry_run { "checking" } else { "patching" };
        let source = if *destination == path { String::new() } else { format!(" ({relation} from {})", quote(&path)) };
        options.inform(&format!("{verb} file {}{source}", quote(destination)));

        let may_reverse = !patch.is_rename && !options.force && answer.is_none();
        let outcome = apply(&mut patch, original.as_deref().unwrap_or_default(), may_reverse, options);
        let mut succeeded = outcome.rejected.is_empty();
        if !outcome.skipped {
            if patch.is_rename && !options.dry_run {
                create_parent(destination)?;
                fs::rename(&path, destination).map_err(Error::file("rename file", &path))?;
                remove_empty_parents(&path);
            }
            succeeded &= self.store(&patch, destination, original.as_deref(), &outcome)?;
        }
        if !outcome.rejected.is_empty() {
            self.save_rejects(&patch, destination, &outcome)?;
        }
        Ok(succeeded)
    }

    /// Reports a patch that is skipped. Always returns `false`, meaning that the patch did not succeed.
    fn skip(&self, patch: &Patch) -> bool {
        if !patch.hunks.is_empty() {
            self.options.say(&format!("{} ignored", share(patch.hunks.len(), patch)));
        }
        false
    }

    /// Writes or removes the file. Returns `false` if a file that should be gone has text left.
    fn store(&mut self, patch: &Patch, path: &Path, original: Option<&[u8]>, outcome: &Outcome) -> Result<bool, Error> {
        let options = self.options;
        if let Some(output) = &options.output {
            if !options.dry_run {
                self.append(output, &outcome.text)?;
            }
            return Ok(true);
        }
        let is_left_over = patch.new.absent && !outcome.text.is_empty();
        if is_left_over {
            options.inform(&format!("Not deleting file {} as content differs from patch", quote(path)));
        }
        if options.dry_run {
            return Ok(!is_left_over);
        }
        create_parent(path)?;
        let needs_backup = options.backup || options.backup_if_mismatch && outcome.mismatch;
        if self.patched.insert(path.to_owned()) && needs_backup {
            let backup = path.with_added_extension("orig");
            fs::write(&backup, original.unwrap_or_default()).map_err(Error::file("create file", &backup))?;
        }
        if outcome.text.is_empty() && (patch.new.absent || options.remove_empty) {
            if original.is_some() {
                fs::remove_file(path).map_err(Error::file("remove file", path))?;
            }
            remove_empty_parents(path);
        } else if original.is_some() || outcome.rejected.is_empty() || !outcome.text.is_empty() {
            fs::write(path, &outcome.text).map_err(Error::file("create file", path))?;
            if let Some(executable) = patch.executable[1] {
                std::path::absolute(path)
                    .and_then(|path| guest_sdk::process::set_executable(&path, executable))
                    .map_err(Error::file("set the mode of", path))?;
            }
        }
        Ok(!is_left_over)
    }

    fn save_rejects(&mut self, patch: &Patch, destination: &Path, outcome: &Outcome) -> Result<(), Error> {
        let fate = if outcome.skipped { "ignored" } else { "FAILED" };
        let mut message = format!("{} {fate}", share(outcome.rejected.len(), patch));
        let path = self.options.rejects.clone().unwrap_or_else(|| destination.with_added_extension("rej"));
        if !self.options.dry_run && path != Path::new("-") {
            self.append(&path, &reject::render(patch, &outcome.rejected))?;
            message += &format!(" -- saving rejects to file {}", quote(&path));
        }
        self.options.say(&message);
        Ok(())
    }

    fn append(&mut self, path: &Path, text: &[u8]) -> Result<(), Error> {
        let written = if path == "-" {
            std::io::stdout().write_all(text).and_then(|()| std::io::stdout().flush())
        } else if self.begun.insert(path.to_owned()) {
            fs::write(path, text)
        } else {
            OpenOptions::new().append(true).open(path).and_then(|mut file| file.write_all(text))
        };
        written.map_err(Error::file("create file", path))
    }
}

fn create_parent(path: &Path) -> Result<(), Error> {
    let parent = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(parent).map_err(Error::file("create directory", parent))
}

fn remove_empty_parents(path: &Path) {
    for directory in path.ancestors().skip(1) {
        if directory.file_name().is_none() || fs::remove_dir(directory).is_err() {
            break;
        }
    }
}

/// Formats a count of a patch's hunks, such as `1 out of 2 hunks`.
fn share(count: usize, patch: &Patch) -> String {
    let total = patch.hunks.len();
    format!("{count} out of {total} hunk{}", if total == 1 { "" } else { "s" })
}
