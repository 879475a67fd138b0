"""How `multiprocessing` starts a process. The default is to fork, which is fastest and imports nothing again."""

import atexit
import functools
import os
from typing import Any

from _forkflush import room
from _forkflush.posix import forking


def patch_context(context: Any) -> None:
    fork = context._concrete_contexts["fork"]
    context._default_context._default_context = fork
    context._get_platform_default_context = lambda: fork
    context.BaseContext.get_all_start_methods = context.DefaultContext.get_all_start_methods = get_all_start_methods
    # A server would need sockets. What its children see is what spawned ones do.
    context.ForkServerProcess._Popen = staticmethod(context.SpawnProcess._Popen)
    context.ForkServerContext._check_available = context.BaseContext._check_available


def get_all_start_methods(context: object) -> list[str]:
    return ["fork", "spawn", "forkserver"]


def patch_fork(popen_fork: Any) -> None:
    util = popen_fork.util

    def launch(popen: Any, process: Any) -> None:
        # Each side learns of the other's end when the pipe that it reads has no writer left.
        sentinel, held_by_child = os.pipe()
        childs_sentinel, held_by_parent = os.pipe()
        parents_ends = (sentinel, held_by_parent)

        def run_child() -> int:
            util.close_fds(*parents_ends)
            atexit._clear()
            atexit.register(util._exit_function)
            try:
                return int(process._bootstrap(parent_sentinel=childs_sentinel))
            finally:
                atexit._run_exitfuncs()

        try:
            popen.pid = room.start_when_possible(lambda: forking.fork(run_child))
        except BaseException:
            util.close_fds(*parents_ends)
            raise
        finally:
            util.close_fds(held_by_child, childs_sentinel)
        popen.sentinel = sentinel
        popen.finalizer = util.Finalize(popen, util.close_fds, parents_ends)

    popen_fork.Popen._launch = launch


def do_without_tracker(resource_tracker: Any) -> None:
    """That process removes named semaphores and shared memory, and there are none."""
    resource_tracker.getfd = functools.cache(lambda: os.open(os.devnull, os.O_WRONLY))
    resource_tracker.ensure_running = lambda: None
