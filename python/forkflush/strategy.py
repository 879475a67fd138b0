"""A search strategy as a Python object: `forkflush.run(task, policy=MyStrategy())`.

A strategy decides which branches to run. A branch is one line of an agent's work, with its own files and context. It is
*under way* while it spends its share of the budget, and *idle* afterwards. Start with `Strategy`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Protocol

from ._files import Files

__all__ = ["Ask", "Branch", "Decision", "Extend", "Program", "Question", "Start", "Stop", "Strategy", "View"]


@dataclass(frozen=True, eq=False)
class Program:
    """A valid submission, or the starting solution. In an environment, each step is a program."""

    index: int
    """The program's index in `View.programs`."""
    branch: int | None
    """The index in `View.branches` of the branch that made the program. It is None for the starting solution."""
    score: float
    merit: float
    """The score, negated if the goal is to minimise, so that more is always better."""
    case_scores: Sequence[float | None]
    """The score on each case, in the order of `View.case_names`."""
    metrics: Mapping[str, float]
    """The other numbers that the scorer reported."""
    note: str
    """The agent's note on the submission."""
    files: Files
    done: bool
    """Whether the program is an episode's last step. A branch that starts from that step begins a new episode."""


@dataclass(frozen=True, eq=False)
class Branch:
    """A branch, as it was when it was last idle."""

    index: int
    """The branch's index in `View.branches`."""
    name: str
    """The branch's name, such as `2.1`, where 2 is its generation."""
    parent: Program | None
    """The program that the branch inherited."""
    best: Program | None
    """The best program that the branch itself has made."""
    under_way: bool
    """Whether the branch has work whose result the strategy has not been shown yet."""
    can_extend: bool
    """Whether `Extend` accepts this branch now.

    The branch must be idle, and must have taken a turn when it was last given work. It must not have been stopped, been
    set aside after an error, or finished its episode.
    """
    turns: int
    """How many turns the branch has taken."""
    submissions: int
    """How many submissions the branch has made, valid or not."""
    model: int
    """The index of the branch's model in `View.models`."""
    brief: str | None
    """The `Start.brief` that the branch was given."""
    labels: Mapping[str, str]
    """The `Start.labels` that the branch was given, as strings."""


@dataclass(frozen=True)
class Question:
    """A question from an `Ask` decision, with its answer."""

    text: str
    answer: str | None
    """The model's reply, or None while the question is under way.

    The answer is empty if the reply was cut off or refused, or if the budget had no room for the question.
    """


@dataclass(frozen=True)
class View:
    """All that a strategy may know about the run. Nothing here depends on the progress of work that is under way."""

    programs: Sequence[Program]
    """The programs so far, in the order in which they were first shown to the strategy."""
    best: Program | None
    """The best of `programs`, or None if there are none."""
    branches: Sequence[Branch]
    """The branches, in the order in which they were started."""
    questions: Sequence[Question]
    """The questions, in the order in which they were asked."""
    under_way: int
    """How many branches and questions are still under way."""
    vacancies: int
    """The most `Start`, `Extend` and `Ask` decisions that this call may return. It is at least 1."""
    budget: Mapping[str, float | None]
    """The run's limits, with the keys `turns`, `tokens`, `usd` and `seconds`. A measure with no limit is None."""
    free_budget: Mapping[str, float | None]
    """The part of `budget` that is neither spent nor handed out."""
    goal: str
    """The task's goal: `"maximize"` or `"minimize"`."""
    case_names: Sequence[str]
    """The names of the cases that `Program.case_scores` refers to."""
    models: Sequence[str]
    """The names of the run's models."""
    random: Random
    """The generator for the strategy's random choices. It gives the same numbers whenever the run is at this point."""


@dataclass(frozen=True)
class Start:
    """The decision to start a branch, by default with a fresh context."""

    parent: Program | None = None
    """The program that the branch inherits and tries to beat.

    None means the starting solution or, with `workspace_of`, the best program that the other branch inherited or made.
    """
    brief: str | None = None
    """What the branch is told to do, in each of its turns."""
    turns: int | None = None
    """The branch's turns, in place of the strategy's `branch_turns`. The branch gets fewer if the budget is short."""
    labels: Mapping[str, object] = field(default_factory=dict)
    """Anything to remember. The values come back as strings in `Branch.labels`, `forkflush show` and the tables."""
    second_parent: Program | None = None
    """A program that the branch can read beside its own files."""
    model: int | None = None
    """The index of the branch's model in `View.models`. By default, the models are used in rotation."""
    workspace_of: Branch | None = None
    """An idle branch whose last files the new branch begins with, whether or not they were submitted."""
    keep_context: bool = False
    """Whether the new branch also begins with the context of the branch in `workspace_of`."""


@dataclass(frozen=True)
class Extend:
    """The decision to let an idle branch continue with its context. The branch's `can_extend` must be true."""

    branch: Branch
    turns: int | None = None
    """How many more turns the branch gets, in place of the strategy's `branch_turns`."""


@dataclass(frozen=True)
class Stop:
    """The decision to end an idle branch for good. The branch's programs still count."""

    branch: Branch


@dataclass(frozen=True)
class Ask:
    """The decision to ask the run's first model a question, which costs a turn.

    The model is also shown the task's statement. Its answer arrives in `View.questions`.
    """

    text: str
    instructions: str = "You advise a search for the best solution to a task."
    program: Program | None = None
    """A program whose sources the model is shown."""


Decision = Start | Extend | Stop | Ask


class Strategy(Protocol):
    """An object that decides which branches to run. It needs no base class.

    A strategy must decide from the view alone, or a resumed run would take another course. Apart from `name`, its
    attributes mean the same as the keys of a policy's file.

    Optional attributes:
        name: The name that the run records. The default is the class's name.
        branches: The most branches and questions that are under way at once. The default is 4.
        branch_turns: The turns that a decision gives a branch. The default is 8.
        branch_share: The fraction of the budget that a decision gives a branch. The default is 1 / `branches`.
        tell_branches: Whether each branch is told how many turns it has left. The default is True.
        models: The names of the models that the branches use.
    """

    def next(self, view: View, /) -> Iterable[Decision]:
        """Returns the decisions to carry out now.

        The run calls `next` while there is room for more work, until `next` returns no decision. It calls `next` again
        after each result. If `next` returns no decision while no work is under way, the run is finished.
        """
        ...
