"""Waiting for processes, signalling them, and their groups."""

import atexit
import errno
import os
import sys

import _forkflush_kernel as kernel

from _forkflush.errors import check, unsupported

WNOHANG = 1
# No process can be suspended, so these two add nothing.
WUNTRACED = 2
WCONTINUED = 8

SIGNAL_BITS = 0x7F
STOPPED = 0x7F
CORE_DUMPED = 0x80
CONTINUED = 0xFFFF

# The kernel tells a process only its own group.
groups_of_children: dict[int, int] = {}
# A process can change its group only as it starts a program. While a `preexec_fn` runs, this collects its wishes.
groups_to_join: list[int] | None = None

# Destructors wait for children after the interpreter has emptied the modules that it knows of.
wait_for_child = kernel.wait
atexit.register(sys.modules.pop, __name__, None)


def waitpid(pid: int, options: int, /) -> tuple[int, int]:
    if pid == 0 or pid < -1:
        raise unsupported("waiting for a process group", "wait for one process, or for any with -1")
    error = errno.EINTR
    while error == errno.EINTR:
        error, child, exit_code, signal = wait_for_child(pid, options & WNOHANG)
    if error != 0:
        raise OSError(error, os.strerror(error))
    groups_of_children.pop(child, None)
    return child, signal or exit_code << 8


def wait() -> tuple[int, int]:
    return waitpid(-1, 0)


def WIFEXITED(status: int) -> bool:
    return WTERMSIG(status) == 0


def WEXITSTATUS(status: int) -> int:
    return status >> 8 & 0xFF


def WIFSIGNALED(status: int) -> bool:
    return WTERMSIG(status) not in (0, STOPPED)


def WTERMSIG(status: int) -> int:
    return status & SIGNAL_BITS


def WIFSTOPPED(status: int) -> bool:
    return status & 0xFF == STOPPED


def WSTOPSIG(status: int) -> int:
    return WEXITSTATUS(status)


def WIFCONTINUED(status: int) -> bool:
    return status == CONTINUED


def WCOREDUMP(status: int, /) -> bool:
    return bool(status & CORE_DUMPED)


def waitstatus_to_exitcode(status: int) -> int:
    if WIFEXITED(status):
        return WEXITSTATUS(status)
    if WIFSIGNALED(status):
        return -WTERMSIG(status)
    raise ValueError(f"process stopped by delivery of signal {WSTOPSIG(status)}")


def kill(pid: int, signal: int, /) -> None:
    (error,) = kernel.kill(pid, signal)
    if error == errno.ENOTSUP:
        raise unsupported("suspending a process", "make it wait for a pipe or an event")
    check(error)


def killpg(pgid: int, signal: int, /) -> None:
    check(errno.EINVAL if pgid < 0 else 0)
    kill(-pgid, signal)


def getppid() -> int:
    return kernel.ids()[2]


def getpgrp() -> int:
    return kernel.ids()[3]


def getpgid(pid: int) -> int:
    if pid in (0, os.getpid()):
        return getpgrp()
    kill(pid, 0)
    if kernel.kill(-pid, 0) == (0,):
        return pid
    if pid in groups_of_children:
        return groups_of_children[pid]
    raise unsupported("asking for the group of a process that is no child", "let it call os.getpgrp itself")


def setpgid(pid: int, pgrp: int, /) -> None:
    if groups_to_join is not None and pid in (0, os.getpid()):
        groups_to_join.append(pgrp)
    elif getpgid(pid) != (pgrp or pid or os.getpid()):
        raise unsupported("changing the group of a running process", "use subprocess with start_new_session=True")


def setpgrp() -> None:
    setpgid(0, 0)


def setsid() -> None:
    """With no terminals, a session is only a new group."""
    setpgid(0, 0)
