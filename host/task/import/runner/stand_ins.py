"""What evaluators expect and the sandbox lacks: threads, Python subprocesses, alarms and the openevolve package.

The work is done at once, in this process. A time-out cannot interrupt it, and is raised afterwards if it took too long.
"""

import contextlib
import dataclasses
import importlib
import io
import os
import runpy
import sys
import time
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self


@dataclasses.dataclass
class EvaluationResult:
    metrics: dict[str, Any]
    artifacts: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> Self:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)


class Finished:
    """A future, and the time that its work took."""

    def __init__(self, work: Callable[[], Any]) -> None:
        began = time.monotonic()
        self.value: Any = None
        self.error: BaseException | None = None
        try:
            self.value = work()
        except (Exception, SystemExit) as error:  # noqa: BLE001 - raised again by `result`
            self.error = error
        self.seconds = time.monotonic() - began

    def is_late(self, timeout: float | None) -> bool:
        return timeout is not None and self.seconds > timeout

    def exception(self, timeout: float | None = None) -> BaseException | None:
        if self.is_late(timeout):
            raise TimeoutError
        return self.error

    def result(self, timeout: float | None = None) -> Any:
        if error := self.exception(timeout):
            raise error
        return self.value

    def done(self) -> bool:
        return True

    def cancel(self) -> bool:
        return False


class Pool(contextlib.nullcontext[Any]):
    def __init__(self, *_args: object, **_options: object) -> None:
        super().__init__(self)

    def submit(self, function: Callable[..., Any], /, *args: object, **options: object) -> Finished:
        return Finished(lambda: function(*args, **options))

    def map(
        self, function: Callable[..., Any], *items: Iterable[Any], timeout: float | None = None, chunksize: int = 1
    ) -> Iterator[Any]:
        results: list[Any] = self.submit(lambda: list(map(function, *items))).result(timeout)
        return iter(results)

    def shutdown(self, *_args: object, **_options: object) -> None:
        pass


def wait(futures: Iterable[Finished], timeout: float | None = None, return_when: str = "") -> tuple[set[Finished], ...]:
    every = set(futures)
    late = {future for future in every if future.is_late(timeout)}
    return every - late, late


def as_completed(futures: Iterable[Finished], timeout: float | None = None) -> Iterator[Finished]:
    for future in futures:
        future.exception(timeout)
        yield future


def run_in_thread(thread: Any) -> None:
    thread.finished, thread.timeout = Finished(thread.run), None
    if thread.finished.error:
        traceback.print_exception(thread.finished.error)


class Alarm:
    def __init__(self) -> None:
        self.handler: Any = None
        self.due: float | None = None

    def set(self, seconds: float) -> int:
        due, self.due = self.due, time.monotonic() + seconds if seconds else None
        if due is not None and time.monotonic() > due and callable(self.handler):
            self.handler(14, None)
        return 0

    def handle(self, number: int, handler: Any) -> Any:
        earlier = self.handler
        self.handler = handler if number == 14 else earlier
        return earlier


def run_python(args: list[str], stdin: bytes, cwd: Any, env: dict[str, str] | None) -> tuple[int, bytes, bytes]:
    """Runs a script, `-c CODE` or `-m MODULE` as if in a process of its own."""
    streams = [io.TextIOWrapper(io.BytesIO(content), "utf-8", write_through=True) for content in (stdin, b"", b"")]
    saved = sys.stdin, sys.stdout, sys.stderr, sys.argv, sys.path[:]
    folder, variables, code = os.getcwd(), dict(os.environ), 0
    sys.stdin, sys.stdout, sys.stderr = streams
    try:
        os.chdir(cwd or folder)
        os.environ.update(env or {})
        if args[0] == "-c":
            sys.argv = ["-c", *args[2:]]
            exec(args[1], {"__name__": "__main__"})  # noqa: S102 - this is what -c means
        elif args[0] == "-m":
            sys.argv = args[1:]
            runpy.run_module(args[1], run_name="__main__")
        else:
            sys.argv = args
            sys.path.insert(0, os.path.dirname(os.path.abspath(args[0])))
            runpy.run_path(args[0], run_name="__main__")
    except SystemExit as ending:
        code = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
    except Exception:  # noqa: BLE001 - a process would print it and exit
        traceback.print_exc()
        code = 1
    finally:
        sys.stdin, sys.stdout, sys.stderr, sys.argv, sys.path[:] = saved
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
    stdout, stderr = (stream.buffer.getvalue() for stream in streams[1:])
    return code, stdout, stderr


class Popen(contextlib.nullcontext[Any]):
    def __init__(self, args: Any, **options: Any) -> None:
        super().__init__(self)
        words = args.split() if isinstance(args, str) else [os.fspath(word) for word in args]
        if words[0] != sys.executable and not os.path.basename(words[0]).startswith("python"):
            raise FileNotFoundError(f"only Python can be started here, not {words[0]}")
        self.args, self.options = args, options
        self.words = [word for place, word in enumerate(words) if place > 1 or place == 1 and word not in ("-u", "-B")]
        self.returncode: int | None = None
        self.ran: Finished | None = None

    def communicate(self, input: str | bytes | None = None, timeout: float | None = None) -> tuple[Any, Any]:
        subprocess, option = importlib.import_module("subprocess"), self.options.get
        if self.ran is None:
            stdin = input.encode() if isinstance(input, str) else input or b""
            self.ran = Finished(lambda: run_python(self.words, stdin, option("cwd"), option("env")))
        if self.returncode is None and self.ran.is_late(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        self.returncode, stdout, stderr = self.ran.result()
        stdout += stderr if option("stderr") == subprocess.STDOUT else b""
        is_text = option("text") or option("universal_newlines") or option("encoding")

        def piped(name: str, content: bytes) -> Any:
            return None if option(name) != subprocess.PIPE else content.decode(errors="replace") if is_text else content

        return piped("stdout", stdout), piped("stderr", stderr)

    def wait(self, timeout: float | None = None) -> int | None:
        self.communicate(timeout=timeout)
        return self.returncode

    def kill(self) -> None:
        self.returncode = -9

    poll, terminate = wait, kill


def provide(name: str, **members: object) -> None:
    """Adds to a module, which is made first if there is none."""
    try:
        module = importlib.import_module(name)
    except ImportError:
        module = sys.modules[name] = types.ModuleType(name)
        module.__path__ = []
        if "." in name:
            parent, child = name.rsplit(".", 1)
            provide(parent, **{child: module})
    vars(module).update(members)


def install() -> None:
    sys.executable = sys.executable or "python"
    provide("openevolve.evaluation_result", EvaluationResult=EvaluationResult)
    provide("openevolve", EvaluationResult=EvaluationResult)
    provide("concurrent.futures", ThreadPoolExecutor=Pool, ProcessPoolExecutor=Pool, TimeoutError=TimeoutError)
    provide("concurrent.futures", as_completed=as_completed, wait=wait)
    provide("subprocess", Popen=Popen)
    alarm = Alarm()
    provide("signal", SIGALRM=14, alarm=alarm.set, signal=alarm.handle)
    thread = importlib.import_module("threading").Thread
    thread.start = run_in_thread
    thread.join = lambda self, timeout=None: setattr(self, "timeout", timeout)
    thread.is_alive = lambda self: hasattr(self, "finished") and self.finished.is_late(self.timeout)
