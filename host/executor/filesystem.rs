//! Builds the filesystem that a request sees.

use super::{Data, Mount, Request, TMP, WORKSPACE};
use crate::common::Result;
use crate::store::{Entry, Store};
use crate::vfs::{Device, Generated, Ino, ROOT, Scripts, Source, Vfs};

const ISOLATED_DEVICE: &str = "/dev/submission";
const DEVICES: [(&str, Device); 7] = [
    ("/dev/null", Device::Null),
    ("/dev/zero", Device::Zero),
    ("/dev/random", Device::Random),
    ("/dev/urandom", Device::Random),
    ("/dev/stdin", Device::Descriptor(0)),
    ("/dev/stdout", Device::Descriptor(1)),
    ("/dev/stderr", Device::Descriptor(2)),
];

/// Creates a request's filesystem. Also returns the directories whose changes are kept: the workspace, and then the
/// writable mounts.
pub(super) fn assemble(store: &Store, request: &Request, scripts: &Scripts) -> Result<(Vfs, Vec<Ino>)> {
    let mut vfs = Vfs::new(store, request.layout.is_bare().then_some(request.workspace), request.limits);
    let kept = mount_all(&mut vfs, store, request, scripts)?;
    Ok((vfs, kept))
}

/// Mounts all that a request sees in an existing filesystem, and returns the directories whose changes are kept.
pub(super) fn mount_all(vfs: &mut Vfs, store: &Store, request: &Request, scripts: &Scripts) -> Result<Vec<Ino>> {
    let mut kept = Vec::new();
    if request.layout.is_bare() {
        kept.push(ROOT);
    } else {
        kept.push(mount(vfs, WORKSPACE, Source::Writable(Some(request.workspace)))?);
        mount_system_files(vfs, store, request, scripts)?;
        kept.extend(mount_requested(vfs, store, &request.mounts)?);
    }
    Ok(if request.keeps_changes { kept } else { Vec::new() })
}

/// Mounts `/tmp`, `/bin`, `/usr/bin` and `/dev`.
fn mount_system_files(vfs: &mut Vfs, store: &Store, request: &Request, scripts: &Scripts) -> Result<()> {
    if !request.mounts_tmp() {
        mount(vfs, TMP, Source::Writable(None))?;
    }
    mount(vfs, "/bin", Source::Stored(store, Entry::Symlink("usr/bin".into())))?;
    mount(vfs, "/usr/bin", Source::Generated(Generated::Scripts(scripts.clone())))?;
    mount(vfs, "/dev/fd", Source::Generated(Generated::Descriptors))?;
    for (path, device) in DEVICES {
        mount(vfs, path, Source::Device(device))?;
    }
    if request.isolated.is_some() {
        mount(vfs, ISOLATED_DEVICE, Source::Device(Device::Isolated))?;
    }
    Ok(())
}

/// Mounts a request's own mounts, and returns the writable ones in their order.
fn mount_requested(vfs: &mut Vfs, store: &Store, mounts: &[(String, Mount)]) -> Result<Vec<Ino>> {
    let mut writable = Vec::new();
    let mut root = None;
    for (path, requested) in mounts {
        let source = match requested {
            // The root is made writable last, since nothing can be mounted afterwards.
            Mount::Writable(tree) if path == "/" => {
                root = Some(*tree);
                writable.push(ROOT);
                continue;
            }
            Mount::File(Data::Stored(blob)) => Source::Stored(store, Entry::file(*blob)),
            Mount::File(Data::Inline(bytes)) => Source::Bytes(bytes),
            Mount::ReadOnly(tree) => Source::Stored(store, Entry::Dir(*tree)),
            Mount::Writable(tree) => Source::Writable(Some(*tree)),
        };
        let mounted = mount(vfs, path, source)?;
        if matches!(requested, Mount::Writable(_)) {
            writable.push(mounted);
        }
    }
    if let Some(tree) = root {
        vfs.make_root_writable(tree).map_err(|error| error.at("/"))?;
    }
    Ok(writable)
}

fn mount(vfs: &mut Vfs, path: &str, source: Source<'_>) -> Result<Ino> {
    vfs.mount(path, source).map_err(|error| error.at(path))
}
