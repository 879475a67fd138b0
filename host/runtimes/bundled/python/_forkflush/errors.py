"""The exceptions for the kernel's error numbers, and for what the sandbox lacks."""

import errno
import os


def os_error(number: int, filename: object = None) -> OSError:
    return OSError(number, os.strerror(number), filename) if filename is not None else OSError(number, os.strerror(number))


def check(number: int, filename: object = None) -> None:
    if number != 0:
        raise os_error(number, filename)


def unsupported(what: str, advice: str) -> OSError:
    return OSError(errno.ENOTSUP, f"{what} is not supported in this sandbox: {advice}")
