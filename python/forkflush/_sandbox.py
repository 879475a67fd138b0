"""The blocking interface to sandboxes: `Sandbox` and `run_all`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from . import _arguments, _native
from ._arguments import Data, StrPath, Time
from ._host import open_store
from ._results import Change, Completed
from .errors import Error, InvalidError

if TYPE_CHECKING:
    from typing_extensions import Self


class Sandbox:
    """A workspace, a shell and a Python interpreter in WebAssembly, whose state lasts from one call to the next.

    A program that fails, crashes or meets a limit raises no exception, so check the `Completed` that its call returns.
    The same calls give the same results under any load. Threads may share a sandbox, and their calls then run one at a
    time.

    Args:
        dir: A folder to copy into `/workspace`, without `.git` and what `.gitignore` names. The folder is never written
            to.
        files: A dict from paths to text or bytes, written on top of `dir` or `snapshot`.
        snapshot: In place of `dir`, an id from `snapshot()`, or any name that the command takes, such as `"last:best"`.
            A sandbox's snapshot brings its own limits, environment variables, seed and packages, which the arguments
            below override.
        store: The store's folder. The default is `$FORKFLUSH_STORE`, or else `.forkflush`.
        time: Each call's limit of virtual time, which counts instructions: seconds, a `timedelta`, or a string such as
            `"5min"`. The default is 10 seconds.
        memory: Each call's limit of memory: bytes, or a string such as `"512MiB"`. The default is 1 GiB.
        env: Environment variables. None of the host's are passed on.
        seed: The seed of the random bytes that programs in the sandbox get. The default is 0.
        packages: Pure-Python packages such as `["attrs>=23"]`, which pip fetches the first time.
    """

    __slots__ = ("__weakref__", "_host", "_initial_files", "_live")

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
        snapshot_name = None if snapshot is None else _arguments.text("snapshot", snapshot)
        contents = {} if files is None else _arguments.files(files)
        settings: _native._Settings = {
            "time": None if time is None else _arguments.seconds(time),
            "memory": None if memory is None else _arguments.memory(memory),
            "env": _arguments.env_variables(env),
            "seed": None if seed is None else _arguments.integer("seed", seed),
            "packages": None,
        }
        if packages is not None:
            requirements = _arguments.items("packages", packages)
            settings["packages"] = [_arguments.text("a package", requirement) for requirement in requirements]

        self._host = open_store(store)
        if folder is not None:
            snapshot_name, left_out = self._host.import_folder(folder)
            _warn(left_out)
        self._live, notices = _native.Live.open(self._host, snapshot_name, settings)
        _warn(notices)
        for path, content in contents.items():
            self._live.write(path, content)
        self._initial_files = self._live.files()

    def run(self, command: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs a command line in the shell, whose directory, variables and functions last between calls.

        Args:
            command: The command line.
            time: A limit of virtual time for this call, in place of the sandbox's limit.
            stdin: Text or bytes for standard input, which is otherwise empty.
        """
        if not isinstance(command, str):
            raise _arguments.wrong_type("command", "a str (`exec` takes a list of arguments)", command)
        _arguments.without_nul("the command", command)
        return Completed(*self._live.run(command, _seconds(time), _stdin_bytes(stdin)))

    def python(self, code: str, *, time: Time | None = None, stdin: Data | None = None) -> Completed:
        """Runs code in the Python interpreter, whose variables last between calls.

        The value of a final expression is printed. A call that meets a limit leaves the variables as they were. `time`
        and `stdin` are as for `run`.
        """
        if not isinstance(code, str):
            raise _arguments.wrong_type("code", "a str", code)
        return Completed(*self._live.python(code, _seconds(time), _stdin_bytes(stdin)))

    def exec(
        self,
        args: Sequence[StrPath],
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Data | None = None,
        time: Time | None = None,
    ) -> Completed:
        """Runs a program with a list of arguments, without seeing or changing the shell's state.

        Args:
            args: The program and its arguments, which need no quoting.
            cwd: The program's directory, absolute or relative to `/workspace`. The default is `/workspace`.
            env: Environment variables to add to the sandbox's, for this call only.
            stdin: Text or bytes for standard input, which is otherwise empty.
            time: A limit of virtual time for this call, in place of the sandbox's limit.
        """
        if isinstance(args, str):
            raise _arguments.wrong_type("args", "a list (`run` takes a command line)", args)
        words = [_arguments.guest_path("an argument", word) for word in _arguments.items("args", args)]
        for word in words:
            _arguments.without_nul("an argument", word)
        if not words:
            raise InvalidError("args is empty", 'name a program, as in ["ls", "-l"]')
        folder = "/workspace" if cwd is None else _arguments.guest_path("cwd", cwd)
        variables = _arguments.env_variables(env)
        return Completed(*self._live.exec(words, folder, variables, _seconds(time), _stdin_bytes(stdin)))

    def read(self, path: StrPath) -> bytes:
        """Returns a file's bytes, or raises `FileError`.

        A relative path starts in `/workspace`, whatever the shell's directory is.
        """
        return self._live.read(_arguments.guest_path("path", path))

    def write(self, path: StrPath, content: Data) -> None:
        """Replaces or creates a file, and makes any missing directories above it.

        Text is written as UTF-8. A relative path starts in `/workspace`. A failure raises `FileError`.
        """
        self._live.write(_arguments.guest_path("path", path), _arguments.data("content", content))

    def fork(self, *, seed: int | None = None) -> "Sandbox":
        """Returns an independent copy with the same files, shell and Python variables.

        Without a new `seed`, the copy draws the same random bytes as this sandbox would.
        """
        child = object.__new__(type(self))
        child._live = self._live.fork(None if seed is None else _arguments.integer("seed", seed))
        child._host = self._host
        child._initial_files = self._initial_files
        return child

    def forks(self, count: int, *, seeds: Iterable[int] | None = None) -> "list[Sandbox]":
        """Returns `count` independent copies of the present state. See `fork`.

        `seeds`, such as `range(count)`, gives a new seed for each copy.
        """
        count = _arguments.integer("count", count)
        child_seeds = [None] * count if seeds is None else list(seeds)
        if len(child_seeds) != count:
            raise InvalidError(f"there are {len(child_seeds)} seeds for {count} forks", "give one seed for each")
        # All copies are made from one private fork, because another thread may change this sandbox meanwhile.
        parent = self.fork()
        return [parent.fork(seed=seed) for seed in child_seeds]

    def snapshot(self) -> str:
        """Saves the whole state in the store, and returns an id that `Sandbox(snapshot=...)` opens in any process."""
        return self._live.snapshot()

    def diff(self, since: "Sandbox | str | None" = None) -> list[Change]:
        """Lists the files of `/workspace` that have changed, sorted by path.

        Args:
            since: Another sandbox, or a snapshot's id, to compare with. The default is the files that this sandbox was
                created with. A fork inherits that default from its parent.
        """
        if since is None:
            before = self._initial_files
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
        """Writes the files of `/workspace` into a folder of the host, and deletes nothing there.

        Without `overwrite`, nothing is written if a file there has other content. `.git` and any symlinks that may
        point outside the folder are left out, with a warning.
        """
        try:
            left_out = self._live.export(_arguments.host_path("dir", dir), overwrite)
        except Error as error:
            if error.hint is not None:
                error.hint = error.hint.replace("--overwrite", "overwrite=True")
            raise
        _warn(left_out)

    def close(self) -> None:
        """Frees the sandbox's memory now, without waiting for Python to collect the object.

        The sandbox's forks and snapshots are unaffected. The end of a `with` block also closes the sandbox.
        """
        self._live.close()

    @property
    def closed(self) -> bool:
        """Whether the sandbox has been closed."""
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
        return f"<{state}forkflush.Sandbox from {self._initial_files[:12]}, store={str(self._host.dir)!r}>"


