"""A model as a Python object: `forkflush.run(task, model=MyModel())`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

from . import _arguments, _objects
from .errors import InvalidError

__all__ = ["Message", "Model", "Reply", "Request", "ToolCall"]


class Message(TypedDict):
    """A plain dict, as chat templates and providers' clients take it."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """What any other model would be sent. With neither a schema nor tools, it asks for plain text."""

    messages: list[Message]
    schema: dict[str, Any] | None
    """The JSON schema that the reply's text should fit. The system message describes it too."""
    tools: list[dict[str, Any]]
    """In place of a schema, under `reply_form = "tools"`. Each has a `name`, a `description` and `parameters`."""
    max_output_tokens: int
    seed: int
    """Sample with this, and the same run gives the same replies."""


@dataclass(frozen=True)
class ToolCall:
    """A call of one of the request's tools."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Reply:
    """A reply with what it has used. Counts that are left out are estimated, at four bytes a token."""

    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    input_tokens: int | None = None
    """Those that were read from a cache included."""
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    usd: float | None = None
    """What it has cost, in place of what the model's `price` gives."""
    ending: Literal["complete", "cut_off", "refused"] = "complete"


class Model(Protocol):
    """Answers a run's prompts.

    It may also have these attributes: `name`, `thread_safe`, `price` (dollars for a million tokens of input and of
    output), `context_window`, `max_output_tokens` and `reply_form` (`"json"`, the default, or `"tools"`).
    """

    def reply(self, request: Request, /) -> Reply | str:
        """The reply, which is read and validated as any other model's is."""
        ...


def _as_messages(pairs: Sequence[Sequence[Any]]) -> list[Message]:
    return [{"role": role, "content": content} for role, content in pairs]


class _Adapter(_objects.Adapter):
    def __init__(self, target: object, keyword: str = "model") -> None:
        super().__init__(target, keyword, "reply")
        self.name_in_run = f"python/{self.name}"

    def options(self) -> dict[str, object]:
        """The options of a run that its attributes stand for."""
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
        asked = call.argument
        request = Request(
            messages=_as_messages(asked["messages"]),
            schema=asked["schema"],
            tools=asked["tools"],
            max_output_tokens=asked["max_output_tokens"],
            seed=_objects.small_seed(asked["seed"]),
        )
        reply = self.target.reply(request)
        if isinstance(reply, str):
            reply = Reply(reply)
        if not isinstance(reply, Reply):
            raise _arguments.wrong_type(f"the result of {self.name}.reply", "a Reply or a str", reply)
        return _encoded(reply)


def _encoded(reply: Reply) -> dict[str, object]:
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
