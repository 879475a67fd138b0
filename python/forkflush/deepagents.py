"""A sandbox back end for deepagents. It needs `pip install 'forkflush[deepagents]'`."""

import uuid

from deepagents.backends.protocol import (
    ExecuteResponse,
    FileDownloadResponse,
    FileUploadResponse,
    GlobResult,
    GrepResult,
)
from deepagents.backends.sandbox import BaseSandbox

from ._async_sandbox import AsyncSandbox
from ._frameworks import in_new_shell, time_limit, with_notice
from ._results import Completed
from ._sandbox import Sandbox
from .errors import FileError

__all__ = ["ForkflushBackend"]

_DEFAULT_SECONDS = 120
# Where `glob` and `grep` start unless they are given a path. From `/`, they would also find Python's own files.
_WORKSPACE = "/workspace"


class ForkflushBackend(BaseSandbox):
    """Gives an agent a sandbox, as in `create_deep_agent(model, backend=ForkflushBackend(Sandbox("project")))`.

    Args:
        sandbox: The agent works in this very sandbox, under its limits, so pass a fork to keep the original. The
            default is an empty sandbox that gives each command 120 virtual seconds.
    """

    sandbox: Sandbox
    """The sandbox itself, for `diff`, `export`, `snapshot` and the rest."""

    def __init__(self, sandbox: Sandbox | AsyncSandbox | None = None) -> None:
        if sandbox is None:
            sandbox = Sandbox(time=_DEFAULT_SECONDS)
        self._async_sandbox = sandbox if isinstance(sandbox, AsyncSandbox) else AsyncSandbox.wrap(sandbox)
        self.sandbox = self._async_sandbox.sync
        self._id = f"forkflush-{uuid.uuid4().hex}"

    @property
    def id(self) -> str:
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        """Runs a command line in a new shell in `/workspace`. `timeout` is in virtual seconds."""
        return _response(self.sandbox.exec(in_new_shell(command), time=time_limit(timeout)))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        """Does the same as `execute` in asyncio. Cancelling the asyncio task stops the command."""
        return _response(await self._async_sandbox.exec(in_new_shell(command), time=time_limit(timeout)))

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        return super().glob(pattern, path or _WORKSPACE)

    async def aglob(self, pattern: str, path: str | None = None) -> GlobResult:
        return await super().aglob(pattern, path or _WORKSPACE)

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        return super().grep(pattern, path or _WORKSPACE, glob, max_count=max_count)

    async def agrep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        return await super().agrep(pattern, path or _WORKSPACE, glob, max_count=max_count)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        if not _is_valid_path(path):
            return FileUploadResponse(path, error="invalid_path")
        try:
            self.sandbox.write(path, content)
        except FileError as error:
            return FileUploadResponse(path, error=_error_code(error))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not _is_valid_path(path):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, content=self.sandbox.read(path))
        except FileError as error:
            return FileDownloadResponse(path, error=_error_code(error))


def _response(completed: Completed) -> ExecuteResponse:
    output = with_notice(completed.stdout + completed.stderr, completed)
    return ExecuteResponse(output, exit_code=completed.exit_code, truncated=completed.outcome == "output")


def _is_valid_path(path: str) -> bool:
    return path.startswith("/") and "\0" not in path


def _error_code(error: FileError) -> str:
    """Returns the name that deepagents has for an error, or else the error's message."""
    if isinstance(error, FileNotFoundError):
        return "file_not_found"
    if isinstance(error, IsADirectoryError):
        return "is_directory"
    if isinstance(error, PermissionError):
        return "permission_denied"
    if isinstance(error, NotADirectoryError):
        return "invalid_path"
    return error.message
