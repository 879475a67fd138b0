"""Starts a program. What a child on Linux does between fork and exec is done to a `Launch` in the caller."""

from __future__ import annotations

import errno
import os
import stat

import _forkflush_kernel as kernel

from _forkflush import room
from _forkflush.errors import check, os_error
from _forkflush.posix import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from _typeshed import StrOrBytesPath

SAME_GROUP = -1
NEW_GROUP = 0
PROGRAM_MARKS = (b"#!", b"\0asm")


class Launch:
    def __init__(self, args: Iterable[StrOrBytesPath], variables: Iterable[bytes] | None) -> None:
        self.args = join_with_nuls(args)
        # None stands for those that the caller has when the program starts.
        self.variables = None if variables is None else join_with_nuls(variables)
        self.directory = os.getcwdb()
        # For each of the child's descriptors, the caller's.
        self.descriptors: dict[int, int] = {}
        self.group = SAME_GROUP
        self.default_signals: Iterable[int] = ()

    def inherit_descriptors(self) -> None:
        self.descriptors = {fd: fd for fd in kernel.descriptors() if os.get_inheritable(fd)}

    def change_directory(self, directory: StrOrBytesPath) -> None:
        if not stat.S_ISDIR(os.stat(directory).st_mode):
            raise os_error(errno.ENOTDIR, directory)
        self.directory = os.path.realpath(os.fsencode(directory))

    def find(self, candidates: Iterable[bytes], name: object) -> bytes:
        """Return the first path that can be run. The error is the first that says more than "not found"."""
        refusal = errno.ENOENT
        for candidate in candidates:
            error = why_not_runnable(os.path.join(self.directory, candidate)) if candidate else errno.ENOENT
            if error == 0:
                # The kernel would search for a bare name.
                return candidate if b"/" in candidate else b"./" + candidate
            if refusal in (errno.ENOENT, errno.ENOTDIR):
                refusal = error
        raise os_error(refusal, name)

    def spawn(self, program: bytes) -> int:
        pid = room.start_when_possible(lambda: self.ask_kernel(program, replaces=False))
        processes.groups_of_children[pid] = processes.getpgrp() if self.group == SAME_GROUP else self.group or pid
        return pid

    def replace_caller(self, program: bytes) -> None:
        self.ask_kernel(program, replaces=True)

    def ask_kernel(self, program: bytes, replaces: bool) -> int:
        pairs = b"".join(fd.to_bytes(4, "little") for pair in self.descriptors.items() for fd in pair)
        variables = join_with_nuls(own_variables()) if self.variables is None else self.variables
        defaults = sum({1 << signal for signal in self.default_signals})
        error, pid = kernel.spawn(replaces, program, self.args, variables, self.directory, pairs, self.group, defaults)
        check(error)
        return pid


def why_not_runnable(path: bytes) -> int:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode) or not mode & stat.S_IXUSR:
            return errno.EACCES
        with open(path, "rb", buffering=0) as file:
            return 0 if file.read(4).startswith(PROGRAM_MARKS) else errno.ENOEXEC
    except OSError as error:
        return error.errno or errno.ENOENT


def join_with_nuls(items: Iterable[StrOrBytesPath]) -> bytes:
    encoded = [os.fsencode(item) for item in items]
    if any(b"\0" in item for item in encoded):
        raise ValueError("embedded null byte")
    return b"".join(item + b"\0" for item in encoded)


def own_variables() -> list[bytes]:
    """Return the C library's, which `os.putenv` changes without a trace in `os.environ`."""
    return encode_variables(vars(os)["_create_environ"]())


def encode_variables(env: Mapping[Any, Any]) -> list[bytes]:
    variables = []
    for key, value in env.items():
        name = os.fsencode(key)
        if not name or b"=" in name[1:]:
            raise ValueError("illegal environment variable name")
        variables.append(name + b"=" + os.fsencode(value))
    return variables
