"""Pipes, and the owners and permissions of files. All are root's, and only the executable bit can change."""

from __future__ import annotations

import errno
import os
import stat

import _forkflush_kernel as kernel

from _forkflush.errors import check, os_error, unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from _typeshed import FileDescriptorOrPath, ReadableBuffer, StrOrBytesPath, WriteableBuffer

mask = 0o022


def pipe() -> tuple[int, int]:
    error, reader, writer = kernel.pipe()
    check(error)
    return reader, writer


def pipe2(flags: int, /) -> tuple[int, int]:
    if flags & ~(os.O_CLOEXEC | os.O_NONBLOCK):
        raise os_error(errno.EINVAL)
    ends = pipe()
    for fd in ends:
        os.set_inheritable(fd, not flags & os.O_CLOEXEC)
        os.set_blocking(fd, not flags & os.O_NONBLOCK)
    return ends


def readv(fd: int, buffers: Sequence[WriteableBuffer], /) -> int:
    views = [memoryview(buffer).cast("B") for buffer in buffers]
    data = rest = os.read(fd, sum(map(len, views)))
    for view in views:
        part, rest = rest[: len(view)], rest[len(view) :]
        view[: len(part)] = part
    return len(data)


def writev(fd: int, buffers: Sequence[ReadableBuffer], /) -> int:
    return os.write(fd, b"".join(buffers))


def get_terminal_size(fd: int = 1, /) -> os.terminal_size:
    os.fstat(fd)
    raise os_error(errno.ENOTTY)


def fchmod(fd: int, mode: int) -> None:
    if stat.S_ISREG(os.fstat(fd).st_mode):
        check(kernel.fd_executable(fd, bool(mode & stat.S_IXUSR))[0])


def chmod(path: FileDescriptorOrPath, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    if isinstance(path, int):
        return fchmod(path, mode)
    if not follow_symlinks and stat.S_ISLNK(os.lstat(path, dir_fd=dir_fd).st_mode):
        raise NotImplementedError("chmod: follow_symlinks unavailable on this platform")
    fd = os.open(path, os.O_RDONLY, dir_fd=dir_fd)
    try:
        fchmod(fd, mode)
    finally:
        os.close(fd)


def chown(
    path: FileDescriptorOrPath, uid: int, gid: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    os.stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
    if uid not in (0, -1) or gid not in (0, -1):
        raise unsupported("changing a file's owner", "root is the only user")


def fchown(fd: int, uid: int, gid: int) -> None:
    chown(fd, uid, gid)


def lchown(path: StrOrBytesPath, uid: int, gid: int) -> None:
    chown(path, uid, gid, follow_symlinks=False)


def umask(new_mask: int, /) -> int:
    """As the shell's, it is remembered and changes no file."""
    global mask
    previous, mask = mask, new_mask & 0o777
    return previous


os.supports_fd.update((chmod, chown))
os.supports_dir_fd.update((chmod, chown))
