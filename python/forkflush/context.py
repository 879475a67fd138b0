"""A context as a Python object: `forkflush.run(task, model=..., context=MyContext())`.

A context decides what the model is shown in each turn. Start with `Context`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from . import _native, _objects
from .model import Message, _as_messages

__all__ = ["Context", "Exchange", "Message", "PromptCap", "Turn"]

_BASES = ("state", "history", "summary", "window", "state+history")


@dataclass(frozen=True)
class Exchange:
    """An earlier turn: what the agent had last observed, and what it replied."""

    observation: str
    reply: str


@dataclass(frozen=True)
class PromptCap:
    """The limit that a run with `prompt_cap` puts on the size of each prompt."""

    tokens: int
    """The run's `prompt_cap`."""
    room: int
    """The tokens that the cap leaves for this turn's messages.

    The figure allows for the tools' descriptions, and for how the model has counted tokens so far.
    """

    def tokens_left(self, messages: Sequence[Message]) -> int:
        """Returns how many more tokens these messages could have. Below 0, the run would refuse them."""
        return self.room - sum(_native.count_message(message["content"]) for message in messages)


@dataclass(frozen=True)
class Turn:
    """A turn that is about to be taken, for which the context makes the prompt."""

    messages: list[Message]
    """What the context's `base` would send: the system message, any earlier turns, and the view of the present."""
    history: list[Exchange]
    """Every turn of the branch since its context was last emptied, oldest first, whatever the base keeps."""
    observation: str
    """The result of the last turn's actions. The last message also holds it, with the files and the state record."""
    state: dict[str, Any] | None
    """The agent's state record, or None if the base has no state record."""
    branch: str
    """The branch's name, such as `2.1`."""
    number: int
    """The turn's number within the branch, from 1."""
    max_bytes: int
    """The largest prompt, in bytes, that should leave room for a reply in the model's window."""
    seed: int
    """A seed for any random choice, so that the same run gives the same prompts."""
    cap: PromptCap | None = None
    """The limit on the prompt's size, or None if the run has no `prompt_cap`."""


class Context(Protocol):
    """An object that makes each turn's prompt. It needs no base class.

    Optional attributes:
        name: The name that the run records. The default is the class's name.
        thread_safe: True lets the run call the object on several threads at once.
        base: The bundled context to build on: `"history"` (the default), `"state"`, `"summary"`, `"window"` or
            `"state+history"`. The base decides whether the agent has a state record.
    """

    def prompt(self, turn: Turn, /) -> Sequence[Message]:
        """Returns the messages to send. The first must be a system message, and the last a user message."""
        ...


class _Adapter(_objects.Adapter):
    """Connects a `Context` to a run."""

    def __init__(self, target: object) -> None:
        super().__init__(target, "context", "prompt")
        self.base = _objects.one_of(f"{self.name}.base", self.setting("base", "history"), _BASES)

    def respond(self, call: _objects.Call) -> object:
        argument = call.argument
        turn = Turn(
            messages=_as_messages(argument["messages"]),
            history=[Exchange(observation, reply) for observation, reply in argument["history"]],
            observation=argument["observation"],
            state=argument["state"],
            branch=argument["branch"],
            number=argument["number"],
            max_bytes=argument["max_bytes"],
            seed=_objects.small_seed(argument["seed"]),
            cap=PromptCap(*argument["cap"]) if argument["cap"] else None,
        )
        return _objects.conversation(f"the result of {self.name}.prompt", self.target.prompt(turn))
