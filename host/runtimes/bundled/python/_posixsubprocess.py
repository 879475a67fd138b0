"""The one function that `subprocess` and `multiprocessing` start programs with."""

from __future__ import annotations

import os
import signal

from _forkflush import room
from _forkflush.errors import unsupported
from _forkflush.launch import NEW_GROUP, Launch
from _forkflush.posix import forking, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from _typeshed import StrOrBytesPath

UNUSED = -1
FAILED = 255


def fork_exec(
    args: Sequence[StrOrBytesPath],
    executables: Sequence[bytes],
    close_fds: bool,
    fds_to_keep: tuple[int, ...],
    cwd: StrOrBytesPath | None,
    env: Sequence[bytes] | None,
    stdin: int,
    parents_stdin: int,
    parents_stdout: int,
    stdout: int,
    parents_stderr: int,
    stderr: int,
    error_reader: int,
    error_writer: int,
    restore_signals: bool,
    start_new_session: bool,
    process_group: int,
    gid: int | None,
    extra_groups: list[int] | None,
    uid: int | None,
    umask: int,
    preexec_fn: Callable[[], object] | None,
    /,
) -> int:
    if uid or gid or any(extra_groups or ()):
        raise unsupported("running a program as another user", "root is the only one")
    launch = Launch(args, env)
    if cwd is not None:
        launch.change_directory(cwd)
    program = launch.find(executables, name_for_errors(args, executables))

    if close_fds:
        launch.descriptors = {fd: fd for fd in range(3) if is_inherited(fd)}
    else:
        launch.inherit_descriptors()
    launch.descriptors.update({fd: fd for fd in fds_to_keep if fd != error_writer})
    launch.descriptors.update({number: fd for number, fd in enumerate((stdin, stdout, stderr)) if fd != UNUSED})
    launch.group = NEW_GROUP if start_new_session else process_group
    if restore_signals:
        launch.default_signals = (signal.SIGPIPE, signal.SIGXFSZ)

    if preexec_fn in (processes.setsid, processes.setpgrp):
        launch.group = NEW_GROUP
    elif preexec_fn is not None:
        return room.start_when_possible(lambda: forking.fork(lambda: run(preexec_fn, launch, program, error_writer)))
    return launch.spawn(program)


def name_for_errors(args: Sequence[StrOrBytesPath], executables: Sequence[bytes]) -> object:
    """Return the program as the caller of `Popen` gave it."""
    if not executables or (args and executables[0].endswith(os.fsencode(args[0]))):
        return args[0]
    return os.fsdecode(executables[0] if len(executables) == 1 else os.path.basename(executables[0]))


def is_inherited(fd: int) -> bool:
    try:
        return os.get_inheritable(fd)
    except OSError:
        return False


def run(preexec_fn: Callable[[], object], launch: Launch, program: bytes, error_writer: int) -> int:
    """In a fork, call the function and then become the program. Failures are reported as `Popen` expects."""
    processes.groups_to_join = [launch.group]
    try:
        os.chdir(launch.directory)
        # The function may use or redirect the program's standard streams.
        copies = {number: os.dup(fd) for number, fd in launch.descriptors.items() if number < 3}
        for number, fd in copies.items():
            launch.descriptors[number] = os.dup2(fd, number)
        for number in launch.default_signals:
            signal.signal(number, signal.SIG_DFL)
        launch.default_signals = ()
        preexec_fn()
    except BaseException as error:  # noqa: BLE001
        cause = f" {error.strerror}" if isinstance(error, OSError) and "sandbox" in str(error) else ""
        os.write(error_writer, f"SubprocessError:0:Exception occurred in preexec_fn.{cause}".encode())
        return FAILED
    launch.directory = os.getcwdb()
    launch.group = processes.groups_to_join[-1]
    try:
        launch.replace_caller(program)
    except OSError as error:
        os.write(error_writer, f"OSError:{error.errno:x}:".encode())
    return FAILED
