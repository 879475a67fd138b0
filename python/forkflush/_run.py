"""Reads and compares stored runs, whether they have finished, have stopped or are still running."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from . import _arguments, _objects
from ._arguments import StrPath
from ._files import Files, query
from ._host import open_store
from ._session import Session
from .environment import Environment
from .environment import _Adapter as EnvironmentAdapter
from .errors import InvalidError


@dataclass(frozen=True)
class Solution:
    """A valid submission, or the starting solution. In an environment, each step is a solution."""

    score: float
    """The score on the scored cases."""
    held_out_score: float | None
    """The score on the held-out cases, or None if the solution has no such score."""
    metrics: dict[str, float]
    """The other numbers that the scorer reported."""
    note: str
    """The agent's note on the submission."""
    files: Files

    @property
    def snapshot(self) -> str:
        """The id of the snapshot that holds the solution's files."""
        return self.files.snapshot

    def export(self, dir: StrPath) -> None:
        """Writes the solution's files into a folder of the host. See `Files.export`."""
        self.files.export(dir)


@dataclass(frozen=True)
class Replay:
    """The result of `Run.replay`."""

    turns: int
    """How many turns were replayed."""
    submissions: int
    """How many submissions were replayed."""
    differences: list[dict[str, str]]
    """Where the replay disagrees with the journal.

    Each item has the keys `place` (such as `branch 2.1, turn 7`), `what`, `journalled` and `replayed`.
    """
    unchecked: list[str]
    """Descriptions of what the replay could not check, and took on trust."""

    @property
    def confirmed(self) -> bool:
        """Whether the replay found no difference."""
        return not self.differences


class Run:
    """A run in a store. Each property and method reads the run's journal anew, so it is always up to date.

    Args:
        name: The run's id, a unique prefix of the id, or `"last"`.
        store: The store's folder. The default is `$FORKFLUSH_STORE`, or else `.forkflush`.
    """

    id: str
    """The run's id, which the commands also take."""

    def __init__(self, name: str = "last", *, store: StrPath | None = None) -> None:
        self._host = open_store(store)
        self.id = query(self._host, "find_run", run=_arguments.text("name", name))

    @classmethod
    def all(cls, *, store: StrPath | None = None) -> "list[Run]":
        """Returns the store's runs, oldest first."""
        return [cls(name, store=store) for name in query(open_store(store), "runs")]

    def summary(self) -> dict[str, Any]:
        """Returns the run's settings, spending, result and branches, with the keys of `forkflush show RUN --json`."""
        summary: dict[str, Any] = query(self._host, "summary", run=self.id)
        return summary

    @property
    def status(self) -> Literal["running", "stopped", "finished"]:
        """Whether the run is running, has stopped early or has finished. A stopped run can be resumed."""
        status: Literal["running", "stopped", "finished"] = self.summary()["status"]
        return status

    @property
    def best(self) -> Solution | None:
        """The best solution so far, which may be the starting solution. It is None if no solution was valid."""
        best = self.summary()["best"]
        if best is None:
            return None
        files = Files(self._host, best["snapshot"])
        return Solution(best["score"], best["held_out_score"], best["metrics"] or {}, best["note"], files)

    def table(
        self, of: Literal["submissions", "turns", "cases"] = "submissions", *, texts: bool = False
    ) -> list[dict[str, Any]]:
        """Returns the rows of `forkflush table`, as a list of dicts.

        Args:
            of: What each row describes.
            texts: Adds each turn's `prompt`, `reply` and `observation` to the table of turns.
        """
        row_kind = _arguments.text("of", of)
        with_texts = _objects.flag("texts", texts)
        rows: list[dict[str, Any]] = query(self._host, "table", run=self.id, of=row_kind, texts=with_texts)
        return rows

    def hint(self, text: str) -> None:
        """Gives every branch a line of advice, which the branch sees from its next turn on."""
        query(self._host, "hint", run=self.id, text=_arguments.text("text", text))

    def replay(self, *, environment: Environment | None = None) -> Replay:
        """Acts on the recorded replies again, and checks every snapshot and score. A replay calls no model.

        A replay needs none of the run's Python objects. However, it checks an environment object's steps only if you
        pass that object as `environment`.
        """
        request: dict[str, object] = {"work": {"replay": self.id}, "options": {}}
        adapters = {}
        if environment is not None:
            adapters["environment"] = EnvironmentAdapter(environment)
            request["environment"] = adapters["environment"].description()
        session = Session(self._host, request, adapters, on_event=None)
        return Replay(**session.serve())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and (self.id, self._host.dir) == (other.id, other._host.dir)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"forkflush.Run({self.id!r}, store={str(self._host.dir)!r})"


def compare(arms: Mapping[str, Iterable[Run]]) -> dict[str, Any]:
    """Compares groups of finished runs, and returns the `rows` and `differences` of `forkflush compare --json`.

    Args:
        arms: A dict from each group's name to its runs. Each group needs a run of each task, and all runs must be in
            one store. Nothing checks that their budgets are equal.
    """
    run_ids_by_arm = []
    hosts = set()
    for name, runs in _objects.mapping("arms", arms).items():
        ids = []
        for run in _arguments.items(f"arms[{name!r}]", runs):
            if not isinstance(run, Run):
                raise _arguments.wrong_type(f"each of arms[{name!r}]", "a Run", run)
            ids.append(run.id)
            hosts.add(run._host)
        run_ids_by_arm.append((name, ids))
    if len(hosts) != 1:
        raise InvalidError("there must be runs to compare, and all in one store")
    comparison: dict[str, Any] = query(hosts.pop(), "compare", arms=run_ids_by_arm)
    return comparison
