"""`BackgroundRun`: a run that a thread of this process drives."""

import asyncio
import atexit
import threading
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any

from ._run import Run
from ._session import Event, Session
from .errors import CancelledError

_POLL_SECONDS = 0.02


class BackgroundRun:
    """A run that works on a thread of its own. `start_run` and `start_resume` return one.

    Iterate over it, with `for` or `async for`, to get all of the run's events from the first. Call `wait()`, or `await`
    it, to get the `Run` at the end. Iterating and waiting both raise the error that stopped the run, unless you stopped
    it with `stop()`.

    The run also stops when you press Ctrl-C while iterating or waiting, when an asyncio task that awaits it is
    cancelled, when its `with` block ends, and when the process ends. A stopped run can be resumed.

    Any Python objects that take part in the run are called on the run's thread, and not on yours.
    """

    def __init__(
        self, make_session: Callable[[Callable[[Event], None]], Session], finish: Callable[[Session], Run]
    ) -> None:
        self._session = make_session(self._add_event)
        self._events: list[Event] = []
        self._run_id: str | None = None
        self._error: BaseException | None = None
        self._is_done = False
        self._was_stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._drive, args=(finish,), name="forkflush-run", daemon=True)
        atexit.register(self.stop)
        self._thread.start()

    @property
    def done(self) -> bool:
        """Whether the run has finished or stopped."""
        return self._is_done

    @property
    def run(self) -> Run:
        """The stored `Run`, which you can read or give hints while it works.

        Reading this property waits until the starting solution has been scored.
        """
        self._wait_until(lambda: self._run_id is not None or self._is_done)
        if self._run_id is None:
            raise self._error or CancelledError("the run was stopped before it had started")
        return Run(self._run_id, store=self._session.host.dir)

    def wait(self, timeout: float | None = None) -> Run:
        """Waits until the run has finished or stopped, and returns it.

        If that takes more than `timeout` seconds, this raises `TimeoutError`, and the run continues.
        """
        if not self._wait_until(lambda: self._is_done, timeout):
            raise TimeoutError(f"the run has not ended within {timeout} seconds")
        self._raise_failure()
        return self.run

    def stop(self) -> None:
        """Stops the run, and waits until it can be resumed, which includes any call to an object in progress."""
        self._ask_to_stop()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def __iter__(self) -> Iterator[Event]:
        seen = 0
        while self._wait_for_event(seen):
            yield self._events[seen]
            seen += 1
        self._raise_failure()

    async def __aiter__(self) -> AsyncIterator[Event]:
        seen = 0
        while await self._wait_for_event_async(seen):
            yield self._events[seen]
            seen += 1
        self._raise_failure()

    def __await__(self) -> Generator[Any, None, Run]:
        return self._wait_async().__await__()

    def __enter__(self) -> "BackgroundRun":  # noqa: PYI034 (Python 3.10 has no Self)
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _drive(self, finish: Callable[[Session], Run]) -> None:
        try:
            self._run_id = finish(self._session).id
        except BaseException as error:  # noqa: BLE001 (the error is raised again in whoever waits for the run)
            self._error = error
        atexit.unregister(self.stop)
        with self._changed:
            self._is_done = True
            self._changed.notify_all()

    def _add_event(self, event: Event) -> None:
        with self._changed:
            self._events.append(event)
            self._run_id = event.run or self._run_id
            self._changed.notify_all()

    def _ask_to_stop(self) -> None:
        self._was_stopped = True
        self._session.stop()

    def _raise_failure(self) -> None:
        if self._error is None:
            return
        is_requested_stop = self._was_stopped and isinstance(self._error, CancelledError)
        if not is_requested_stop:
            raise self._error

    def _wait_for_event(self, index: int) -> bool:
        """Waits for the event at `index`. Returns False if the run has ended without it."""
        self._wait_until(lambda: index < len(self._events) or self._is_done)
        return index < len(self._events)

    async def _wait_for_event_async(self, index: int) -> bool:
        await self._poll_until(lambda: index < len(self._events) or self._is_done)
        return index < len(self._events)

    async def _wait_async(self) -> Run:
        await self._poll_until(lambda: self._is_done)
        return self.wait()

    def _wait_until(self, condition: Callable[[], bool], timeout: float | None = None) -> bool:
        try:
            with self._changed:
                return self._changed.wait_for(condition, timeout)
        except KeyboardInterrupt:
            self.stop()
            raise

    async def _poll_until(self, condition: Callable[[], bool]) -> None:
        """Waits for `condition` by polling, which ties up no thread and works in any event loop."""
        try:
            while not condition():
                await asyncio.sleep(_POLL_SECONDS)
        except asyncio.CancelledError:
            self._ask_to_stop()
            while not self._is_done:
                await asyncio.sleep(_POLL_SECONDS)
            raise
