//! `install`. uutils' is built on Unix's users and on its calls for walking directories.

use std::fs::{self, File, FileTimes};
use std::io;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches};
use support::{Args, command, flag, operands, operands_of, option};
use uucore::backup_control::{self, arguments};
use uucore::clap_localization::handle_clap_result;
use uucore::display::Quotable;
use uucore::error::{FromIo, UResult, USimpleError, UUsageError};
use uucore::fs::{are_files_identical, paths_refer_to_same_file};
use uucore::{show, show_if_err};

pub fn main(args: Args) -> UResult<()> {
    let short_flag = |name, letter| Arg::new(name).short(letter).action(ArgAction::SetTrue);
    let command = command("install", "Copy files and set their executable bit: install [OPTION]... SOURCE... DEST")
        .args([flag('d', "directory"), flag('v', "verbose"), flag('C', "compare"), flag('p', "preserve-timestamps")])
        .args([flag('T', "no-target-directory"), short_flag("parents", 'D'), short_flag("ignored", 'c')])
        .args([option('t', "target-directory"), option('m', "mode").default_value("755")])
        .args([option('o', "owner"), option('g', "group")].map(|owner| owner.value_parser(["root", "0"])))
        .args([arguments::backup(), arguments::backup_no_args(), arguments::suffix(), operands()]);
    let matches = handle_clap_result(command, args)?;
    let mode = crate::chmod::apply_mode(matches.get_one::<String>("mode").expect("it has a default"), 0, false)?;
    let paths = Vec::from_iter(operands_of(&matches).into_iter().map(Path::new));
    if paths.is_empty() {
        return Err(UUsageError::new(1, "missing file operand"));
    }
    if matches.get_flag("directory") {
        for path in paths {
            if path.as_os_str().is_empty() {
                show!(USimpleError::new(1, "cannot create directory '': No such file or directory"));
            }
            show_if_err!(create_directories(path, &matches));
        }
        return Ok(());
    }
    for (source, destination) in destinations(&paths, &matches)? {
        show_if_err!(install(source, &destination, mode, &matches));
    }
    Ok(())
}

/// Pairs each source with its destination, and makes the directories that `-D` asks for.
fn destinations<'a>(paths: &[&'a Path], matches: &ArgMatches) -> UResult<Vec<(&'a Path, PathBuf)>> {
    let creates_parents = matches.get_flag("parents");
    let forbids_directory = matches.get_flag("no-target-directory");
    let (sources, directory) = match (matches.get_one::<String>("target-directory").map(Path::new), paths) {
        (Some(directory), _) => {
            if creates_parents {
                create_directories(directory, matches)?;
            }
            (paths, directory)
        }
        (None, [source, destination]) if forbids_directory || !destination.is_dir() => {
            if creates_parents && let Some(parent) = destination.parent() {
                create_directories(parent, matches)?;
            }
            return Ok(vec![(source, destination.into())]);
        }
        (None, [_, _, extra, ..]) if forbids_directory => {
            return Err(UUsageError::new(1, format!("extra operand {}", extra.quote())));
        }
        (None, [sources @ .., directory]) if !sources.is_empty() => (sources, *directory),
        (None, _) => {
            return Err(UUsageError::new(1, format!("missing destination file operand after {}", paths[0].quote())));
        }
    };
    fs::read_dir(directory).map_err_context(|| format!("target {}", directory.quote()))?;
    Ok(sources.iter().map(|&source| (source, directory.join(source.file_name().unwrap_or_default()))).collect())
}

fn create_directories(path: &Path, matches: &ArgMatches) -> UResult<()> {
    let mut directory = PathBuf::new();
    for component in path.components() {
        directory.push(component);
        if !directory.is_dir() {
            fs::create_dir(&directory).map_err_context(|| format!("cannot create directory {}", directory.quote()))?;
            if matches.get_flag("verbose") {
                println!("install: creating directory {}", directory.quote());
            }
        }
    }
    Ok(())
}

fn install(source: &Path, destination: &Path, mode: u32, matches: &ArgMatches) -> UResult<()> {
    let (from, to) = (source.quote(), destination.quote());
    let original = source.metadata().map_err_context(|| format!("cannot stat {from}"))?;
    if original.is_dir() {
        return Err(USimpleError::new(1, format!("omitting directory {from}")));
    }
    if !destination.is_symlink() && paths_refer_to_same_file(source, destination, true) {
        return Err(USimpleError::new(1, format!("{from} and {to} are the same file")));
    }
    if matches.get_flag("compare") && are_files_identical(source, destination).unwrap_or(false) {
        return Ok(support::set_mode(destination, mode)?);
    }
    let mut input = File::open(source).map_err_context(|| format!("cannot open {from} for reading"))?;
    let backup = make_room(destination, matches)?;
    let mut output = File::create(destination).map_err_context(|| format!("cannot create regular file {to}"))?;
    io::copy(&mut input, &mut output).map_err_context(|| format!("error writing {to}"))?;
    support::set_mode(destination, mode)?;
    if matches.get_flag("preserve-timestamps") {
        output.set_times(FileTimes::new().set_accessed(original.accessed()?).set_modified(original.modified()?))?;
    }
    if matches.get_flag("verbose") {
        let note = backup.map(|backup| format!(" (backup: {})", backup.quote())).unwrap_or_default();
        println!("{from} -> {to}{note}");
    }
    Ok(())
}

/// Removes the old file, or renames it and returns the name of that backup.
fn make_room(destination: &Path, matches: &ArgMatches) -> UResult<Option<PathBuf>> {
    let name = destination.quote();
    let Ok(old) = destination.symlink_metadata() else {
        return Ok(None);
    };
    if old.is_dir() {
        return Err(USimpleError::new(1, format!("cannot overwrite directory {name} with non-directory")));
    }
    let kind = backup_control::determine_backup_mode(std::env::var("VERSION_CONTROL").ok(), matches)?;
    let backup = backup_control::get_backup_path(kind, destination, backup_control::determine_backup_suffix(matches));
    match &backup {
        Some(backup) => fs::rename(destination, backup).map_err_context(|| format!("cannot backup {name}"))?,
        None => fs::remove_file(destination).map_err_context(|| format!("cannot remove {name}"))?,
    }
    if backup.is_none() && matches.get_flag("verbose") {
        println!("removed {name}");
    }
    Ok(backup)
}
