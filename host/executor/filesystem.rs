//! The filesystem that a request sees.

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

/// Also returns the directories whose changes are kept: the workspace, and then the writable mounts.
pub(super) fn assemble(store: &Store, request: &Request, scripts: &Scripts) -> Result<(Vfs, Vec<Ino>)> {
    let mut vfs = Vfs::new(store, request.layout.is_bare().then_some(request.workspace), request.limits);
    let kept = mount_all(&mut vfs, store, request, scripts)?;
    Ok((vfs, kept))
}

/// The same for a filesystem that has been made already.
pub(super) fn mount_all(vfs: &mut Vfs, store: &Store, request: &Request, scripts: &Scripts) -> Result<Vec<Ino>> {
    let mut kept = vec![ROOT];
    if !request.layout.is_bare() {
        let mut mount = |path: &str, source: Source<'_>| vfs.mount(path, source).map_err(|error| error.at(path));
        kept = vec![mount(WORKSPACE, Source::Writable(Some(request.workspace)))?];
        if !request.mounts_tmp() {
            mount(TMP, Source::Writable(None))?;
        }
        mount("/bin", Source::Stored(store, Entry::Symlink("usr/bin".into())))?;
        mount("/usr/bin", Source::Generated(Generated::Scripts(scripts.clone())))?;
        mount("/dev/fd", Source::Generated(Generated::Descriptors))?;
        for (path, device) in DEVICES {
            mount(path, Source::Device(device))?;
        }
        if request.isolated.is_some() {
            mount(ISOLATED_DEVICE, Source::Device(Device::Isolated))?;
        }
        let mut root = None;
        for (path, what) in &request.mounts {
            let source = match what {
                Mount::Writable(tree) if path == "/" => {
                    root = Some(*tree);
                    kept.push(ROOT);
                    continue;
                }
                Mount::File(Data::Stored(blob)) => Source::Stored(store, Entry::file(*blob)),
                Mount::File(Data::Inline(bytes)) => Source::Bytes(bytes),
                Mount::ReadOnly(tree) => Source::Stored(store, Entry::Dir(*tree)),
                Mount::Writable(tree) => Source::Writable(Some(*tree)),
            };
            let mounted = mount(path, source)?;
            kept.extend(matches!(what, Mount::Writable(_)).then_some(mounted));
        }
        if let Some(tree) = root {
            vfs.make_root_writable(tree).map_err(|error| error.at("/"))?;
        }
    }
    Ok(if request.keeps_changes { kept } else { Vec::new() })
}
