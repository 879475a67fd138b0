"""A context as a Python object: `forkflush.run(task, model=..., context=MyContext())`."""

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
    """The size that a run with `prompt_cap` holds each prompt to."""

    tokens: int
    """As the run was given it."""
    room: int
    """What that leaves for this turn's messages, beside the tools and by what the model has counted so far."""

    def tokens_left(self, messages: Sequence[Message]) -> int:
        """How many more tokens these messages could have. Below 0, the run would refuse them."""
        return self.room - sum(_native.count_message(message["content"]) for message in messages)


@dataclass(frozen=True)
class Turn:
    """A turn that is about to be taken."""

    messages: list[Message]
    """What the context's `base` would send: the system message, any earlier turns, and the view of the present."""
    history: list[Exchange]
    """Every turn of the branch since its context was last emptied, oldest first, whatever the base keeps."""
    observation: str
    """What the last turn's actions led to. The last of `messages` has it too, with the files and the state record."""
    state: dict[str, Any] | None
    """The state record, if the base has one."""
    branch: str
    number: int
    """Within the branch, from 1."""
    max_bytes: int
    """A prompt of up to this size should leave room for a reply in the model's window."""
    seed: int
    cap: PromptCap | None = None
    """Only if the run has a `prompt_cap`."""


class Context(Protocol):
    """Makes each turn's prompt.

    It may also have these attributes: `name`, `thread_safe`, and `base`, the bundled context that it builds on. The
    base, `"history"` by default, decides whether the agent has a state record.
    """

    def prompt(self, turn: Turn, /) -> Sequence[Message]:
        """The messages to send. The first is the system's, and the last is the user's."""
        ...


class _Adapter(_objects.Adapter):
    def __init__(self, target: object) -> None:
        super().__init__(target, "context", "prompt")
        self.base = _objects.one_of(f"{self.name}.base", self.setting("base", "history"), _BASES)

    def respond(self, call: _objects.Call) -> object:
        given = call.argument
        turn = Turn(
            messages=_as_messages(given["messages"]),
            history=[Exchange(observation, reply) for observation, reply in given["history"]],
            observation=given["observation"],
            state=given["state"],
            branch=given["branch"],
            number=given["number"],
            max_bytes=given["max_bytes"],
            seed=_objects.small_seed(given["seed"]),
            cap=PromptCap(*given["cap"]) if given["cap"] else None,
        )
        return _objects.conversation(f"the result of {self.name}.prompt", self.target.prompt(turn))
