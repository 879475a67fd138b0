"""Gives `os` and `posix` what they have on Linux. Each module of this package is imported when it is first needed."""

import _thread
import os
import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A module of this package, and the names that it provides.
NAMES = {
    "files": "chmod chown fchmod fchown get_terminal_size lchown pipe pipe2 readv umask writev",
    "forking": "register_at_fork",
    "identity": "getegid geteuid getgid getgroups getlogin getuid sched_getaffinity times",
    "processes": "WCONTINUED WCOREDUMP WEXITSTATUS WIFCONTINUED WIFEXITED WIFSIGNALED WIFSTOPPED WNOHANG WSTOPSIG "
    "WTERMSIG WUNTRACED getpgid getpgrp getppid kill killpg setpgid setpgrp setsid wait waitpid waitstatus_to_exitcode",
    "programs": "POSIX_SPAWN_CLOSE POSIX_SPAWN_CLOSEFROM POSIX_SPAWN_DUP2 POSIX_SPAWN_OPEN P_NOWAIT P_NOWAITO P_WAIT "
    "posix_spawn posix_spawnp spawnl spawnle spawnlp spawnlpe spawnv spawnve spawnvp spawnvpe system",
}
# Programs ask whether these exist before they choose them, so using one is an AttributeError.
ABSENT = {
    "fork": "a call cannot return twice in WebAssembly. Use multiprocessing.Process, which forks, or subprocess",
    "mkfifo": "there are no named pipes. Use os.pipe or a file",
    "openpty": "there are no terminals. Use os.pipe",
}
# The C library's value is 0, which `pipe2` could not tell from no flag.
O_CLOEXEC = 1 << 30


def find(name: str) -> "Any":
    for module, names in NAMES.items():
        if name in names.split():
            provided = vars(__import__(f"{__name__}.{module}", fromlist=[name]))
            # All at once, since a destructor that needs another at the end could no longer import it.
            for added in names.split():
                vars(os).setdefault(added, provided[added])
                vars(posix).setdefault(added, provided[added])
            return provided[name]
    if name in ABSENT:
        raise AttributeError(f"os.{name} is not available in this sandbox: {ABSENT[name]}", name="")
    raise AttributeError(f"module 'os' has no attribute {name!r}")


def execv(path: "Any", argv: "Any", /) -> None:
    execve(path, argv, None)


def execve(path: "Any", argv: "Any", env: "Any") -> None:
    from _forkflush.posix import programs

    programs.execve(path, argv, env)


def install() -> None:
    # The kernel's numbers for threads are of no more use to a program than Python's own.
    vars(_thread)["get_native_id"] = _thread.get_ident
    added = " ".join(NAMES.values()).split()
    for names in vars(os), vars(posix):
        # The build's own versions do nothing, or give wrong answers.
        del names["chmod"], names["pipe2"], names["times"]
        # `os.execl` and the like look for the first two among their globals.
        names.update(execv=execv, execve=execve, O_CLOEXEC=O_CLOEXEC, __getattr__=find)
        names["__dir__"] = lambda names=names: list({*names, *added})
    vars(os)["__all__"] += [*added, "execv", "execve"]
