"""A search strategy as a Python object: `forkflush.run(task, policy=MyStrategy())`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Protocol

from ._files import Files

__all__ = ["Ask", "Branch", "Decision", "Extend", "Program", "Question", "Start", "Stop", "Strategy", "View"]


@dataclass(frozen=True, eq=False)
class Program:
    """A valid submission, or the starting solution. In an environment, it is a step."""

    index: int
    """Its place in `View.programs`."""
    branch: int | None
    """The place in `View.branches` of the branch that made it. The starting solution has none."""
    score: float
    merit: float
    """Its score, negated if the goal is to minimise, so that more is always better."""
    case_scores: Sequence[float | None]
    """In the order of `View.case_names`."""
    metrics: Mapping[str, float]
    note: str
    files: Files
    done: bool
    """It is the last step of an episode. A branch that starts from it begins a new episode."""


@dataclass(frozen=True, eq=False)
class Branch:
    """A branch, as it was when it last came to rest."""

    index: int
    """Its place in `View.branches`."""
    name: str
    """Such as `2.1`, where 2 is its generation."""
    parent: Program | None
    best: Program | None
    """The best of its own programs."""
    under_way: bool
    can_extend: bool
    """It is at rest, took a turn when it last could, and has been neither stopped, set aside nor finished."""
    turns: int
    submissions: int
    """Valid or not."""
    model: int
    """The place of its model in `View.models`."""
    brief: str | None
    labels: Mapping[str, str]


@dataclass(frozen=True)
class Question:
    """What an `Ask` has led to."""

    text: str
    answer: str | None
    """None while it is under way. It is empty if the reply was cut off or refused, or the budget had no room."""


@dataclass(frozen=True)
class View:
    """All that a strategy may know. Nothing in it depends on how far the work under way has got."""

    programs: Sequence[Program]
    """In the order in which they were shown."""
    best: Program | None
    branches: Sequence[Branch]
    """In the order in which they were started."""
    questions: Sequence[Question]
    under_way: int
    """How many branches and questions have not come back yet."""
    vacancies: int
    """The most `Start`, `Extend` and `Ask` decisions that this call may return. It is at least 1."""
    budget: Mapping[str, float | None]
    """The run's `turns`, `tokens`, `usd` and `seconds`. What is not limited is None."""
    free_budget: Mapping[str, float | None]
    """The part of it that is neither spent nor handed out."""
    goal: str
    case_names: Sequence[str]
    models: Sequence[str]
    random: Random
    """It is the same whenever the run stands at this point."""


@dataclass(frozen=True)
class Start:
    """Starts a branch with a fresh context."""

    parent: Program | None = None
    """What it inherits and tries to beat. With None, that is the starting solution."""
    brief: str | None = None
    """What it is told to do, in each of its turns."""
    turns: int | None = None
    """In place of the strategy's `branch_turns`. It gets fewer if the budget has no more."""
    labels: Mapping[str, object] = field(default_factory=dict)
    """They are kept as texts, and come back in `Branch.labels`, `forkflush show` and the tables."""
    second_parent: Program | None = None
    """A program that it can read beside its own files."""
    model: int | None = None
    """A place in `View.models`. By default they take turns."""
    workspace_of: Branch | None = None
    """A branch at rest whose last files it begins with, whether or not they were submitted."""
    keep_context: bool = False
    """With `workspace_of`, it begins with that branch's context too."""


@dataclass(frozen=True)
class Extend:
    """Lets a branch at rest go on, with its context."""

    branch: Branch
    turns: int | None = None


@dataclass(frozen=True)
class Stop:
    """Cuts a branch at rest for good. Its programs still count."""

    branch: Branch


@dataclass(frozen=True)
class Ask:
    """Asks the run's first model, which is shown the task's statement too. It costs a turn."""

    text: str
    instructions: str = "You advise a search for the best solution to a task."
    program: Program | None = None
    """A program whose sources the model is shown."""


Decision = Start | Extend | Stop | Ask


class Strategy(Protocol):
    """Decides which branches to run. It must decide from the view alone, or a resumed run would go another way.

    It may also have these attributes: `name`, and the keys `branches` (4), `branch_turns` (8), `branch_share`
    (1 / `branches`), `tell_branches` (True) and `models` of a policy's file.
    """

    def next(self, view: View, /) -> Iterable[Decision]:
        """What to do now. It is asked while there is a vacancy, until it decides nothing, and then after each result.

        If it decides nothing while no work is under way, the run is finished.
        """
        ...
