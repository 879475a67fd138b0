"""The exceptions that forkflush raises.

A program in a sandbox that fails or meets a limit raises none of them. Its call returns a `Completed` that says so.
"""

import errno


class Error(Exception):
    """The base class. `message` gives the cause, and `hint` gives the next step if there is one."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        if self.hint is None:
            return self.message
        return f"{self.message}\nhint: {self.hint}"


class InvalidError(Error, ValueError):
    """An argument or a file is wrong, or the sandbox is closed."""


class FailedError(Error):
    """The work could not be done, as when a runtime cannot be fetched or a scorer fails."""


class MachineError(Error):
    """The machine ran out of a resource. The program is not to blame, and another try may succeed."""


class CancelledError(Error):
    """The work was stopped from another thread. Ctrl-C raises `KeyboardInterrupt`, as it does elsewhere."""


class AccessError(Error):
    """A model's server does not accept the key, or the account has no credit."""


class UsageLimitError(Error):
    """The account has reached a usage limit that does not end soon enough."""


class UnavailableError(Error):
    """A model's server has been out of reach, or failing, for longer than forkflush waits."""


class RefusedError(Error):
    """A model's server refuses the request, because of the model's name, an option or the prompt's size."""


class NoProgressError(Error):
    """A model's replies keep changing nothing."""


class FileError(Error, OSError):
    """A path in a sandbox cannot be read or written.

    The error has an `errno`. Where one fits, it is also a built-in exception such as `FileNotFoundError`.
    """

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message, self.hint), {"errno": self.errno, "strerror": self.strerror}


class SandboxFileNotFoundError(FileError, FileNotFoundError):
    """A path in a sandbox does not exist."""


class SandboxFileExistsError(FileError, FileExistsError):
    """A path in a sandbox already exists."""


class SandboxIsADirectoryError(FileError, IsADirectoryError):
    """A path in a sandbox is a directory, where a file is needed."""


class SandboxNotADirectoryError(FileError, NotADirectoryError):
    """Part of a path in a sandbox is not a directory."""


class SandboxPermissionError(FileError, PermissionError):
    """Access to a path in a sandbox is denied."""


_BY_KIND: dict[str, type[Error]] = {
    "invalid": InvalidError,
    "failed": FailedError,
    "machine": MachineError,
    "interrupted": CancelledError,
    "access": AccessError,
    "usage_limit": UsageLimitError,
    "unavailable": UnavailableError,
    "refused": RefusedError,
    "no_progress": NoProgressError,
}

_BY_ERRNO: dict[str, type[FileError]] = {
    "ENOENT": SandboxFileNotFoundError,
    "EEXIST": SandboxFileExistsError,
    "EISDIR": SandboxIsADirectoryError,
    "ENOTDIR": SandboxNotADirectoryError,
    "EACCES": SandboxPermissionError,
}


def _from_native(kind: str, message: str, hint: str | None, errno_name: str | None) -> Error:
    """Returns the exception for an error of the Rust library. `python/src/errors.rs` calls this by name."""
    if hint is not None:
        hint = hint.replace("--store", "store=")
    if errno_name is None:
        return _BY_KIND.get(kind, Error)(message, hint)
    error = _BY_ERRNO.get(errno_name, FileError)(message, hint)
    error.errno = getattr(errno, errno_name)
    error.strerror = message
    return error
