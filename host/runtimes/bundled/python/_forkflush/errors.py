"""The exceptions for the kernel's error numbers, and for what the sandbox lacks."""

from __future__ import annotations

import errno
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike


def os_error(number: int, filename: object = None) -> OSError:
    if filename is None:
        return OSError(number, os.strerror(number))
    return OSError(number, os.strerror(number), filename)


def check(number: int) -> None:
    if number != 0:
        raise os_error(number)


def unsupported(what: str, advice: str) -> OSError:
    return OSError(errno.ENOTSUP, f"{what} is not supported in this sandbox: {advice}")


def descriptor_of(file: FileDescriptorLike) -> int:
    if isinstance(file, int):
        return file
    if not hasattr(file, "fileno"):
        raise TypeError("argument must be an int, or have a fileno() method.")
    return file.fileno()
