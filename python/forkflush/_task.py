"""`Task`, which loads a task and scores solutions, and the results of scoring."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from . import _arguments, _native
from ._arguments import StrPath, Time
from ._async_sandbox import AsyncSandbox, on_thread
from ._files import Files
from ._host import open_store
from ._sandbox import Sandbox
from .errors import InvalidError

Cases = Literal["scored", "sample", "held_out"]


@dataclass(frozen=True)
class CaseResult:
    """How a solution did on one of a task's cases."""

    name: str
    valid: bool
    score: float | None
    """The case's score, or None if the case has none."""
    metrics: dict[str, float]
    """The other numbers that the scorer reported."""
    feedback: str
    """The scorer's comment, or the reason why the solution failed. It may give a hidden case away."""
    outcome: str
    """How the solution's program ended, as in `Completed.outcome`."""
    stderr: str
    """The solution's standard error. It may give a hidden case away."""
    fuel: int
    """The work that the solution did, as in `Completed.fuel`."""


@dataclass(frozen=True)
class Verdict:
    """How a solution did on a set of cases. `Task.score` returns one."""

    valid: bool
    score: float | None
    """The solution's score, or None if the solution is invalid."""
    metrics: dict[str, float]
    feedback: str | None
    """Why the solution as a whole is invalid, as when its build failed. Each case has its own feedback."""
    cases: list[CaseResult]


class Task:
    """A problem with a numeric score. Threads may share a `Task`.

    Args:
        name: A bundled task's name, or a task's folder.
        params: Values for the task's parameters, such as `{"n": 12}`. They may also be given as keywords.
        store: The store's folder. The default is `$FORKFLUSH_STORE`, or else `.forkflush`.
    """

    name: str
    goal: Literal["maximize", "minimize"]
    """Whether a higher or a lower score is better. Scores are not negated for you."""
    statement: str
    """What an agent is told to do."""
    start: Files
    """The starting solution."""
    inputs: Files
    """The inputs of the cases that an agent may see."""
    data: Files | None
    """The task's `data` folder, or None if the task has none."""

    def __init__(
        self,
        name: StrPath,
        params: Mapping[str, str | float] | None = None,
        *,
        store: StrPath | None = None,
        **more_params: str | float,
    ) -> None:
        if params is not None and not isinstance(params, Mapping):
            raise _arguments.wrong_type("params", "a dict", params)
        all_params = {**(params or {}), **more_params}
        settings = [_format_param(key, value) for key, value in all_params.items()]
        self._name_with_params = ":".join([_arguments.host_path("name", name), *settings])
        self._host = open_store(store)
        self._loaded = _native.LoadedTask(self._host, self._name_with_params)
        description = json.loads(self._loaded.describe(self._host))
        self.name = description["name"]
        self.goal = description["goal"]
        self.statement = description["statement"]
        self.start = Files(self._host, description["start"])
        self.inputs = Files(self._host, description["inputs"])
        self.data = None if description["data"] is None else Files(self._host, description["data"])
        for message in description["warnings"]:
            warnings.warn(message, stacklevel=2)

    def sandbox(
        self,
        *,
        time: Time | None = None,
        memory: int | str | None = None,
        env: Mapping[str, str] | None = None,
        seed: int | None = None,
    ) -> Sandbox:
        """Returns a new sandbox with the starting solution and the task's packages. See `Sandbox` for the arguments."""
        snapshot = self._loaded.prepare_sandbox(self._host)
        return Sandbox(snapshot=snapshot, store=self._host.dir, time=time, memory=memory, env=env, seed=seed)

    def score(
        self, solution: Sandbox | AsyncSandbox | Files | str, *, cases: Cases = "scored", seed: int | None = None
    ) -> Verdict:
        """Scores a solution in sandboxes of its own. The same files get the same verdict.

        A scorer that fails raises `FailedError`, so that a fault of the task is never mistaken for a bad solution.

        Args:
            solution: A sandbox, whose `/workspace` is scored, or a snapshot as `Files`, an id or a name. It must be in
                the task's store.
            cases: The set of cases to score on.
            seed: Chooses other random bytes for the build, the solution and the scorer. The cases stay the same. The
                default is 0, with which runs score.
        """
        snapshot = self._snapshot_of(solution)
        chosen_seed = None if seed is None else _arguments.integer("seed", seed)
        report = self._loaded.score(self._host, snapshot, _arguments.text("cases", cases), chosen_seed)
        return _parse_verdict(json.loads(report))

    async def score_async(
        self, solution: Sandbox | AsyncSandbox | Files | str, *, cases: Cases = "scored", seed: int | None = None
    ) -> Verdict:
        """Scores a solution without blocking the event loop. See `score`.

        Cancelling the asyncio task stops the scoring.
        """
        if isinstance(solution, AsyncSandbox):
            solution = await solution.fork()
        return await on_thread(lambda: self.score(solution, cases=cases, seed=seed))

    def _snapshot_of(self, solution: object) -> str:
        if isinstance(solution, AsyncSandbox):
            solution = solution.sync
        if isinstance(solution, str):
            return solution
        if not isinstance(solution, Sandbox | Files):
            raise _arguments.wrong_type("solution", "a Sandbox or a snapshot's id", solution)
        if solution._host is not self._host:
            raise InvalidError("the solution and the task have different stores", "create both with the same store")
        return solution.snapshot if isinstance(solution, Files) else solution._live.files()

    def __repr__(self) -> str:
        return f"forkflush.Task({self._name_with_params!r})"


def _format_param(key: str, value: object) -> str:
    """Returns a parameter as the `key=value` that follows a task's name on the command line."""
    if not isinstance(value, str | int | float):
        raise _arguments.wrong_type(f"the parameter {key}", "a str, a number or a bool", value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if ":" in text:
        raise InvalidError(f"the parameter {key} cannot hold a colon", "write the value into the task's [params]")
    return f"{key}={text}"


def _parse_verdict(report: dict[str, Any]) -> Verdict:
    cases = []
    for case in report["cases"]:
        fields = {key: case[key] for key in CaseResult.__annotations__}
        cases.append(CaseResult(**fields))
    return Verdict(report["valid"], report["score"], report["metrics"], report["feedback"], cases)
