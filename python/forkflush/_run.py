"""`Run`: a stored run, be it finished, stopped or still under way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from . import _arguments, _native, _objects
from ._arguments import StrPath
from ._files import Files, query
from ._host import host
from ._session import Session
from .environment import Environment
from .environment import _Adapter as EnvironmentAdapter
from .errors import InvalidError


@dataclass(frozen=True)
class Solution:
    """A valid submission. In an environment, it is a step."""

    score: float
    held_out_score: float | None
    metrics: dict[str, float]
    note: str
    files: Files

    @property
    def snapshot(self) -> str:
        """The id of its files."""
        return self.files.snapshot

    def export(self, dir: StrPath) -> None:
        """Writes its files into a folder of the host."""
        self.files.export(dir)


@dataclass(frozen=True)
class Replay:
    """What acting on a run's recorded replies again has shown."""

    turns: int
    submissions: int
    differences: list[dict[str, str]]
    """Each has its `place`, `what` differs, and the `journalled` and the `replayed` value."""
    unchecked: list[str]
    """What the replay took on trust."""

    @property
    def confirmed(self) -> bool:
        """Whether nothing differs."""
        return not self.differences


class Run:
    """A run in a store. Each property and method reads its journal anew.

    Args:
        name: The run's id, a unique prefix of it, or `"last"`.
        store: The store's folder. The default is `$FORKFLUSH_STORE`, or else `.forkflush`.
    """

    id: str

    def __init__(self, name: str = "last", *, store: StrPath | None = None) -> None:
        self._host = open_store(store)
        self.id = query(self._host, "find_run", run=_arguments.text("name", name))

    @classmethod
    def all(cls, *, store: StrPath | None = None) -> "list[Run]":
        """The store's runs, oldest first."""
        return [cls(name, store=store) for name in query(open_store(store), "runs")]

    def summary(self) -> dict[str, Any]:
        """The run's settings, spending, result and branches, with the keys of `forkflush show RUN --json`."""
        summary: dict[str, Any] = query(self._host, "summary", run=self.id)
        return summary

    @property
    def status(self) -> Literal["running", "stopped", "finished"]:
        """A run that has stopped can be resumed."""
        status: Literal["running", "stopped", "finished"] = self.summary()["status"]
        return status

    @property
    def best(self) -> Solution | None:
        """The best solution so far, which may be the start. It is None if none was valid."""
        best = self.summary()["best"]
        if best is None:
            return None
        files = Files(self._host, best["snapshot"])
        return Solution(best["score"], best["held_out_score"], best["metrics"] or {}, best["note"], files)

    def table(
        self, of: Literal["submissions", "turns", "cases"] = "submissions", *, texts: bool = False
    ) -> list[dict[str, Any]]:
        """The rows of `forkflush table`. With `texts`, each turn has its `prompt`, `reply` and `observation`."""
        of_rows, with_texts = _arguments.text("of", of), _objects.flag("texts", texts)
        rows: list[dict[str, Any]] = query(self._host, "table", run=self.id, of=of_rows, texts=with_texts)
        return rows

    def hint(self, text: str) -> None:
        """Gives every branch a line of advice, from its next turn on."""
        query(self._host, "hint", run=self.id, text=_arguments.text("text", text))

    def replay(self, *, environment: Environment | None = None) -> Replay:
        """Acts on the recorded replies again, and checks every snapshot and score. It calls no model.

        It needs none of the run's objects. But an environment's steps are checked only if it is given.
        """
        order: dict[str, object] = {"work": {"replay": self.id}, "options": {}}
        adapters = {}
        if environment is not None:
            adapters["environment"] = EnvironmentAdapter(environment)
            order["environment"] = adapters["environment"].description()
        return Replay(**Session(self._host, order, adapters, None).serve())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and (self.id, self._host.dir) == (other.id, other._host.dir)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"forkflush.Run({self.id!r}, store={str(self._host.dir)!r})"


def compare(arms: Mapping[str, Iterable[Run]]) -> dict[str, Any]:
    """The `rows` and `differences` of `forkflush compare --json`, for finished runs that are grouped by arm.

    Each arm needs a run of each task. That their budgets are equal is for the caller to see to.
    """
    listed, stores = [], set()
    for name, runs in _objects.mapping("arms", arms).items():
        ids = []
        for run in _arguments.items(f"arms[{name!r}]", runs):
            if not isinstance(run, Run):
                raise _arguments.wrong_type(f"each of arms[{name!r}]", "a Run", run)
            ids.append(run.id)
            stores.add(run._host)
        listed.append((name, ids))
    if len(stores) != 1:
        raise InvalidError("there must be runs to compare, and all in one store")
    comparison: dict[str, Any] = query(stores.pop(), "compare", arms=listed)
    return comparison


def open_store(store: StrPath | None) -> _native.Host:
    return host(None if store is None else _arguments.host_path("store", store))
