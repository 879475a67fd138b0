"""`Sandbox` and `run_all`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from . import _arguments, _native
from ._arguments import Data, StrPath, Time
from ._host import host
from ._results import Change, Completed
from .errors import Error, InvalidError

if TYPE_CHECKING:
    from typing_extensions import Self


class Sandbox:
    """A workspace, a shell and a Python interpreter in WebAssembly, whose state lasts from one call to the next.

    What a guest does is a result, never an exception. The same calls give the same results under any load. Threads may
    share a sandbox, and their calls take turns.

    Args:
        dir: A folder to copy into `/workspace`, but for `.git` and what `.gitignore` names. It is never written to.
        files: Paths and their contents, written on top of `dir` or `snapshot`.
        snapshot: What `snapshot()` returned, or any name that the command takes, such as `"last:best"`. A sandbox's
            snapshot brings its own limits, variables, seed and packages, which the arguments below override.
        store: The store's folder. The default is `$FORKFLUSH_STORE`, or else `.forkflush`.
        time: The limit of each call in virtual time: seconds, or a text such as `"5min"`.
        memory: The limit of each call's memory: bytes, or a text such as `"512MiB"`.
        env: Environment variables. None of the host's are passed on.
        seed: Decides the random bytes that guests get.
        packages: Pure-Python packages such as `["attrs>=23"]`, which pip fetches the first time.
    """

    __slots__ = ("__weakref__", "_host", "_live", "_start")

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
        if dir is not None and snapshot is not None:
            raise InvalidError("a sandbox cannot start from both a folder and a snapshot", "leave out dir or snapshot")
        folder = None if dir is None else _arguments.host_path("dir", dir)
        name = None if snapshot is None else _arguments.text("snapshot", snapshot)
        contents = {} if files is None else _arguments.files(files)
        settings: _native._Settings = {
            "time": None if time is None else _arguments.seconds(time),
            "memory": None if memory is None else _arguments.memory(memory),
            "env": _arguments.variables(env),
            "seed": None if seed is None else _arguments.integer("seed", seed),
            "packages": None,
        }
        if packages is not None:
            settings["packages"] = [_arguments.text("a package", it) for it in _arguments.items("packages", packages)]

        self._host = host(None if store is None else _arguments.host_path("store", store))
        if folder is not None:
            name, left_out = self._host.import_folder(folder)
            _warn(left_out)
        self._live, notices = _native.Live.open(self._host, name, settings)
        _warn(notices)
        for path, content in contents.items():
            self._live.write(path, content)
        self._start = self._live.files()

    def run(self, command: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs a command line in the shell, whose directory, variables and functions last."""
        if not isinstance(command, str):
            raise _arguments.wrong_type("command", "a str (`exec` takes a list of arguments)", command)
        _arguments.without_nul("the command", command)
        return Completed(*self._live.run(command, _seconds(time), _input(stdin)))

    def python(self, code: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs code in the interpreter, whose variables last. The value of a last expression is printed.

        A call that meets a limit leaves the variables as they were.
        """
        if not isinstance(code, str):
            raise _arguments.wrong_type("code", "a str", code)
        return Completed(*self._live.python(code, _seconds(time), _input(stdin)))

    def exec(
        self,
        args: Sequence[StrPath],
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Data | None = None,
        time: Time | None = None,
    ) -> Completed:
        """Runs a program with its arguments, which need no quoting. It neither sees nor changes the shell's state.

        `cwd` is absolute or relative to `/workspace`, and `env` adds to the sandbox's variables for this call.
        """
        if isinstance(args, str):
            raise _arguments.wrong_type("args", "a list (`run` takes a command line)", args)
        words = [_arguments.guest_path("an argument", word) for word in _arguments.items("args", args)]
        for word in words:
            _arguments.without_nul("an argument", word)
        if not words:
            raise InvalidError("args is empty", 'name a program, as in ["ls", "-l"]')
        folder = "/workspace" if cwd is None else _arguments.guest_path("cwd", cwd)
        return Completed(*self._live.exec(words, folder, _arguments.variables(env), _seconds(time), _input(stdin)))

    def read(self, path: StrPath) -> bytes:
        """A file's bytes. The path is absolute or relative to `/workspace`, wherever the shell is."""
        return self._live.read(_arguments.guest_path("path", path))

    def write(self, path: StrPath, content: Data) -> None:
        """Replaces or creates a file, and the directories above it. Text is written as UTF-8."""
        self._live.write(_arguments.guest_path("path", path), _arguments.data("content", content))

    def fork(self, *, seed: int | None = None) -> "Sandbox":
        """A copy with the same files and variables. Neither sees what the other does from now on.

        Without a new `seed`, the copy draws the same random bytes as this sandbox would.
        """
        child = object.__new__(type(self))
        child._live = self._live.fork(None if seed is None else _arguments.integer("seed", seed))
        child._host = self._host
        child._start = self._start
        return child

    def forks(self, count: int, *, seeds: Iterable[int] | None = None) -> "list[Sandbox]":
        """That many copies of one state. `seeds`, such as `range(count)`, has a new seed for each."""
        count = _arguments.integer("count", count)
        chosen = [None] * count if seeds is None else list(seeds)
        if len(chosen) != count:
            raise InvalidError(f"there are {len(chosen)} seeds for {count} forks", "give one seed for each")
        # Another thread may use this sandbox meanwhile.
        state = self.fork()
        return [state.fork(seed=seed) for seed in chosen]

    def snapshot(self) -> str:
        """Keeps the whole state in the store, and returns its id for `Sandbox(snapshot=...)` in any process."""
        return self._live.snapshot()

    def diff(self, since: "Sandbox | str | None" = None) -> list[Change]:
        """How `/workspace` differs from that of another sandbox or a snapshot, sorted by path.

        The default is the workspace with which this sandbox, or the one that it was forked from, was created.
        """
        if since is None:
            before = self._start
        elif isinstance(since, Sandbox):
            if since._host is not self._host:
                raise InvalidError("the two sandboxes have different stores", "create both with the same store")
            before = since._live.files()
        elif isinstance(since, str):
            before = since
        else:
            raise _arguments.wrong_type("since", "a Sandbox or a snapshot's id", since)
        return [Change(path, kind) for path, kind in self._live.diff(before)]

    def export(self, dir: StrPath, *, overwrite: bool = False) -> None:
        """Writes the files of `/workspace` into a folder of the host, and deletes none there.

        Without `overwrite`, nothing is written if a file there has other content. It leaves out `.git` and symlinks
        that may point outside the folder, with a warning.
        """
        try:
            left_out = self._live.export(_arguments.host_path("dir", dir), overwrite)
        except Error as error:
            if error.hint is not None:
                error.hint = error.hint.replace("--overwrite", "overwrite=True")
            raise
        _warn(left_out)

    def close(self) -> None:
        """Frees the sandbox's memory now, and not only when it is collected. Its forks and snapshots are unaffected."""
        self._live.close()

    @property
    def closed(self) -> bool:
        """Whether `close` was called."""
        return self._live.is_closed()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __copy__(self) -> "Sandbox":
        return self.fork()

    def __deepcopy__(self, memo: object) -> "Sandbox":
        return self.fork()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Sandbox cannot be pickled; pass its snapshot(), and open that with Sandbox(snapshot=...)")

    def __repr__(self) -> str:
        state = "closed " if self.closed else ""
        return f"<{state}forkflush.Sandbox from {self._start[:12]}, store={str(self._host.dir)!r}>"


def run_all(
    sandboxes: Iterable[Sandbox],
    command: str | Iterable[str] | None = None,
    *,
    python: str | Iterable[str] | None = None,
    time: Time | None = None,
) -> list[Completed]:
    """Runs a shell command, or `python` code, in each sandbox, on all cores. The results are in the sandboxes' order.

    Give one text for all, or a list with one for each. If it is interrupted, the calls that had ended keep their
    effects, and the other sandboxes are as they were.
    """
    if (command is None) == (python is None):
        raise TypeError("run_all takes either a command or python=")
    lives = []
    for sandbox in _arguments.items("sandboxes", sandboxes):
        if not isinstance(sandbox, Sandbox):
            raise _arguments.wrong_type("each of the sandboxes", "a Sandbox", sandbox)
        lives.append(sandbox._live)
    if len(set(lives)) < len(lives):
        raise InvalidError("a sandbox is listed twice, so its calls would have no order", "list its forks() instead")
    if any(live.is_closed() for live in lives):
        raise InvalidError("one of the sandboxes is closed")

    name, given = ("command", command) if python is None else ("python", python)
    if isinstance(given, str):
        texts = [given] * len(lives)
    else:
        texts = [_arguments.text(f"each item of {name}", text) for text in _arguments.items(name, given)]
    if len(texts) != len(lives):
        raise InvalidError(f"{name} has {len(texts)} items for {len(lives)} sandboxes", "give one, or one for each")
    if python is None:
        for text in texts:
            _arguments.without_nul("a command", text)
    calls = list(zip(lives, texts, strict=True))
    return [Completed(*fields) for fields in _native.run_all(calls, python is not None, _seconds(time))]


def _seconds(time: Time | None) -> float | None:
    return None if time is None else _arguments.seconds(time)


def _input(stdin: Data | None) -> bytes | None:
    return None if stdin is None else _arguments.data("stdin", stdin)


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
