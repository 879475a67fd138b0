"""The functions of `os` that start a program."""

from __future__ import annotations

import errno
import os
import sys

import _forkflush_kernel as kernel

from _forkflush.errors import os_error, unsupported
from _forkflush.launch import NEW_GROUP, Launch, encode_variables
from _forkflush.posix.processes import waitpid, waitstatus_to_exitcode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from _typeshed import StrOrBytesPath

    Arguments = Sequence[StrOrBytesPath]
    Variables = Mapping[Any, Any] | None

P_WAIT = 0
P_NOWAIT = P_NOWAITO = 1
POSIX_SPAWN_OPEN, POSIX_SPAWN_CLOSE, POSIX_SPAWN_DUP2, POSIX_SPAWN_CLOSEFROM = range(4)
CANNOT_RUN = 127
SIGNALS = range(1, 32)


def prepare(argv: Arguments, env: Variables) -> Launch:
    if not isinstance(argv, (tuple, list)):
        raise TypeError("argv must be a tuple or list")
    if not argv:
        raise ValueError("argv must not be empty")
    if not os.fspath(argv[0]):
        raise ValueError("argv first element cannot be empty")
    launch = Launch(argv, None if env is None else encode_variables(env))
    launch.inherit_descriptors()
    return launch


def along_path(name: StrOrBytesPath, env: Variables = None) -> list[bytes]:
    encoded = os.fsencode(name)
    if b"/" in encoded:
        return [encoded]
    return [os.path.join(os.fsencode(folder), encoded) for folder in os.get_exec_path(env)]


def execve(path: StrOrBytesPath, argv: Arguments, env: Variables) -> None:
    launch = prepare(argv, env)
    sys.audit("os.exec", path, argv, env)
    launch.replace_caller(launch.find([os.fsencode(path)], path))


def system(command: StrOrBytesPath) -> int:
    sys.audit("os.system", os.fsencode(command))
    return waitpid(prepare(["sh", "-c", command], None).spawn(b"/bin/sh"), 0)[1]


def posix_spawn(path: StrOrBytesPath, argv: Arguments, env: Variables, /, **options: Any) -> int:
    return spawn_with_options(path, [os.fsencode(path)], prepare(argv, env), **options)


def posix_spawnp(path: StrOrBytesPath, argv: Arguments, env: Variables, /, **options: Any) -> int:
    return spawn_with_options(path, along_path(path), prepare(argv, env), **options)


def spawn_with_options(
    name: StrOrBytesPath,
    candidates: list[bytes],
    launch: Launch,
    /,
    file_actions: Iterable[tuple[Any, ...]] | None = None,
    setpgroup: int | None = None,
    resetids: bool = False,
    setsid: bool = False,
    setsigmask: Iterable[int] = (),
    setsigdef: Iterable[int] = (),
    scheduler: object = None,
) -> int:
    if list(setsigmask) or scheduler is not None:
        raise unsupported("giving a child a signal mask or a scheduler", "leave out setsigmask and scheduler")
    if setsid or setpgroup is not None:
        launch.group = NEW_GROUP if setpgroup is None else setpgroup
    launch.default_signals = list(setsigdef)
    if any(signal not in SIGNALS for signal in launch.default_signals):
        raise ValueError("signal number out of range [1; 31]")
    opened: list[int] = []
    try:
        for action in file_actions or ():
            carry_out(action, launch.descriptors, opened)
        return launch.spawn(launch.find(candidates, name))
    finally:
        for fd in opened:
            os.close(fd)


def carry_out(action: tuple[Any, ...], descriptors: dict[int, int], opened: list[int]) -> None:
    if not isinstance(action, tuple) or not action:
        raise TypeError("Each file_actions element must be a non-empty tuple")
    kind, *details = action
    if kind == POSIX_SPAWN_OPEN and len(details) == 4:
        opened.append(os.open(*details[1:]))
        descriptors[details[0]] = opened[-1]
    elif kind == POSIX_SPAWN_CLOSE and len(details) == 1:
        descriptors.pop(details[0], None)
    elif kind == POSIX_SPAWN_DUP2 and len(details) == 2:
        source, target = details
        if source not in descriptors and source not in kernel.descriptors():
            raise os_error(errno.EBADF)
        descriptors[target] = descriptors.get(source, source)
    elif kind == POSIX_SPAWN_CLOSEFROM and len(details) == 1:
        for fd in [fd for fd in descriptors if fd >= details[0]]:
            del descriptors[fd]
    else:
        raise TypeError(f"Invalid file_actions element {action!r}")


def spawn_in_mode(mode: int, candidates: list[bytes], args: Arguments, env: Variables) -> int:
    launch = prepare(args, env)
    try:
        pid = launch.spawn(launch.find(candidates, None))
    except (FileNotFoundError, PermissionError):
        # On Linux it is the child that finds this out.
        pid = prepare(["sh", "-c", f"exit {CANNOT_RUN}"], None).spawn(b"/bin/sh")
    return pid if mode == P_NOWAIT else waitstatus_to_exitcode(waitpid(pid, 0)[1])


def spawnve(mode: int, file: StrOrBytesPath, args: Arguments, env: Variables) -> int:
    return spawn_in_mode(mode, [os.fsencode(file)], args, env)


def spawnvpe(mode: int, file: StrOrBytesPath, args: Arguments, env: Variables) -> int:
    return spawn_in_mode(mode, along_path(file, env), args, env)


def spawnv(mode: int, file: StrOrBytesPath, args: Arguments) -> int:
    return spawnve(mode, file, args, None)


def spawnvp(mode: int, file: StrOrBytesPath, args: Arguments) -> int:
    return spawnvpe(mode, file, args, None)


def spawnl(mode: int, file: StrOrBytesPath, *args: StrOrBytesPath) -> int:
    return spawnv(mode, file, args)


def spawnlp(mode: int, file: StrOrBytesPath, *args: StrOrBytesPath) -> int:
    return spawnvp(mode, file, args)


def spawnle(mode: int, file: StrOrBytesPath, *args: Any) -> int:
    return spawnve(mode, file, args[:-1], args[-1])


def spawnlpe(mode: int, file: StrOrBytesPath, *args: Any) -> int:
    return spawnvpe(mode, file, args[:-1], args[-1])
