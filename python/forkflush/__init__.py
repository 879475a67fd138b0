"""Deterministic WebAssembly sandboxes that fork with their memory, and a search for language-model agents."""

from ._native import __version__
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
    "CancelledError",
    "Error",
    "FailedError",
    "FileError",
    "InvalidError",
    "MachineError",
    "NoProgressError",
    "RefusedError",
    "UnavailableError",
    "UsageLimitError",
    "__version__",
]
