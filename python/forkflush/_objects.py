"""What a run's Python objects have in common: the base class of their adapters, and checks for what they return.

An object is a strategy, a model, a context or an environment. The checks work as those of `_arguments` do.
"""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from ._arguments import integer, items, text, wrong_type
from .errors import InvalidError

_MAX_NAME_CHARS = 80


class Call(Protocol):
    """A call from the run to one of an object's methods. The run waits for its result."""

    method: str
    argument: Any

    def ask(self, messages: list[tuple[str, str]]) -> str: ...


class Adapter:
    """Turns the run's JSON into an object's arguments, and the object's results into JSON.

    Args:
        target: The user's object.
        keyword: The argument through which the user gave the object, for error messages.
        methods: The methods that the object must have.
    """

    def __init__(self, target: Any, keyword: str, *methods: str) -> None:
        if isinstance(target, type):
            raise TypeError(f"{keyword} must be an object, not a class: give {target.__name__}()")
        for method in methods:
            if not callable(getattr(target, method, None)):
                raise wrong_type(keyword, f"a str or an object with the method `{method}`", target)
        self.target = target
        class_name = type(target).__name__
        self.name = text(f"{class_name}.name", self.setting("name", class_name))
        if not self.name.strip() or not self.name.isprintable() or len(self.name) > _MAX_NAME_CHARS:
            raise InvalidError(f"the name {self.name!r} must be one line of 1 to {_MAX_NAME_CHARS} characters")
        self.is_thread_safe = flag(f"{self.name}.thread_safe", self.setting("thread_safe", False))

    def setting(self, name: str, default: Any) -> Any:
        """Returns one of the object's optional attributes."""
        return getattr(self.target, name, default)

    def respond(self, call: Call) -> object:
        """Calls the object, and returns its checked result as JSON data."""
        raise NotImplementedError


def small_seed(seed: int) -> int:
    """Reduces a seed to 32 bits, which is all that some libraries accept."""
    return seed % 2**32


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(name, "a bool", value)
    return value


def finite(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise wrong_type(name, "a number", value)
    if not math.isfinite(value):
        raise InvalidError(f"{name} must be a finite number, not {value}")
    return float(value)


def count(name: str, value: object, least: int = 0) -> int:
    number = integer(name, value)
    if not least <= number < 2**32:
        raise InvalidError(f"{name} must be at least {least} and below 2**32, not {number}")
    return number


def optional_count(name: str, value: object, least: int = 0) -> int | None:
    return None if value is None else count(name, value, least)


def mapping(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise wrong_type(name, "a dict", value)
    return {text(f"a key of {name}", key): item for key, item in value.items()}


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InvalidError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return text(name, value)


def conversation(name: str, value: object) -> list[tuple[str, str]]:
    """Returns each message's role and content, after checking that every provider would accept their order."""
    if isinstance(value, Mapping):
        raise wrong_type(name, "a list of messages", value)
    pairs = []
    for index, item in enumerate(items(name, value)):
        label = f"message {index} of {name}"
        message = mapping(label, item)
        if set(message) != {"role", "content"}:
            raise InvalidError(f"{label} must have the keys `role` and `content` alone, but has {sorted(message)}")
        allowed_roles = ("system",) if index == 0 else ("user", "assistant")
        role = one_of(f"the role of {label}", message["role"], allowed_roles)
        content = text(f"the content of {label}", message["content"])
        if not content.strip():
            raise InvalidError(f"{label} is empty, and providers refuse that", "leave it out")
        pairs.append((role, content))
    if not pairs or pairs[-1][0] != "user":
        raise InvalidError(f"{name} must begin with a system message and end with a user's")
    return pairs
