"""A pool that asks for more workers than the sandbox has room for runs with fewer. There is one CPU anyway."""

import os
import signal
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import _forkflush_kernel as kernel

from _forkflush import room

# A larger pool could take all the room. It leaves some, for a manager or for the programs that its workers run.
SMALL_POOL = 4
SPARE_PROCESSES = 2


@contextmanager
def holding_room(processes: int) -> Iterator[None]:
    """Take the places and the memory of that many copies of this process, since the kernel tells neither limit."""
    attempts = [kernel.fork(kernel.pause) for _ in range(processes)]
    try:
        yield
    finally:
        for pid in [pid for error, pid in attempts if error == 0]:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def start_if_room(start: Callable[[], object]) -> bool:
    room.impatient_threads.add(get_ident())
    try:
        start()
    except OSError as error:
        if error.errno not in room.CAUSES:
            raise
        return False
    finally:
        room.impatient_threads.discard(get_ident())
    return True


def start_workers(wanted: int, start_one: Callable[[], object]) -> int:
    """Return how many were started, which is at least one."""
    start_one()
    started = 1
    with holding_room(SPARE_PROCESSES if wanted > SMALL_POOL else 0):
        while started < wanted and start_if_room(start_one):
            started += 1
    return started


def patch_pool(module: Any) -> None:
    fill = module.Pool._repopulate_pool

    def fill_as_far_as_possible(pool: Any) -> None:
        def start_one() -> None:
            pool._processes = len(pool._pool) + 1
            fill(pool)

        pool._processes = start_workers(pool._processes, start_one)

    module.Pool._repopulate_pool = fill_as_far_as_possible
    module.ThreadPool._repopulate_pool = fill


def patch_executor(module: Any) -> None:
    add_worker = module.ProcessPoolExecutor._adjust_process_count

    # Forked workers all start at once.
    def launch_processes(executor: Any) -> None:
        executor._max_workers = start_workers(executor._max_workers, executor._spawn_process)

    # Spawned workers start as they are needed.
    def adjust_process_count(executor: Any) -> None:
        if not executor._processes:
            add_worker(executor)
        elif not start_if_room(lambda: add_worker(executor)):
            executor._max_workers = len(executor._processes)

    module.ProcessPoolExecutor._launch_processes = launch_processes
    module.ProcessPoolExecutor._adjust_process_count = adjust_process_count
