"""Stops the threads that a live interpreter's call has left running, so that later calls do not wait for them.

A thread's stack cannot be kept. What the standard library has built on threads is made to start new ones when it is
next used or, where its processes are gone too, to say that it has ended.
"""

import _thread
import sys
import threading
import time
from typing import Any

import _forkflush_kernel as kernel

from _forkflush.posix import forking

# In virtual seconds: once to finish what they are at, and once more to leave their `with` blocks.
GRACE = 0.005
# A package whose import was cut short can seldom be imported again.
GRACES_FOR_IMPORTS = 400
ENDED = "its workers were stopped at the end of the call that started them; make a new pool"


def stop_threads() -> int:
    """Return how many were stopped."""
    for _ in range(GRACES_FOR_IMPORTS):
        time.sleep(GRACE)
        if not vars(sys.modules["_frozen_importlib"])["_module_locks"]:
            break
    count = kernel.other_threads()
    if count == 0:
        return 0
    executors = [executor for thread in threading.enumerate() if (executor := executor_of(thread))]
    # Those that compute then give back their locks.
    kernel.raise_in_other_threads(SystemExit)
    time.sleep(GRACE)

    for thread, frame in sys._current_frames().items():
        if thread != _thread.get_ident():
            leave_condition(frame)
    kernel.forget_threads()
    forking.mark_other_threads_done()
    threading._after_fork()  # type: ignore[attr-defined]
    for executor in executors:
        reset_executor(executor)
    reset_multiprocessing()
    return count


def leave_condition(frame: Any) -> None:
    """A waiter that is gone would use up the next `notify`, as of a `queue.Queue`."""
    if frame.f_code is threading.Condition.wait.__code__:
        waiters, waiter = frame.f_locals["self"]._waiters, frame.f_locals.get("waiter")
        if waiter in waiters:
            waiters.remove(waiter)


def executor_of(thread: Any) -> Any:
    """Return the executor of `concurrent.futures` that a thread works for, or None."""
    if type(thread).__module__ == "concurrent.futures.process":
        return thread.executor_reference()
    if getattr(getattr(thread, "_target", None), "__module__", None) == "concurrent.futures.thread":
        return thread._args[0]()
    return None


def reset_executor(executor: Any) -> None:
    if hasattr(executor, "_idle_semaphore"):
        executor._threads.clear()
        executor._idle_semaphore = threading.Semaphore(0)
    else:
        executor._broken = ENDED


def reset_multiprocessing() -> None:
    util = sys.modules.get("multiprocessing.util")
    for finalizer in list(util._finalizer_registry.values()) if util else []:
        owner = finalizer._weakref() if hasattr(finalizer, "_weakref") else None
        name = getattr(finalizer._callback, "__qualname__", "")
        if name == "Pool._terminate_pool":
            # It would wait for a lock that a worker held when it was stopped.
            finalizer.cancel()
            if owner is not None:
                owner._state = "TERMINATE"
        elif name == "Queue._finalize_close" and owner is not None:
            # The next `put` then starts another thread to feed its pipe.
            finalizer.cancel()
            owner._thread = None
