"""An environment as a Python object: `forkflush.run(MyEnvironment(), model=...)`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from . import _arguments, _objects
from .model import Message

__all__ = ["Action", "Environment", "Message", "Refusal", "Step"]


@dataclass(frozen=True)
class Step:
    """Where an episode stands."""

    state: Any
    """All that the environment must remember, as JSON data. It is stored, and forked with the branch."""
    observation: str
    """All that the agent is told. It is cut to 15 KiB."""
    score: float
    """What the episode has earned so far. A run's result is the best score of any step."""
    done: bool = False
    metrics: Mapping[str, float] = field(default_factory=dict)
    patience: int | None = None
    """After this many turns without a step, the environment gets an empty command."""
    flush: bool = False
    """Empties the agent's context before its next turn."""


@dataclass(frozen=True)
class Refusal:
    """Refuses an action, and leaves the state as it was."""

    feedback: str


@dataclass(frozen=True)
class Action:
    """What the agent has done."""

    command: str
    """The text that it gave to the tool `act`."""
    number: int
    """Of the step that this would be, from 1."""
    seed: int
    """It depends on the run's seed and on `number`."""
    _call: _objects.Call = field(repr=False, compare=False)

    def ask(self, messages: Sequence[Message]) -> str:
        """A model's reply, as for a simulated user. It is empty if it was cut off or refused.

        The model is the environment's `ask_model`, or else the run's first. The call is journalled, and its tokens and
        dollars count against the budget, but it is no turn. If the budget has no room for it, or the run stops, this
        does not return: the step is dropped. The first message is the system's, and the last the user's.
        """
        return self._call.ask(_objects.conversation("the messages for `ask`", messages))


class Environment(Protocol):
    """Answers an agent's actions. One object serves all branches, so it keeps nothing of an episode in itself.

    It may also have these attributes: `name`, `thread_safe`, `goal` (`"maximize"`, the default, or `"minimize"`),
    `state_schema` (the JSON schema of the agent's state record), `only_act` (False gives the agent a shell too),
    `ask_model` (`PROVIDER/NAME` or a model object, for `Action.ask`) and `ask_options` (such as its `base_url`).
    """

    @property
    def statement(self) -> str:
        """What the agent is told of its task and of the commands."""
        ...

    def start(self, seed: int, /) -> Step:
        """The beginning of an episode. `seed` is the run's."""
        ...

    def step(self, state: Any, action: Action, /) -> Step | Refusal:
        """What an action leads to. `state` is a fresh copy, which may be changed and returned."""
        ...


class _Adapter(_objects.Adapter):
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
        given = call.argument
        if call.method == "start":
            first = self.target.start(given["seed"])
            if not isinstance(first, Step):
                raise _arguments.wrong_type(f"the result of {self.name}.start", "a Step", first)
            return _encoded(first)
        action = Action(given["command"], given["number"], _objects.small_seed(given["seed"]), call)
        result = self.target.step(json.loads(given["state"]), action)
        if isinstance(result, Refusal):
            return {"refused": _arguments.text("Refusal.feedback", result.feedback)}
        if not isinstance(result, Step):
            raise _arguments.wrong_type(f"the result of {self.name}.step", "a Step or a Refusal", result)
        return {"step": _encoded(result)}


def _encoded(step: Step) -> dict[str, object]:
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
