//! `chmod`. Of a mode, the sandbox keeps only whether a file is executable.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

use support::{Args, command, flag, operands, operands_of, option};
use uucore::clap_localization::handle_clap_result;
use uucore::display::Quotable;
use uucore::error::{FromIo, UResult, UUsageError, set_exit_code};
use uucore::fs::display_permissions_unix;
use uucore::sandbox::MetadataExt;

const UMASK: u32 = 0o022;

struct Change {
    mode: String,
    recursive: bool,
    quiet: bool,
    reports_changes: bool,
    reports_all: bool,
}

pub fn main(args: Args) -> UResult<()> {
    let (dashed_modes, args): (Vec<_>, Vec<_>) = args.partition(is_dashed_mode);
    let flags =
        [flag('R', "recursive"), flag('c', "changes"), flag('v', "verbose"), flag('f', "silent").alias("quiet")];
    let command = command("chmod", "Set or clear the executable bit: chmod [OPTION]... MODE FILE...")
        .args(flags)
        .args([flag(None, "preserve-root"), flag(None, "no-preserve-root"), option(None, "reference"), operands()]);
    let matches = handle_clap_result(command, args)?;
    let mut files = operands_of(&matches);
    let mode = if let Some(reference) = matches.get_one::<String>("reference") {
        let file =
            fs::metadata(reference).map_err_context(|| format!("failed to get attributes of {}", reference.quote()))?;
        format!("{:o}", file.mode() & 0o777)
    } else if dashed_modes.is_empty() && !files.is_empty() {
        files.remove(0).to_string_lossy().into_owned()
    } else {
        dashed_modes.join(OsStr::new(",")).to_string_lossy().into_owned()
    };
    if files.is_empty() {
        let place = if mode.is_empty() { String::new() } else { format!(" after ‘{mode}’") };
        return Err(UUsageError::new(1, format!("missing operand{place}")));
    }
    apply_mode(&mode, 0, false)?;
    let change = Change {
        mode,
        recursive: matches.get_flag("recursive"),
        quiet: matches.get_flag("silent"),
        reports_changes: matches.get_flag("changes"),
        reports_all: matches.get_flag("verbose"),
    };
    for file in files {
        change.visit(Path::new(file));
    }
    Ok(())
}

/// Whether an argument is a mode that looks like an option, such as `-x`.
fn is_dashed_mode(arg: &OsString) -> bool {
    matches!(arg.as_encoded_bytes(), [b'-', second, ..] if b"rwxXstugoa01234567".contains(second))
}

/// The permissions that a mode such as `755` or `u+x,go-w` makes of the old ones.
pub fn apply_mode(mode: &str, old: u32, is_dir: bool) -> UResult<u32> {
    match uucore::mode::parse_chmod(old, mode, is_dir, UMASK) {
        Ok(new) if !mode.split(',').any(str::is_empty) => Ok(new),
        _ => Err(UUsageError::new(1, format!("invalid mode: ‘{mode}’"))),
    }
}

impl Change {
    fn visit(&self, path: &Path) {
        match self.apply(path) {
            Ok(()) => {}
            Err(_) if self.quiet => set_exit_code(1),
            Err(error) => uucore::show!(error),
        }
    }

    fn apply(&self, path: &Path) -> UResult<()> {
        let name = path.quote();
        let file = path.metadata().map_err_context(|| format!("cannot access {name}"))?;
        let old = file.mode() & 0o7777;
        let new = apply_mode(&self.mode, old, file.is_dir())?;
        // There is one bit for all three classes. `u-x` must clear it, though `g` and `o` keep theirs.
        let kept = if old & 0o100 != 0 { new & 0o100 } else { new };
        support::set_mode(path, kept).map_err_context(|| format!("changing permissions of {name}"))?;

        let describe = |mode| format!("{mode:04o} ({})", display_permissions_unix(mode, false));
        if old != new && (self.reports_changes || self.reports_all) {
            println!("mode of {name} changed from {} to {}", describe(old), describe(new));
        } else if self.reports_all {
            println!("mode of {name} retained as {}", describe(old));
        }
        if self.recursive && file.is_dir() {
            for entry in fs::read_dir(path).map_err_context(|| format!("cannot read directory {name}"))? {
                let entry = entry?;
                if !entry.file_type()?.is_symlink() {
                    self.visit(&entry.path());
                }
            }
        }
        Ok(())
    }
}
