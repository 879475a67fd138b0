"""What a process has used. The sandbox's limits cover a whole execution, and no process can set its own."""

from collections import namedtuple

import _forkflush_kernel as kernel
from _forkflush.errors import unsupported

error = OSError
RUSAGE_SELF, RUSAGE_CHILDREN = 0, -1
RLIM_INFINITY = -1
RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE = range(5)
RLIMIT_RSS, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS = range(5, 10)

_limits = dict.fromkeys(range(10), (RLIM_INFINITY, RLIM_INFINITY)) | {RLIMIT_CORE: (0, 0), RLIMIT_NOFILE: (4096, 4096)}

struct_rusage = namedtuple(
    "struct_rusage",
    "ru_utime ru_stime ru_maxrss ru_ixrss ru_idrss ru_isrss ru_minflt ru_majflt ru_nswap ru_inblock ru_oublock "
    "ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw ru_nivcsw",
)


def getrusage(who: int, /) -> struct_rusage:
    _, own_time, childrens_time, childrens_memory = kernel.usage()
    if who == RUSAGE_SELF:
        nanoseconds, memory = own_time, kernel.memory_bytes()
    elif who == RUSAGE_CHILDREN:
        nanoseconds, memory = childrens_time, childrens_memory
    else:
        raise ValueError("invalid who parameter")
    return struct_rusage._make([nanoseconds / 1e9, 0.0, memory // 1024] + [0] * 13)


def getpagesize() -> int:
    return 65536


def getrlimit(resource: int, /) -> tuple[int, int]:
    if resource not in _limits:
        raise ValueError("invalid resource specified")
    return _limits[resource]


def setrlimit(resource: int, limits: tuple[int, int], /) -> None:
    soft, hard = limits
    # Programs set the stack's limit to recurse deeply, which here takes only `sys.setrecursionlimit`.
    if resource == RLIMIT_STACK or (soft, hard) == getrlimit(resource):
        return
    raise unsupported(
        "a limit for one process", "the sandbox limits time and memory itself. For time, use signal.alarm"
    )
