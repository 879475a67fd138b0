//! Chooses the file that a patch is for.

use std::path::{Component, Path, PathBuf};

use super::Error;
use super::hunk::{Format, Patch};
use super::options::Options;
use super::reverse::{self, Answer};

pub fn choose(patch: &Patch, options: &Options) -> Option<PathBuf> {
    if options.target.is_some() {
        return options.target.clone();
    }
    let mut names: Vec<&Path> = [&patch.old.name, &patch.new.name].into_iter().flatten().map(Path::new).collect();
    if names.is_empty() {
        names.extend(patch.index.iter().map(Path::new));
    }
    names.dedup();
    names.retain(|name| {
        let is_inside = is_inside(name);
        if !is_inside {
            options.say(&format!("Ignoring potentially dangerous file name {}", quote(name)));
        }
        is_inside
    });
    names.sort_by_key(|name| (name.components().count(), name.as_os_str().len()));
    match names.iter().find(|name| name.symlink_metadata().is_ok()) {
        Some(name) => Some(name.into()),
        None if patch.old.empty || patch.new.empty => names.first().map(PathBuf::from),
        None => None,
    }
}

/// Returns the new name in a rename of `path`. No file of that name may exist, so that no file is lost.
pub fn rename_destination(patch: &Patch, path: &Path, options: &Options) -> Result<PathBuf, Error> {
    if options.target.is_some() || options.output.is_some() {
        return Err(Error::unsupported("a rename with a file operand or -o"));
    }
    let Some(name) = patch.new.name.as_deref().map(Path::new).filter(|name| is_inside(name)) else {
        return Err(Error::Unsupported(format!("renaming {} out of the directory", quote(path))));
    };
    if name.symlink_metadata().is_ok() {
        return Err(Error::Unsupported(format!("renaming to the existing file {}", quote(name))));
    }
    Ok(name.to_owned())
}

fn is_inside(name: &Path) -> bool {
    name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

pub fn report_missing(patch: &Patch, options: &Options) {
    options.inform(&format!("can't find file to patch at input line {}", patch.line_number));
    options.inform(match options.strip {
        Some(_) => "Perhaps you used the wrong -p or --strip option?",
        None => "Perhaps you should have used the -p or --strip option?",
    });
    if !patch.preamble.is_empty() {
        let rule = "-".repeat(26);
        options.say(&format!("The text leading up to this was:\n{rule}\n{}{rule}", patch.preamble));
    }
    if options.force || options.batch {
        options.say("No file to patch.  Skipping patch.");
    } else {
        options.say("File to patch: \nSkip this patch? [y] ");
        options.inform("Skipping patch.");
    }
}

/// Decides what to do if the patch would create an existing file, or delete or empty a missing or empty file.
pub fn check_existence(patch: &Patch, path: &Path, text: Option<&[u8]>, options: &Options) -> Option<Answer> {
    let (action, state) = match text {
        None if patch.new.empty && !patch.old.absent => ("delete", "does not exist"),
        Some([]) if patch.new.empty && !patch.old.empty && patch.format != Format::Normal => {
            ("empty out", "is already empty")
        }
        Some([_, ..]) if patch.old.absent => ("create", "already exists"),
        _ => return None,
    };
    let when = if options.reverse { ", when reversed," } else { "" };
    let finding = format!("The next patch{when} would {action} the file {},\nwhich {state}!", quote(path));
    Some(reverse::ask(&finding, options))
}

/// The name as it would be typed in a shell.
pub fn quote(path: &Path) -> String {
    let name = path.to_string_lossy();
    if name.contains(|letter| " \t\n!\"$&'()*;<=>?[\\^`|".contains(letter)) {
        format!("'{}'", name.replace('\'', "'\\''"))
    } else {
        name.into_owned()
    }
}
