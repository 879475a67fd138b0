"""A model as a Python object: `forkflush.run(task, model=MyModel())`.

Use a model object for a model in your own process, or for a script that stands in for a model. Start with `Model`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

from . import _arguments, _objects
from .errors import InvalidError

__all__ = ["Message", "Model", "Reply", "Request", "ToolCall"]


class Message(TypedDict):
    """One message of a prompt. It is a plain dict, as chat templates and providers' clients take it."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """A prompt, as any other model would be sent it. A request with no schema and no tools asks for plain text."""

    messages: list[Message]
    schema: dict[str, Any] | None
    """The JSON schema that the reply's text should fit. The system message describes it too."""
    tools: list[dict[str, Any]]
    """The tools that the reply may call, in place of a schema, if the model's `reply_form` is `"tools"`.

    Each tool has the keys `name`, `description` and `parameters`.
    """
    max_output_tokens: int
    seed: int
    """A seed to sample with, so that the same run gives the same replies."""


@dataclass(frozen=True)
class ToolCall:
    """A call of one of the request's tools."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Reply:
    """A model's reply, and the tokens that it used. Missing counts are estimated at four bytes a token."""

    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    input_tokens: int | None = None
    """The prompt's tokens, including `cache_read_tokens`."""
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    """How many of the prompt's tokens were read from a cache."""
    usd: float | None = None
    """The call's cost in dollars. If given, it replaces the cost that follows from the model's `price`."""
    ending: Literal["complete", "cut_off", "refused"] = "complete"
    """Whether the model finished its reply, was cut off, or refused to answer."""


class Model(Protocol):
    """An object that answers a run's prompts. It needs no base class.

    Optional attributes:
        name: The name that the run records, as `python/NAME`. The default is the class's name.
        thread_safe: True lets the run call the object on several threads at once.
        price: A pair with the dollars for a million input tokens, and for a million output tokens.
        context_window: The size of the model's window, in tokens.
        max_output_tokens: The most tokens that a reply may have.
        reply_form: `"json"` (the default) or `"tools"`.
    """

    def reply(self, request: Request, /) -> Reply | str:
        """Returns the reply, which the run reads and validates as it does any other model's."""
        ...


def _as_messages(pairs: Sequence[Sequence[Any]]) -> list[Message]:
    return [{"role": role, "content": content} for role, content in pairs]


class _Adapter(_objects.Adapter):
    """Connects a `Model` to a run."""

    def __init__(self, target: object, keyword: str = "model") -> None:
        super().__init__(target, keyword, "reply")
        self.name_in_run = f"python/{self.name}"

    def options(self) -> dict[str, object]:
        """Returns the run's options that the model's attributes stand for."""
        options = {key: self.setting(key, None) for key in ("context_window", "max_output_tokens", "reply_form")}
        price = self.setting("price", None)
        if price is not None:
            label = f"{self.name}.price"
            rates = [_objects.finite(label, rate) for rate in _arguments.items(label, price)]
            if len(rates) != 2:
                raise InvalidError(f"{label} must be a pair: dollars for a million tokens of input, and of output")
            options["price"] = f"{self.name_in_run}:input={rates[0]:.9f},output={rates[1]:.9f}"
        return options

    def respond(self, call: _objects.Call) -> object:
        argument = call.argument
        request = Request(
            messages=_as_messages(argument["messages"]),
            schema=argument["schema"],
            tools=argument["tools"],
            max_output_tokens=argument["max_output_tokens"],
            seed=_objects.small_seed(argument["seed"]),
        )
        reply = self.target.reply(request)
        if isinstance(reply, str):
            reply = Reply(reply)
        if not isinstance(reply, Reply):
            raise _arguments.wrong_type(f"the result of {self.name}.reply", "a Reply or a str", reply)
        return _encode_reply(reply)


def _encode_reply(reply: Reply) -> dict[str, object]:
    calls = []
    for call in _arguments.items("Reply.tool_calls", reply.tool_calls):
        if not isinstance(call, ToolCall):
            raise _arguments.wrong_type("each of Reply.tool_calls", "a ToolCall", call)
        name = _arguments.text("ToolCall.name", call.name)
        calls.append((name, _objects.mapping("ToolCall.arguments", call.arguments)))
    usd = None if reply.usd is None else _objects.finite("Reply.usd", reply.usd)
    if usd is not None and usd < 0:
        raise InvalidError(f"Reply.usd must be at least 0, not {usd}")
    input_tokens = _objects.optional_count("Reply.input_tokens", reply.input_tokens)
    cached = _objects.count("Reply.cache_read_tokens", reply.cache_read_tokens)
    if cached > (input_tokens or 0):
        raise InvalidError("Reply.input_tokens must include Reply.cache_read_tokens, and so cannot be fewer")
    return {
        "text": _arguments.text("Reply.text", reply.text),
        "calls": calls,
        "ending": _objects.one_of("Reply.ending", reply.ending, ("complete", "cut_off", "refused")),
        "input_tokens": input_tokens,
        "output_tokens": _objects.optional_count("Reply.output_tokens", reply.output_tokens),
        "cache_read_tokens": cached,
        "usd": usd,
    }
