"""Deterministic WebAssembly sandboxes that fork with their memory, and a search for language-model agents.

`Sandbox` and `AsyncSandbox` run shell commands, Python and C++. `Task` scores a sandbox's files. `run` searches for a
task's best solution, and `Run` reads the result.

The modules `strategy`, `model`, `context` and `environment` let a Python object take that part in a run. The modules
`inspect`, `deepagents` and `mini_swe_agent` connect the sandbox to those frameworks, and must be imported by name.
"""

from . import context, environment, model, strategy
from ._async_sandbox import AsyncSandbox, run_all_async
from ._background import BackgroundRun
from ._files import Files
from ._native import __version__
from ._results import Change, Completed
from ._run import Replay, Run, Solution, compare
from ._sandbox import Sandbox, run_all
from ._search import resume, run, start_resume, start_run
from ._session import Event
from ._task import CaseResult, Task, Verdict
from .errors import (
    AccessError,
    CancelledError,
    Error,
    FailedError,
    FileError,
    InvalidError,
    MachineError,
    NoProgressError,
    RefusedError,
    UnavailableError,
    UsageLimitError,
)

__all__ = [
    "AccessError",
    "AsyncSandbox",
    "BackgroundRun",
    "CancelledError",
    "CaseResult",
    "Change",
    "Completed",
    "Error",
    "Event",
    "FailedError",
    "FileError",
    "Files",
    "InvalidError",
    "MachineError",
    "NoProgressError",
    "RefusedError",
    "Replay",
    "Run",
    "Sandbox",
    "Solution",
    "Task",
    "UnavailableError",
    "UsageLimitError",
    "Verdict",
    "__version__",
    "compare",
    "context",
    "environment",
    "model",
    "resume",
    "run",
    "run_all",
    "run_all_async",
    "start_resume",
    "start_run",
    "strategy",
]
