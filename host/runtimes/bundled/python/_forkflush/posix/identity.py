"""Who runs a process, and on what: root, on one CPU."""

import os
import time

import _forkflush_kernel as kernel


def getuid() -> int:
    return 0


geteuid = getgid = getegid = getuid


def getgroups() -> list[int]:
    return [0]


def getlogin() -> str:
    return "root"


def sched_getaffinity(pid: int, /) -> set[int]:
    os.kill(pid, 0)
    return {0}


def times() -> os.times_result:
    _, own, children, _ = kernel.usage()
    return os.times_result((own / 1e9, 0.0, children / 1e9, 0.0, time.monotonic()))
