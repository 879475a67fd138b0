"""The flags of descriptors, and copies of them. The sandbox has no locks on files, and no terminals."""

from __future__ import annotations

import errno
import os

import _forkflush_kernel as kernel
from _forkflush.errors import check, descriptor_of, os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike

# The numbers in the module's C library.
F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD, F_DUPFD_CLOEXEC = _COMMANDS = range(1, 7)
FD_CLOEXEC = 1
LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8


def fcntl(fd: FileDescriptorLike, cmd: int, arg: int = 0, /) -> int:
    if cmd not in _COMMANDS:
        raise os_error(errno.EINVAL)
    error, result = kernel.fcntl(descriptor_of(fd), cmd, arg)
    check(error)
    return result


def ioctl(fd: FileDescriptorLike, request: int, arg: object = 0, mutate_flag: bool = True, /) -> int:
    os.fstat(descriptor_of(fd))
    raise os_error(errno.ENOTTY)


def flock(fd: FileDescriptorLike, operation: int, /) -> None:
    # This number makes libraries fall back on lock files.
    raise OSError(errno.ENOSYS, "files cannot be locked in this sandbox: use multiprocessing.Lock, or open(path, 'x')")


def lockf(fd: FileDescriptorLike, cmd: int, len: int = 0, start: int = 0, whence: int = 0, /) -> None:
    flock(fd, cmd)
