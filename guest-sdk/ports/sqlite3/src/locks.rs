//! Locks on databases, which WASI does not have.
//!
//! SQLite's own substitute, a folder beside the database, admits one reader at a time, and stays for ever when a
//! process is killed, as in `sqlite3 db 'select …' | head`. Here a lock is an empty file in a temporary folder,
//! named `INODE-PROCESS-DESCRIPTOR-LEVEL`, and it ends with its process.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io;

use guest_sdk::process::{Signal, ids, kill};

const FOLDER: &str = "/tmp/.sqlite-locks";
const FIRST_PROCESS: i32 = 2;

const NONE: c_int = 0;
const SHARED: c_int = 1;
const RESERVED: c_int = 2;
const EXCLUSIVE: c_int = 4;

/// Changes a descriptor's lock from one of SQLite's levels to another. Returns whether that was possible.
#[unsafe(no_mangle)]
extern "C" fn forkflush_set_lock(inode: u64, descriptor: c_int, held: c_int, wanted: c_int) -> bool {
    let process = ids().map_or(FIRST_PROCESS, |ids| ids.process);
    // Nothing runs beside the first process.
    if process == FIRST_PROCESS {
        return true;
    }
    let path = |level| format!("{FOLDER}/{inode}-{process}-{descriptor}-{level}");
    // Announcing comes before looking, so that of two rivals at least one sees the other.
    if wanted != NONE {
        announce(&path(wanted));
    }
    let is_granted = wanted < held || are_compatible(wanted, forkflush_rival_lock(inode));
    let _ = fs::remove_file(path(if is_granted { held } else { wanted }));
    // This fails while any lock is left.
    let _ = fs::remove_dir(FOLDER);
    is_granted
}

/// The highest level at which another process has locked the file.
#[unsafe(no_mangle)]
extern "C" fn forkflush_rival_lock(inode: u64) -> c_int {
    let (Ok(own), Ok(entries)) = (ids(), fs::read_dir(FOLDER)) else { return NONE };
    let mut highest = NONE;
    for entry in entries.flatten() {
        let name = entry.file_name();
        let numbers: Vec<u64> = name.to_string_lossy().split('-').filter_map(|part| part.parse().ok()).collect();
        let [locked, holder, _, level] = numbers[..] else { continue };
        let holder = holder as i32;
        // Each execution uses the same ids again, so a lock under the parent's id is left from an earlier one.
        if holder == own.parent || kill(holder, Signal(0)).is_err() {
            let _ = fs::remove_file(entry.path());
        } else if locked == inode && holder != own.process {
            highest = highest.max(level as c_int);
        }
    }
    highest
}

fn are_compatible(wanted: c_int, rival: c_int) -> bool {
    match wanted {
        SHARED => rival < EXCLUSIVE,
        RESERVED => rival < RESERVED,
        _ => rival == NONE,
    }
}

/// Creates a lock's file. Where there is no room for one, the database is used without.
fn announce(path: &str) {
    // Another process may remove the empty folder at any moment.
    while File::create(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        if fs::create_dir(FOLDER).is_err_and(|error| error.kind() != io::ErrorKind::AlreadyExists) {
            return;
        }
    }
}
