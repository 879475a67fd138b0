"""Checks and converts callers' arguments, so that a wrong type is reported at once and not misread.

Each function returns the value in the form that the extension module takes, or raises `TypeError` or `InvalidError`. A
`name` parameter is what the error calls the value.
"""

import datetime
import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from . import _native
from .errors import InvalidError

StrPath = str | os.PathLike[str]
Data = str | bytes | bytearray | memoryview
Time = float | str | datetime.timedelta

_MAX_SECONDS = 720 * 3600
_MIN_MEMORY_BYTES = 1 << 20


def wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, not {type(value).__name__}")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    return value


def without_nul(name: str, value: str) -> str:
    """Refuses a NUL character, at which a program's argument would silently be cut off."""
    if "\0" in value:
        raise InvalidError(f"{name} has a NUL character", "pass such bytes in a file or through stdin")
    return value


def host_path(name: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str):
        raise wrong_type(name, "a str or a path", value)
    return value


def guest_path(name: str, value: object) -> str:
    """Returns a path in the sandbox, which has forward slashes on every system."""
    if isinstance(value, PurePath):
        return value.as_posix()
    return host_path(name, value)


def data(name: str, value: object) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    raise wrong_type(name, "a str or bytes", value)


def items(name: str, value: object) -> list[object]:
    """Returns an iterable's items. A single string is refused, since it would be taken for a list of characters."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise wrong_type(name, "a list", value)
    return list(value)


def files(value: object) -> dict[str, bytes]:
    if not isinstance(value, Mapping):
        raise wrong_type("files", "a dict from paths to contents", value)
    return {guest_path("a key of files", path): data(f"files[{path!r}]", content) for path, content in value.items()}


def env_variables(value: object) -> list[tuple[str, str]]:
    if value is None:
        return []
    if not isinstance(value, Mapping):
        raise wrong_type("env", "a dict from names to values", value)
    pairs = [(text("a key of env", name), text(f"env[{name!r}]", content)) for name, content in value.items()]
    for name, content in pairs:
        if not name or "=" in name or "\0" in name + content:
            raise InvalidError(
                f"env[{name!r}] cannot be a variable",
                "a name is not empty and has no `=`, and neither it nor its value has a NUL character",
            )
    return pairs


def seconds(value: object) -> float:
    if isinstance(value, str):
        return _native.parse_seconds(value)
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type("time", 'a number of seconds or a text such as "5min"', value)
    if not 0 < float(value) <= _MAX_SECONDS:
        raise InvalidError(f"the time {value} must be above 0 and at most {_MAX_SECONDS} seconds")
    return float(value)


def memory(value: object) -> int:
    if isinstance(value, str):
        size = _native.parse_bytes(value)
    else:
        size = integer("memory", value, 'a number of bytes or a text such as "512MiB"')
    if size < _MIN_MEMORY_BYTES:
        raise InvalidError(f"no program runs in {size} bytes of memory", 'give a unit, as in memory="512MiB"')
    return size


def integer(name: str, value: object, expected: str = "an int") -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise wrong_type(name, expected, value)
    if not 0 <= int(value) < 2**64:
        raise InvalidError(f"{name} must be at least 0 and below 2**64, not {value}")
    return int(value)