def run_all(
    sandboxes: Iterable[Sandbox],
    command: str | Iterable[str] | None = None,
    *,
    python: str | Iterable[str] | None = None,
    time: Time | None = None,
) -> list[Completed]:
    """Runs a shell command, or Python code, in each sandbox, on all cores. Returns the results in the same order.

    If `run_all` is interrupted, the calls that had ended keep their effects, and the other sandboxes are unchanged.

    Args:
        sandboxes: The sandboxes. None may be listed twice.
        command: One command line for all the sandboxes, or a list with a command line for each.
        python: In place of `command`, one piece of code for all the sandboxes, or a list with code for each.
        time: A limit of virtual time for each call, in place of the sandbox's limit.
    """
    if (command is None) == (python is None):
        raise TypeError("run_all takes either a command or python=")
    lives = _live_sandboxes(sandboxes)
    is_python = python is not None
    if is_python:
        texts = _one_text_each("python", python, len(lives))
    else:
        texts = _one_text_each("command", command, len(lives))
        for text in texts:
            _arguments.without_nul("a command", text)
    calls = list(zip(lives, texts, strict=True))
    return [Completed(*fields) for fields in _native.run_all(calls, is_python, _seconds(time))]


def _live_sandboxes(sandboxes: object) -> list[_native.Live]:
    """Checks that the sandboxes are distinct and open, and returns the native sandbox behind each."""
    lives = []
    for sandbox in _arguments.items("sandboxes", sandboxes):
        if not isinstance(sandbox, Sandbox):
            raise _arguments.wrong_type("each of the sandboxes", "a Sandbox", sandbox)
        lives.append(sandbox._live)
    if len(set(lives)) < len(lives):
        raise InvalidError("a sandbox is listed twice, so its calls would have no order", "list its forks() instead")
    if any(live.is_closed() for live in lives):
        raise InvalidError("one of the sandboxes is closed")
    return lives


def _one_text_each(name: str, value: object, count: int) -> list[str]:
    """Returns a text for each of `count` sandboxes, from either a single string or a list of that length."""
    if isinstance(value, str):
        return [value] * count
    texts = [_arguments.text(f"each item of {name}", text) for text in _arguments.items(name, value)]
    if len(texts) != count:
        raise InvalidError(f"{name} has {len(texts)} items for {count} sandboxes", "give one, or one for each")
    return texts


def _seconds(time: Time | None) -> float | None:
    return None if time is None else _arguments.seconds(time)


def _stdin_bytes(stdin: Data | None) -> bytes | None:
    return None if stdin is None else _arguments.data("stdin", stdin)


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
