//! Guards a store on a network filesystem. SQLite shares its write-ahead log through memory, so such a store is safe
//! only while a single machine uses it.

use std::fs;
use std::path::Path;

use crate::common::{Error, Result};

/// The file in the store's folder that names the one machine which may open the store.
const MACHINE_FILE: &str = "machine";
/// The types of network filesystem as Linux names them, without `fuse.` or a version.
#[cfg(any(test, target_os = "linux"))]
const NETWORK_FILESYSTEMS: [&str; 21] = [
    "9p",
    "afs",
    "beegfs",
    "blobfuse",
    "ceph",
    "ceph-fuse",
    "cifs",
    "gcsfuse",
    "gfs",
    "glusterfs",
    "gpfs",
    "juicefs",
    "lustre",
    "nfs",
    "ocfs",
    "panfs",
    "rclone",
    "s3fs",
    "smb",
    "sshfs",
    "wekafs",
];

/// Fails if `dir` is on a network filesystem and is not tied to this machine.
pub(super) fn check(dir: &Path) -> Result<()> {
    match network_filesystem_and_machine(dir) {
        Some((filesystem, this_machine)) => check_claim(dir, &filesystem, &this_machine),
        None => Ok(()),
    }
}

fn check_claim(dir: &Path, filesystem: &str, this_machine: &str) -> Result<()> {
    let claim = dir.join(MACHINE_FILE);
    let owner = fs::read_to_string(&claim).unwrap_or_default();
    let dir = dir.display();
    let command = format!("uname -n > '{}'", claim.display());
    match owner.trim() {
        owner if owner == this_machine => Ok(()),
        "" => Err(Error::invalid(format!(
            "{dir} is on a network filesystem ({filesystem}), where two machines at once would damage it"
        ))
        .with_hint(format!(
            "name a local folder, with --store for a store or FORKFLUSH_CACHE for the cache; \
             or tie this one to this machine: {command}"
        ))),
        owner => {
            Err(Error::invalid(format!("{dir} is on a network filesystem ({filesystem}), and is tied to {owner}"))
                .with_hint(format!("go to that machine or, once nothing there uses it, take it over: {command}")))
        }
    }
}

/// The type of the filesystem that `dir` is on and this machine's name, if that is a network filesystem.
#[cfg(target_os = "linux")]
fn network_filesystem_and_machine(dir: &Path) -> Option<(String, String)> {
    let device = rustix::fs::stat(dir).ok()?.st_dev;
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mounts = fs::read("/proc/self/mountinfo").ok()?;
    let filesystem = network_filesystem_of(&device, &String::from_utf8_lossy(&mounts))?.to_owned();
    Some((filesystem, fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().into()))
}

#[cfg(not(target_os = "linux"))]
fn network_filesystem_and_machine(_: &Path) -> Option<(String, String)> {
    None
}

#[cfg(any(test, target_os = "linux"))]
fn network_filesystem_of<'a>(device: &str, mounts: &'a str) -> Option<&'a str> {
    let mount = mounts.lines().find(|mount| mount.split(' ').nth(2) == Some(device))?;
    let filesystem = mount.split_once(" - ")?.1.split(' ').next()?;
    let family = filesystem.trim_start_matches("fuse.").trim_end_matches(|c: char| c.is_ascii_digit());
    NETWORK_FILESYSTEMS.contains(&family).then_some(filesystem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_machine_that_a_store_is_tied_to_may_open_it() {
        let dir = tempfile::tempdir().unwrap();
        let refusal = |machine| check_claim(dir.path(), "nfs4", machine).err();
        assert!(refusal("node1").unwrap().hint().unwrap().contains("uname -n > "));
        fs::write(dir.path().join(MACHINE_FILE), "node1\n").unwrap();
        assert!(refusal("node1").is_none());
        assert!(refusal("node2").unwrap().to_string().ends_with("is tied to node1"));
    }

    #[test]
    fn a_filesystem_is_found_by_its_device() {
        let mounts = "22 1 254:0 / / rw - ext4 /dev/vda rw\n\
                      31 22 0:5 / /home\\040a rw shared:1 - nfs4 server:/home rw\n\
                      32 22 0:51 / /mnt rw - fuse.sshfs a@b: rw\n\
                      33 22 0:52 / /nfs rw - tmpfs nfs rw\n";
        let found = ["254:0", "0:5", "0:51", "0:52", "0:9"].map(|device| network_filesystem_of(device, mounts));
        assert_eq!(found, [None, Some("nfs4"), Some("fuse.sshfs"), None, None]);
    }
}
