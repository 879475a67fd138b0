"""Deterministic WebAssembly sandboxes that fork with their memory, and a search for language-model agents."""

from ._async_sandbox import AsyncSandbox, run_all_async
from ._native import __version__
from ._results import Change, Completed
from ._sandbox import Sandbox, run_all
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
    "CancelledError",
    "Change",
    "Completed",
    "Error",
    "FailedError",
    "FileError",
    "InvalidError",
    "MachineError",
    "NoProgressError",
    "RefusedError",
    "Sandbox",
    "UnavailableError",
    "UsageLimitError",
    "__version__",
    "run_all",
    "run_all_async",
]
