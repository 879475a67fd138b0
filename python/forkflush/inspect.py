"""Registers `sandbox="forkflush"` with Inspect. It needs `pip install 'forkflush[inspect]'`."""

import errno
import os
from typing import Any, ClassVar, Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxEnvironmentSpec,
    SandboxTimeoutError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel

from ._async_sandbox import AsyncSandbox
from ._frameworks import check_arguments, time_limit, with_notice
from ._results import Completed
from ._sandbox import Sandbox
from .errors import InvalidError

__all__ = ["ForkflushConfig", "ForkflushSandboxEnvironment", "sandbox_spec"]

# Inspect's tools have no timeout by default, so a sandbox's usual ten seconds would be a surprise.
_DEFAULT_SECONDS = 600
_CANNOT_RUN_EXIT_CODE = 126


class ForkflushConfig(BaseModel, frozen=True, extra="forbid"):
    """What each sample's sandbox starts from. The fields are the arguments of `forkflush.Sandbox`.

    `time` limits the commands that Inspect gives no timeout. The default is the snapshot's limit, or else 600 seconds.
    """

    dir: str | None = None
    snapshot: str | None = None
    store: str | None = None
    time: float | str | None = None
    memory: int | str | None = None
    env: dict[str, str] = {}
    seed: int | None = None
    packages: tuple[str, ...] | None = None

    def __hash__(self) -> int:
        # Inspect keeps configurations in sets, and `env` has no hash.
        return hash((self.dir, self.snapshot, self.store))


def sandbox_spec(prepared: Sandbox | AsyncSandbox | None = None, **settings: Any) -> SandboxEnvironmentSpec:
    """Returns a value for the `sandbox` argument of an Inspect task, sample or eval.

    Args:
        prepared: A sandbox to fork, as it is now, for each sample. Inspect's log names its snapshot, so a retry starts
            from the same state.
        settings: The fields of `ForkflushConfig`.
    """
    for name in ("dir", "store"):
        if settings.get(name) is not None:
            settings[name] = os.path.abspath(settings[name])
    if prepared is not None:
        if isinstance(prepared, AsyncSandbox):
            prepared = prepared.sync
        if not isinstance(prepared, Sandbox):
            raise TypeError(f"prepared must be a Sandbox, not {type(prepared).__name__}; pass dir= or snapshot=")
        if settings.keys() & {"dir", "snapshot", "store"}:
            raise InvalidError("a prepared sandbox has its own files and store", "leave out dir, snapshot and store")
        settings.update(snapshot=prepared.snapshot(), store=str(prepared._host.dir))
    return SandboxEnvironmentSpec("forkflush", ForkflushConfig(**settings))


@sandboxenv(name="forkflush")
class ForkflushSandboxEnvironment(SandboxEnvironment):
    """One sample's sandbox. In a solver or a scorer, get it with `sandbox().as_type(ForkflushSandboxEnvironment)`."""

    sandbox: AsyncSandbox
    """The sandbox itself, for `fork`, `snapshot`, `python` and the rest."""

    # For each running task, the sandbox that its samples are forked from, so that a folder is read only once.
    _parents: ClassVar[dict[SandboxEnvironmentConfigType | None, Sandbox]] = {}

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__()
        self.sandbox = AsyncSandbox.wrap(sandbox)

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return ForkflushConfig(**config)

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        cls._parents[config] = await _open_sandbox(config)

    @classmethod
    async def task_cleanup(cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool) -> None:
        cls._parents.pop(config, None)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        parent = cls._parents.get(config)
        if parent is None:
            parent = await _open_sandbox(config)
        return {"default": cls(parent.fork())}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        """Does nothing, since no process outlasts its call and a sandbox is freed with its last reference."""

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """Runs a program. `timeout` is in virtual seconds, so a retry would end the same way and none is made."""
        _check_user(user)
        check_arguments(cmd)
        completed = await self.sandbox.exec(cmd, cwd=cwd, env=env, stdin=input, time=time_limit(timeout))
        stderr = with_notice(completed.stderr, completed)
        max_output = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
        if completed.outcome == "time":
            raise SandboxTimeoutError(
                completed.notice or "timed out", (completed.stdout + stderr)[-max_output:], reason="command"
            )
        if max(len(completed.stdout_bytes), len(completed.stderr_bytes)) > max_output:
            limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR
            raise OutputLimitExceededError(limit, (completed.stdout + stderr)[-max_output:])
        if _was_not_executable(cmd[0], completed):
            raise PermissionError(errno.EACCES, "Permission denied", cmd[0])
        return ExecResult(success=completed.ok, returncode=completed.exit_code, stdout=completed.stdout, stderr=stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        _check_user(user)
        await self.sandbox.write(file, contents)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        _check_user(user)
        content = await self.sandbox.read(file)
        if len(content) > SandboxEnvironmentLimits.MAX_READ_FILE_SIZE:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else content


async def _open_sandbox(config: SandboxEnvironmentConfigType | None) -> Sandbox:
    settings = _resolve_config(config).model_dump()
    if settings["time"] is None and settings["snapshot"] is None:
        settings["time"] = _DEFAULT_SECONDS
    try:
        return (await AsyncSandbox.create(**settings)).sync
    except InvalidError as error:
        if isinstance(config, str) and not os.path.isdir(config):
            raise InvalidError(f"there is no folder {config}, and {error.message}", error.hint) from None
        raise


def _resolve_config(config: SandboxEnvironmentConfigType | None) -> ForkflushConfig:
    """Returns a configuration. A string, as in `--sandbox forkflush:TEXT`, names a folder or else a snapshot."""
    if config is None:
        return ForkflushConfig()
    if isinstance(config, ForkflushConfig):
        return config
    if isinstance(config, str) and os.path.isdir(config):
        return ForkflushConfig(dir=config)
    if isinstance(config, str) and not os.path.exists(config):
        return ForkflushConfig(snapshot=config)
    given = config if isinstance(config, str) else f"a {type(config).__name__}"
    raise InvalidError(
        f"{given} cannot configure a forkflush sandbox, which runs no container images",
        "give a folder, a snapshot's id or forkflush.inspect.sandbox_spec(...)",
    )


def _check_user(user: str | None) -> None:
    if user not in (None, "root", "0"):
        raise SandboxUserUnsupportedError(f"a forkflush sandbox has no user {user!r}; its only user is root")


def _was_not_executable(program: str, completed: Completed) -> bool:
    """Whether permission was denied for `program` itself, and not for a program that it tried to start."""
    return completed.exit_code == _CANNOT_RUN_EXIT_CODE and completed.stderr.endswith(
        f": {program}: Permission denied\n"
    )
