"""`subprocess` takes WASI for a platform without processes."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def fork_exec(*args: Any) -> int:
    # Many a module imports `subprocess` and never starts a program.
    import _posixsubprocess

    return _posixsubprocess.fork_exec(*args)


def patch(subprocess: Any) -> None:
    subprocess._can_fork_exec = True
    subprocess._fork_exec = fork_exec
    for name in "waitpid", "waitstatus_to_exitcode", "WIFSTOPPED", "WSTOPSIG", "WNOHANG":
        setattr(subprocess._del_safe, name, getattr(os, name))
