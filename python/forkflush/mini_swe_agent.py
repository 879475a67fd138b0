"""An environment for mini-swe-agent. It needs `pip install 'forkflush[mini-swe-agent]'`."""

import os
from pathlib import Path
from typing import Any

from minisweagent.exceptions import Submitted
from pydantic import BaseModel

from ._frameworks import in_new_shell, time_limit, with_notice
from ._results import Completed
from ._sandbox import Sandbox
from .errors import FileError, InvalidError

__all__ = ["ForkflushEnvironment", "ForkflushEnvironmentConfig"]

_SUBMIT_LINE = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
_SANDBOX_FIELDS = {"dir", "snapshot", "store", "memory", "seed", "packages"}
# The names under which prompt templates know the fields of `uname -snrvm`.
_UNAME_FIELDS = ("system", "node", "release", "version", "machine")


class ForkflushEnvironmentConfig(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """The keys of the `environment` section. The keys from `dir` on are arguments of `forkflush.Sandbox`."""

    cwd: str = "/workspace"
    env: dict[str, str] = {}
    forward_env: list[str] = []
    """The host's environment variables to pass on, if they are set and `env` does not have them."""
    timeout: float = 30
    """The limit of each command, in virtual seconds."""
    dir: Path | None = None
    snapshot: str | None = None
    store: Path | None = None
    memory: int | str | None = None
    seed: int | None = None
    packages: list[str] | None = None


class ForkflushEnvironment:
    """Runs each of the agent's commands in a new shell of one sandbox.

    Args:
        sandbox: The agent works in this very sandbox, so pass a fork to keep the original. The default is a new
            sandbox.
        settings: The fields of `ForkflushEnvironmentConfig`.
    """

    sandbox: Sandbox
    """The sandbox itself, for `diff`, `export`, `snapshot` and the rest."""

    def __init__(self, *, sandbox: Sandbox | None = None, **settings: Any) -> None:
        self.config = ForkflushEnvironmentConfig(**settings)
        arguments = self.config.model_dump(include=_SANDBOX_FIELDS, exclude_none=True)
        if sandbox is None:
            sandbox = Sandbox(**arguments)
        elif not isinstance(sandbox, Sandbox):
            raise TypeError(f"sandbox must be a Sandbox, not {type(sandbox).__name__}; pass dir= or snapshot=")
        elif arguments:
            raise InvalidError(f"{', '.join(arguments)} cannot change a sandbox that exists", "pass that to Sandbox()")
        self.sandbox = sandbox
        # This also finds a wrong `cwd`, `env` or `timeout` before a model is paid.
        uname = self._exec(sandbox.fork(), ["/usr/bin/uname", "-snrvm"]).stdout
        self._uname = dict(zip(_UNAME_FIELDS, uname.split(), strict=False))

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: float | None = None) -> dict[str, Any]:
        """Runs an action's command, and raises `Submitted` if the output says that the agent has finished."""
        try:
            args = in_new_shell(action.get("command", ""))
        except ValueError as error:
            return _failure("", "ValueError", str(error))
        try:
            completed = self._exec(self.sandbox, args, cwd, timeout)
        except FileError as error:
            return _failure("", "OSError", f"The command's directory cannot be entered: {error}")
        output = completed.stdout + completed.stderr
        if completed.outcome == "time":
            return _failure(output, "TimeoutExpired", f"The command timed out: {completed.notice}")

        first_line, _, submission = output.lstrip().partition("\n")
        if completed.ok and first_line.strip() == _SUBMIT_LINE:
            extra = {"exit_status": "Submitted", "submission": submission}
            raise Submitted({"role": "exit", "content": submission, "extra": extra})
        return {"output": with_notice(output, completed), "returncode": completed.exit_code, "exception_info": ""}

    def get_template_vars(self, **kwargs: Any) -> dict[str, Any]:
        """Returns the settings and the sandbox's `uname`, for prompt templates. They learn nothing about the host."""
        return self.config.model_dump(mode="json") | self._uname | kwargs

    def serialize(self) -> dict[str, Any]:
        """Returns the environment's part of a trajectory. Open its `info.snapshot` to get the agent's work later."""
        config = {
            "environment": self.config.model_dump(mode="json"),
            "environment_type": f"{type(self).__module__}.{type(self).__name__}",
        }
        return {"info": {"config": config, "snapshot": self.sandbox.snapshot()}}

    def _exec(self, sandbox: Sandbox, args: list[str], cwd: str = "", timeout: float | None = None) -> Completed:
        forwarded = {name: os.environ[name] for name in self.config.forward_env if name in os.environ}
        limit = time_limit(timeout or self.config.timeout)
        return sandbox.exec(args, cwd=cwd or self.config.cwd, env=forwarded | self.config.env, time=limit)


def _failure(output: str, kind: str, message: str) -> dict[str, Any]:
    """Returns mini-swe-agent's form of report for a command that did not run to its end."""
    extra = {"exception_type": kind, "exception": message}
    return {"output": output, "returncode": -1, "exception_info": message, "extra": extra}
