"""Alarms, and the other functions of `signal` that the build lacks."""

from __future__ import annotations

import errno
import os

import _forkflush_kernel as kernel

from _forkflush.errors import unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF = range(3)
SIGNALS = range(1, 32)
NANOSECONDS = 10**9

# The kernel tells only how long it is until the next alarm.
interval_nanoseconds = 0


class ItimerError(OSError):
    pass


def set_alarm(delay: int, interval: int) -> tuple[int, int]:
    """Return the earlier delay and interval. All are in nanoseconds."""
    global interval_nanoseconds
    _, left = kernel.alarm(delay, interval)
    earlier = left, interval_nanoseconds if left else 0
    interval_nanoseconds = interval
    return earlier


def alarm(seconds: int, /) -> int:
    if not hasattr(seconds, "__index__"):
        raise TypeError(f"{type(seconds).__name__!r} object cannot be interpreted as an integer")
    left, _ = set_alarm(max(seconds.__index__(), 0) * NANOSECONDS, 0)
    # Linux rounds, but never says that an alarm that was set was not.
    return max(round(left / NANOSECONDS), 1) if left else 0


def check_timer(which: int) -> None:
    if which in (ITIMER_VIRTUAL, ITIMER_PROF):
        raise ItimerError(*unsupported("a timer of CPU time", "use ITIMER_REAL and SIGALRM").args)
    if which != ITIMER_REAL:
        raise ItimerError(errno.EINVAL, os.strerror(errno.EINVAL))


def to_nanoseconds(seconds: float) -> int:
    if seconds < 0:
        raise ItimerError(errno.EINVAL, os.strerror(errno.EINVAL))
    # Linux counts in microseconds.
    return max(int(seconds * NANOSECONDS), 1000) if seconds else 0


def setitimer(which: int, seconds: float, interval: float = 0.0, /) -> tuple[float, float]:
    check_timer(which)
    left, earlier_interval = set_alarm(to_nanoseconds(seconds), to_nanoseconds(interval))
    return left / NANOSECONDS, earlier_interval / NANOSECONDS


def getitimer(which: int, /) -> tuple[float, float]:
    check_timer(which)
    left, interval = set_alarm(0, 0)
    set_alarm(left, interval)
    return left / NANOSECONDS, interval / NANOSECONDS


def pause() -> None:
    kernel.pause()


def pthread_kill(thread_id: int, signalnum: int, /) -> None:
    """Signal the process. Python runs every handler in the main thread anyway."""
    if not isinstance(thread_id, int):
        raise TypeError(f"pthread_kill() argument 1 must be int, not {type(thread_id).__name__}")
    os.kill(os.getpid(), signalnum)


def siginterrupt(signalnum: int, flag: bool, /) -> None:
    """Do nothing, since Python itself repeats a call that a signal interrupts."""
    if signalnum not in SIGNALS:
        raise ValueError("signal number out of range")


def patch(signal: Any) -> None:
    def valid_signals() -> set[int]:
        return set(map(signal.Signals, SIGNALS))

    for function in alarm, setitimer, getitimer, pause, pthread_kill, siginterrupt, valid_signals, ItimerError:
        function.__module__ = signal.__name__
        setattr(signal, function.__name__, function)
    vars(signal).update(ITIMER_REAL=ITIMER_REAL, ITIMER_VIRTUAL=ITIMER_VIRTUAL, ITIMER_PROF=ITIMER_PROF)
