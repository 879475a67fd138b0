"""Semaphores between processes. Each is a pipe that holds a byte for each unit of its value."""

from __future__ import annotations

import os
import select
import time
from _thread import get_ident
from typing import Any

import _forkflush_kernel as kernel
from _forkflush.errors import check

RECURSIVE_MUTEX = 0
TOKEN = b"."
LONGEST_POLL_SECONDS = 86400

flags: dict[str, int] = {}


class SemLock:
    # What a pipe holds.
    SEM_VALUE_MAX = 65536
    # It is reached only through its descriptors, so nothing is left to clean up.
    name = None
    ends: tuple[int, ...] = ()

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        if not 0 <= value <= self.SEM_VALUE_MAX:
            raise ValueError(f"a semaphore's value, or a queue's size, must be from 0 to {self.SEM_VALUE_MAX}")
        self.adopt(os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK), kind, maxvalue)
        os.write(self.ends[1], TOKEN * value)

    def adopt(self, ends: tuple[int, ...], kind: int, maxvalue: int) -> None:
        self.ends = ends
        self.kind = kind
        self.maxvalue = maxvalue
        self.count = 0
        self.last_thread = 0

    def __del__(self, close: Any = os.close) -> None:
        for fd in self.ends:
            close(fd)

    @property
    def handle(self) -> Any:
        """While a child is being spawned, this is what carries the pipe to it."""
        from multiprocessing import context, reduction

        if context.get_spawning_popen() is None:
            return self.ends[0]
        return [reduction.DupFd(fd) for fd in self.ends]

    @classmethod
    def _rebuild(cls, handle: Any, kind: int, maxvalue: int, name: str | None) -> SemLock:
        lock = cls.__new__(cls)
        lock.adopt(tuple(end.detach() for end in handle), kind, maxvalue)
        return lock

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        is_reentered = self.kind == RECURSIVE_MUTEX and self._is_mine()
        if not is_reentered and not self.take_token(timeout if block else 0):
            return False
        self.count += 1
        self.last_thread = get_ident()
        return True

    def take_token(self, timeout: float | None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            try:
                return bool(os.read(self.ends[0], 1))
            except BlockingIOError:
                pass
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                return False
            poller = select.poll()
            poller.register(self.ends[0], select.POLLIN)
            poller.poll(None if left is None else min(left, LONGEST_POLL_SECONDS) * 1000)

    def release(self) -> None:
        if self.kind == RECURSIVE_MUTEX:
            if not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
            if self.count > 1:
                self.count -= 1
                return
        elif self._get_value() >= self.maxvalue:
            raise ValueError("semaphore or lock released too many times")
        # Another thread may take the token as soon as it is written.
        self.count -= 1
        os.write(self.ends[1], TOKEN)

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _count(self) -> int:
        return self.count

    def _is_mine(self) -> bool:
        return self.count > 0 and self.last_thread == get_ident()

    def _get_value(self) -> int:
        error, tokens = kernel.unread_bytes(self.ends[0])
        check(error)
        return tokens

    def _is_zero(self) -> bool:
        return self._get_value() == 0

    def _after_fork(self) -> None:
        self.count = 0


def sem_unlink(name: str) -> None:
    """Do nothing, since no semaphore has a name."""
