"""Forks into a function, and runs the hooks of `os.register_at_fork` around that."""

from __future__ import annotations

import _imp
import _thread
import os
import sys

import _forkflush_kernel as kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Hook = Callable[[], object]

hooks: dict[str, list[Hook]] = {"before": [], "after_in_parent": [], "after_in_child": []}

# Whoever registers a hook may name this method of a lock.
kernel.add_lock_reset(_thread.LockType)
kernel.add_lock_reset(_thread.RLock)


def register_at_fork(**given: Hook) -> None:
    if not given:
        raise TypeError("At least one argument is required.")
    for moment, hook in given.items():
        if moment not in hooks:
            raise TypeError(f"register_at_fork() got an unexpected keyword argument {moment!r}")
        if not callable(hook):
            raise TypeError(f"{moment!r} must be callable, not {type(hook).__name__}")
    for moment, hook in given.items():
        hooks[moment].append(hook)


def run_hooks(chosen: list[Hook]) -> None:
    for hook in chosen:
        try:
            hook()
        except Exception:  # noqa: BLE001
            print(f"Exception ignored in atfork callback {hook!r}:", file=sys.stderr)
            sys.excepthook(*sys.exc_info())


def fork(child: Callable[[], int]) -> int:
    """Return the number of a copy of this process, which calls `child` and ends with the code that it returns."""
    from _forkflush.errors import check
    from _forkflush.posix import processes

    def run_child() -> None:
        _imp.release_lock()
        processes.groups_of_children.clear()
        reset_library()
        run_hooks(hooks["after_in_child"])
        os._exit(child())

    run_hooks(hooks["before"][::-1])
    _imp.acquire_lock()
    error, pid = kernel.fork(run_child)
    _imp.release_lock()
    run_hooks(hooks["after_in_parent"])
    check(error)
    processes.groups_of_children[pid] = processes.getpgrp()
    return pid


def join_other_threads() -> None:
    import threading

    this = threading.current_thread()
    while others := [it for it in threading.enumerate() if it is not this and not it.daemon and it.is_alive()]:
        others[0].join()


def mark_other_threads_done() -> None:
    if threading := sys.modules.get("threading"):
        for thread in threading.enumerate():
            is_gone = thread.ident not in (None, _thread.get_ident())
            if is_gone and not thread._os_thread_handle.is_done():
                thread._os_thread_handle._set_done()
        # CPython's own list of the threads to wait for at the end still has those.
        vars(threading)["_thread_shutdown"] = join_other_threads


def reset_library() -> None:
    """Do what CPython does in C, and what the library registers only where there is an `os.fork`."""
    mark_other_threads_done()
    if random := sys.modules.get("random"):
        random.seed()
    if events := sys.modules.get("asyncio.events"):
        loop, tasks = events._get_running_loop(), sys.modules["asyncio.tasks"]
        if loop and (task := tasks.current_task(loop)):
            tasks._leave_task(loop, task)
        events._set_running_loop(None)
        events.set_event_loop(None)
        sys.modules["signal"].set_wakeup_fd(-1)
