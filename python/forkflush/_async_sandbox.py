"""`AsyncSandbox` and `run_all_async`."""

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
def _threads(process: int) -> ThreadPoolExecutor:
    """Not the loop's own pool, which long calls would fill. A child of `os.fork()` has none of its parent's threads."""
    return ThreadPoolExecutor(32 + (os.cpu_count() or 1), thread_name_prefix="forkflush")


async def on_thread(work: Callable[[], T]) -> T:
    """Awaits blocking calls of forkflush. Cancelling the task stops them."""
    stop = _native.Stop()
    try:
        return await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), stop.call, work)
    finally:
        stop.stop()


class AsyncSandbox:
    """A `Sandbox` whose methods are awaited. It takes the same arguments.

    Calls on one sandbox run in the order in which they were begun. Cancelling a task, as `asyncio.wait_for` does,
    stops its call, and a call that is stopped changes nothing.

    The constructor blocks while it copies `dir` and fetches `packages`. `await AsyncSandbox.create(...)` does not.
    """

    __slots__ = ("__weakref__", "_turns", "sync")

    sync: Sandbox
    """The same sandbox, for code that blocks."""
    _turns: tuple[asyncio.AbstractEventLoop, asyncio.Lock] | None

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
        self._turns = None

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
        """The constructor, awaited."""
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
        """The same sandbox, with methods that are awaited."""
        if not isinstance(sandbox, Sandbox):
            raise _arguments.wrong_type("sandbox", "a Sandbox", sandbox)
        wrapper = object.__new__(cls)
        wrapper.sync = sandbox
        wrapper._turns = None
        return wrapper

    async def run(self, command: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs a command line in the shell. See `Sandbox.run`."""
        return await self._in_turn(lambda: self.sync.run(command, time=time, stdin=stdin))

    async def python(self, code: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs code in the interpreter. See `Sandbox.python`."""
        return await self._in_turn(lambda: self.sync.python(code, time=time, stdin=stdin))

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
        return await self._in_turn(lambda: self.sync.exec(args, cwd=cwd, env=env, stdin=stdin, time=time))

    async def read(self, path: StrPath) -> bytes:
        """A file's bytes. See `Sandbox.read`."""
        return await self._in_turn(lambda: self.sync.read(path))

    async def write(self, path: StrPath, content: Data) -> None:
        """Replaces or creates a file. See `Sandbox.write`."""
        await self._in_turn(lambda: self.sync.write(path, content))

    async def fork(self, *, seed: int | None = None) -> "AsyncSandbox":
        """A copy with the same files and variables. See `Sandbox.fork`."""
        return self.wrap(await self._in_turn(lambda: self.sync.fork(seed=seed)))

    async def forks(self, count: int, *, seeds: Iterable[int] | None = None) -> "list[AsyncSandbox]":
        """That many copies. See `Sandbox.forks`."""
        return [self.wrap(child) for child in await self._in_turn(lambda: self.sync.forks(count, seeds=seeds))]

    async def snapshot(self) -> str:
        """Keeps the whole state in the store, and returns its id. See `Sandbox.snapshot`."""
        return await self._in_turn(self.sync.snapshot)

    async def diff(self, since: "AsyncSandbox | Sandbox | str | None" = None) -> list[Change]:
        """How `/workspace` has changed. See `Sandbox.diff`."""
        before = since.sync if isinstance(since, AsyncSandbox) else since
        return await self._in_turn(lambda: self.sync.diff(before))

    async def export(self, dir: StrPath, *, overwrite: bool = False) -> None:
        """Writes the files of `/workspace` into a folder of the host. See `Sandbox.export`."""
        await self._in_turn(lambda: self.sync.export(dir, overwrite=overwrite))

    async def close(self) -> None:
        """Frees the sandbox's memory, once the calls that were begun earlier have ended."""
        await self._in_turn(self.sync.close)

    @property
    def closed(self) -> bool:
        """Whether `close` was called."""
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

    async def _in_turn(self, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        turns = self._turns
        # A lock belongs to one loop, and a sandbox may outlast an `asyncio.run`.
        if turns is None or turns[0] is not loop:
            turns = self._turns = (loop, asyncio.Lock())
        async with turns[1]:
            return await on_thread(work)


async def run_all_async(
    sandboxes: Iterable[AsyncSandbox],
    command: str | Iterable[str] | None = None,
    *,
    python: str | Iterable[str] | None = None,
    time: Time | None = None,
) -> list[Completed]:
    """`run_all`, awaited. Cancelling the task stops the calls that have not ended."""
    blocking = []
    for sandbox in _arguments.items("sandboxes", sandboxes):
        if not isinstance(sandbox, AsyncSandbox):
            raise _arguments.wrong_type("each of the sandboxes", "an AsyncSandbox", sandbox)
        blocking.append(sandbox.sync)
    return await on_thread(lambda: run_all(blocking, command, python=python, time=time))
