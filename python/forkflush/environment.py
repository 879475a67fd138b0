"""An environment as a Python object: `forkflush.run(MyEnvironment(), model=...)`.

An environment takes the place of a task's folder. The agent writes no solution, but sends commands and earns a score
step by step. Start with `Environment`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from . import _arguments, _objects
from .model import Message

__all__ = ["Action", "Environment", "Message", "Refusal", "Step"]


@dataclass(frozen=True)
class Step:
    """Where an episode stands at its start, or after an action."""

    state: Any
    """All that the environment must remember, as JSON data. The state is stored, and forked with the branch."""
    observation: str
    """All that the agent is told about this step. The text is cut to 15 KiB."""
    score: float
    """What the episode has earned so far. A run's result is the best score of any step."""
    done: bool = False
    """Whether the episode has ended."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Other numbers to record with the score."""
    patience: int | None = None
    """After this many turns without a step, the environment gets an empty command."""
    flush: bool = False
    """Whether to empty the agent's context before its next turn."""


@dataclass(frozen=True)
class Refusal:
    """What `Environment.step` returns to refuse an action. The state stays as it was."""

    feedback: str
    """What the agent is told."""


@dataclass(frozen=True)
class Action:
    """An action of the agent, which `Environment.step` answers."""

    command: str
    """The text that the agent gave to the tool `act`."""
    number: int
    """The number that the step gets if the action is accepted, from 1."""
    seed: int
    """A seed for any random choice in this step. It depends on the run's seed and on `number`."""
    _call: _objects.Call = field(repr=False, compare=False)

    def ask(self, messages: Sequence[Message]) -> str:
        """Asks a model, for example to simulate a user, and returns its reply.

        The first message must be a system message, and the last a user message. The reply is empty if it was cut off or
        refused.

        The model is the environment's `ask_model`, or else the run's first model. The call is journalled, and its
        tokens and dollars count against the budget, but it does not count as a turn. If the budget has no room for the
        call, or the run stops, this method does not return and the step is dropped.
        """
        return self._call.ask(_objects.conversation("the messages for `ask`", messages))


class Environment(Protocol):
    """An object that answers an agent's actions. It needs no base class.

    One object serves all branches, so keep everything about an episode in `Step.state`, and nothing in the object.

    Optional attributes:
        name: The name that the run records. The default is the class's name.
        thread_safe: True lets the run call the object on several threads at once.
        goal: `"maximize"` (the default) or `"minimize"`.
        state_schema: The JSON schema of the agent's state record.
        only_act: True by default. False gives the agent a shell beside the tool `act`.
        ask_model: The model that answers `Action.ask`: `PROVIDER/NAME`, or a model object.
        ask_options: A dict of options for `ask_model`, such as `base_url`.
    """

    @property
    def statement(self) -> str:
        """What the agent is told about its task and about the commands that it can send."""
        ...

    def start(self, seed: int, /) -> Step:
        """Returns the beginning of an episode. `seed` is the run's seed."""
        ...

    def step(self, state: Any, action: Action, /) -> Step | Refusal:
        """Returns what an action leads to. `state` is a fresh copy, which you may change and return."""
        ...


class _Adapter(_objects.Adapter):
    """Connects an `Environment` to a run."""

    def __init__(self, target: object) -> None:
        super().__init__(target, "task", "start", "step")

    def description(self) -> dict[str, object]:
        schema = self.setting("state_schema", None)
        if schema is not None:
            schema = json.dumps(_objects.mapping(f"{self.name}.state_schema", schema))
        return {
            "name": self.name,
            "statement": _arguments.text(f"{self.name}.statement", self.setting("statement", None)),
            "goal": _objects.one_of(f"{self.name}.goal", self.setting("goal", "maximize"), ("maximize", "minimize")),
            "state_schema": schema,
            "only_act": _objects.flag(f"{self.name}.only_act", self.setting("only_act", True)),
        }

    def respond(self, call: _objects.Call) -> object:
        argument = call.argument
        if call.method == "start":
            first = self.target.start(argument["seed"])
            if not isinstance(first, Step):
                raise _arguments.wrong_type(f"the result of {self.name}.start", "a Step", first)
            return _encode_step(first)
        action = Action(argument["command"], argument["number"], _objects.small_seed(argument["seed"]), call)
        result = self.target.step(json.loads(argument["state"]), action)
        if isinstance(result, Refusal):
            return {"refused": _arguments.text("Refusal.feedback", result.feedback)}
        if not isinstance(result, Step):
            raise _arguments.wrong_type(f"the result of {self.name}.step", "a Step or a Refusal", result)
        return {"step": _encode_step(result)}


def _encode_step(step: Step) -> dict[str, object]:
    try:
        state = json.dumps(step.state)
    except (TypeError, ValueError) as error:
        raise TypeError(f"Step.state must be JSON data, so that it can be stored and forked: {error}") from None
    metrics = _objects.mapping("Step.metrics", step.metrics)
    report = {
        "observation": _arguments.text("Step.observation", step.observation),
        "score": _objects.finite("Step.score", step.score),
        "metrics": {name: _objects.finite(f"Step.metrics[{name!r}]", value) for name, value in metrics.items()},
        "patience": _objects.optional_count("Step.patience", step.patience, least=1),
        "flush": _objects.flag("Step.flush", step.flush),
        "done": _objects.flag("Step.done", step.done),
    }
    return {"state": state, "report": report}
