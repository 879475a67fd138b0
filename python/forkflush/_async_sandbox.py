"""The asyncio interface, which runs the blocking calls of `Sandbox` on a pool of threads."""

import asyncio
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from . import _arguments, _native
from ._arguments import Data, StrPath, Time
from ._results import Change, Completed
from ._sandbox import Sandbox, run_all

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")


@functools.cache
def _thread_pool(process_id: int) -> ThreadPoolExecutor:
    """Returns this process's pool. Long calls would fill the event loop's own pool.

    The cache is keyed by `process_id`, because a child of `os.fork()` has none of its parent's threads.
    """
    return ThreadPoolExecutor(32 + (os.cpu_count() or 1), thread_name_prefix="forkflush")


async def on_thread(work: Callable[[], T]) -> T:
    """Runs `work` on a thread. Cancelling the asyncio task stops the forkflush calls that `work` makes."""
    stop = _native.Stop()
    try:
        return await asyncio.get_running_loop().run_in_executor(_thread_pool(os.getpid()), stop.call, work)
    finally:
        stop.stop()


class AsyncSandbox:
    """A `Sandbox` whose methods are awaited. It takes the same arguments as `Sandbox`.

    Calls on one sandbox run in the order in which they were started. Cancelling an asyncio task, as `asyncio.wait_for`
    does, stops its call, and a stopped call changes nothing.

    The constructor blocks while it copies `dir` and fetches `packages`. `await AsyncSandbox.create(...)` does not.
    """

    __slots__ = ("__weakref__", "_loop_and_lock", "sync")

    sync: Sandbox
    """The same sandbox as a `Sandbox`, whose methods block."""
    _loop_and_lock: tuple[asyncio.AbstractEventLoop, asyncio.Lock] | None

    def __init__(
        self,
        dir: StrPath | None = None,
        *,
        files: Mapping[str, Data] | None = None,
        snapshot: str | None = None,
        store: StrPath | None = None,
        time: Time | None = None,
        memory: int | str | None = None,
        env: Mapping[str, str] | None = None,
        seed: int | None = None,
        packages: Iterable[str] | None = None,
    ) -> None:
        self.sync = Sandbox(
            dir,
            files=files,
            snapshot=snapshot,
            store=store,
            time=time,
            memory=memory,
            env=env,
            seed=seed,
            packages=packages,
        )
        self._loop_and_lock = None

    @classmethod
    async def create(
        cls,
        dir: StrPath | None = None,
        *,
        files: Mapping[str, Data] | None = None,
        snapshot: str | None = None,
        store: StrPath | None = None,
        time: Time | None = None,
        memory: int | str | None = None,
        env: Mapping[str, str] | None = None,
        seed: int | None = None,
        packages: Iterable[str] | None = None,
    ) -> "AsyncSandbox":
        """Creates a sandbox without blocking the event loop. See `Sandbox` for the arguments."""
        construct = functools.partial(
            cls,
            dir,
            files=files,
            snapshot=snapshot,
            store=store,
            time=time,
            memory=memory,
            env=env,
            seed=seed,
            packages=packages,
        )
        return await on_thread(construct)

    @classmethod
    def wrap(cls, sandbox: Sandbox) -> "AsyncSandbox":
        """Returns an `AsyncSandbox` for an existing `Sandbox`. The two share one state, and nothing is copied."""
        if not isinstance(sandbox, Sandbox):
            raise _arguments.wrong_type("sandbox", "a Sandbox", sandbox)
        wrapper = object.__new__(cls)
        wrapper.sync = sandbox
        wrapper._loop_and_lock = None
        return wrapper

    async def run(self, command: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs a command line in the shell. See `Sandbox.run`."""
        return await self._call_in_order(lambda: self.sync.run(command, time=time, stdin=stdin))

    async def python(self, code: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs code in the interpreter. See `Sandbox.python`."""
        return await self._call_in_order(lambda: self.sync.python(code, time=time, stdin=stdin))

    async def exec(
        self,
        args: Sequence[StrPath],
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Data | None = None,
        time: Time | None = None,
    ) -> Completed:
        """Runs a program with its arguments. See `Sandbox.exec`."""
        return await self._call_in_order(lambda: self.sync.exec(args, cwd=cwd, env=env, stdin=stdin, time=time))

    async def read(self, path: StrPath) -> bytes:
        """Returns a file's bytes. See `Sandbox.read`."""
        return await self._call_in_order(lambda: self.sync.read(path))

    async def write(self, path: StrPath, content: Data) -> None:
        """Replaces or creates a file. See `Sandbox.write`."""
        await self._call_in_order(lambda: self.sync.write(path, content))

    async def fork(self, *, seed: int | None = None) -> "AsyncSandbox":
        """Returns an independent copy of the whole state. See `Sandbox.fork`."""
        return self.wrap(await self._call_in_order(lambda: self.sync.fork(seed=seed)))

    async def forks(self, count: int, *, seeds: Iterable[int] | None = None) -> "list[AsyncSandbox]":
        """Returns `count` independent copies of the whole state. See `Sandbox.forks`."""
        children = await self._call_in_order(lambda: self.sync.forks(count, seeds=seeds))
        return [self.wrap(child) for child in children]

    async def snapshot(self) -> str:
        """Saves the whole state in the store, and returns its id. See `Sandbox.snapshot`."""
        return await self._call_in_order(self.sync.snapshot)

    async def diff(self, since: "AsyncSandbox | Sandbox | str | None" = None) -> list[Change]:
        """Lists the files of `/workspace` that have changed. See `Sandbox.diff`."""
        before = since.sync if isinstance(since, AsyncSandbox) else since
        return await self._call_in_order(lambda: self.sync.diff(before))

    async def export(self, dir: StrPath, *, overwrite: bool = False) -> None:
        """Writes the files of `/workspace` into a folder of the host. See `Sandbox.export`."""
        await self._call_in_order(lambda: self.sync.export(dir, overwrite=overwrite))

    async def close(self) -> None:
        """Frees the sandbox's memory, once the calls that were started earlier have ended."""
        await self._call_in_order(self.sync.close)

    @property
    def closed(self) -> bool:
        """Whether the sandbox has been closed."""
        return self.sync.closed

    async def __aenter__(self) -> "Self":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __copy__(self) -> "AsyncSandbox":
        return self.wrap(self.sync.fork())

    def __deepcopy__(self, memo: object) -> "AsyncSandbox":
        return self.wrap(self.sync.fork())

    def __repr__(self) -> str:
        return repr(self.sync).replace("Sandbox", "AsyncSandbox", 1)

    async def _call_in_order(self, work: Callable[[], T]) -> T:
        """Runs `work` on a thread, after the calls on this sandbox that were started earlier."""
        loop = asyncio.get_running_loop()
        loop_and_lock = self._loop_and_lock
        # A lock belongs to one loop, and a sandbox may outlast an `asyncio.run`.
        if loop_and_lock is None or loop_and_lock[0] is not loop:
            loop_and_lock = (loop, asyncio.Lock())
            self._loop_and_lock = loop_and_lock
        _, lock = loop_and_lock
        async with lock:
            return await on_thread(work)


async def run_all_async(
    sandboxes: Iterable[AsyncSandbox],
    command: str | Iterable[str] | None = None,
    *,
    python: str | Iterable[str] | None = None,
    time: Time | None = None,
) -> list[Completed]:
    """Runs a shell command, or `python` code, in each sandbox. See `run_all`.

    Cancelling the asyncio task stops the calls that have not ended.
    """
    sync_sandboxes = []
    for sandbox in _arguments.items("sandboxes", sandboxes):
        if not isinstance(sandbox, AsyncSandbox):
            raise _arguments.wrong_type("each of the sandboxes", "an AsyncSandbox", sandbox)
        sync_sandboxes.append(sandbox.sync)
    return await on_thread(lambda: run_all(sync_sandboxes, command, python=python, time=time))
