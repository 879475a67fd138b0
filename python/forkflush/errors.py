"""What forkflush raises. What a guest does, such as failing or meeting a limit, is a result and never one of these."""

import errno


class Error(Exception):
    """A failure, with its cause in `message` and, where there is one, the next step in `hint`."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        if self.hint is None:
            return self.message
        return f"{self.message}\nhint: {self.hint}"


class InvalidError(Error, ValueError):
    """An argument or a file is wrong."""


class FailedError(Error):
    """The work could not be done."""


class MachineError(Error):
    """The machine ran out of something. That says nothing about the program, and another try may succeed."""


class CancelledError(Error):
    """The work was stopped from another thread. Ctrl-C raises `KeyboardInterrupt`, as it does elsewhere."""


class AccessError(Error):
    """A model's server does not accept the key, or the account has no credit."""


class UsageLimitError(Error):
    """The account has reached a usage limit that does not end soon enough."""


class UnavailableError(Error):
    """A model's server has been out of reach, or failing, for longer than is waited."""


class RefusedError(Error):
    """A model's server refuses the request, for the model's name, an option or the prompt's size."""


class NoProgressError(Error):
    """A model's replies keep changing nothing."""


class FileError(Error, OSError):
    """A path in a sandbox cannot be read or written.

    It has an `errno`, and is also the built-in exception for that number, such as `FileNotFoundError`.
    """

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message, self.hint), {"errno": self.errno, "strerror": self.strerror}


class SandboxFileNotFoundError(FileError, FileNotFoundError):
    pass


class SandboxFileExistsError(FileError, FileExistsError):
    pass


class SandboxIsADirectoryError(FileError, IsADirectoryError):
    pass


class SandboxNotADirectoryError(FileError, NotADirectoryError):
    pass


class SandboxPermissionError(FileError, PermissionError):
    pass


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
    """The exception for an error of the Rust library."""
    if hint is not None:
        hint = hint.replace("--store", "store=")
    if errno_name is None:
        return _BY_KIND.get(kind, Error)(message, hint)
    error = _BY_ERRNO.get(errno_name, FileError)(message, hint)
    error.errno = getattr(errno, errno_name)
    error.strerror = message
    return error
