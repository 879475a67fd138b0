"""Runs the `forkflush` command through the extension module, and tells the library how to start child processes."""

import functools
import importlib.util
import os
import signal
import sys
import sysconfig

from . import _native

# Before Python 3.12, sysconfig fills its table at its first use, and another thread can see it half filled.
sysconfig.get_config_vars()


def main() -> int:
    """Runs the command with this process's arguments, and returns its exit code."""
    # Python's handler would only note Ctrl-C for later. A command that has work to save sets its own handler.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _open_closed_streams()
    set_launchers()
    return _native.command(["forkflush", *sys.argv[1:]])


def _open_closed_streams() -> None:
    """Opens the null device as each standard stream that the caller has closed, as a Rust program does.

    Otherwise, a file that is opened later would get that descriptor and be taken for the stream.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


@functools.cache
def set_launchers() -> None:
    """Tells the library how to start the command, the compile helper and pip.

    The library cannot just start its own executable again, because here that executable is Python.
    """
    compile_helper = None
    # In a frozen application, `sys.executable` is the application.
    if sys.executable and not getattr(sys, "frozen", False):
        script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_compile_helper.py")
        # With -I, the child imports nothing from the current folder, which may hold what an agent wrote.
        compile_helper = (sys.executable, ["-I", "-S", script, os.path.abspath(_native.__file__)])
        if importlib.util.find_spec("pip") is not None:
            _native.use_pip_of(sys.executable)
    _native.set_launchers(_console_script(), compile_helper)


def _console_script() -> str:
    """Returns the path of the installed `forkflush` command, through which an agent program reaches its tools."""
    name = "forkflush.exe" if os.name == "nt" else "forkflush"
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))]
    if sys.argv and os.path.basename(sys.argv[0]) in ("forkflush", name):
        folders.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            return path
    return name
