"""Turns the arguments of `run` and `resume` into the request that `host/binding/request.rs` reads."""

import datetime
import numbers
import os
from collections.abc import Callable, Mapping

from . import _arguments, _native, context, environment, model
from ._files import Files
from ._host import open_store
from ._objects import Adapter, mapping, one_of
from ._run import Run
from ._sandbox import Sandbox
from ._session import Event, Session
from ._strategy_adapter import StrategyAdapter
from ._task import Task
from .errors import InvalidError

# The keys that an environment's `ask_options` may have.
_ASK_OPTIONS = (
    "base_url",
    "price",
    "price_list",
    "reasoning_effort",
    "max_output_tokens",
    "context_window",
    "request_timeout",
    "idle_timeout",
)


class RunRequest:
    """A request to start or resume a run, while it is being assembled.

    An argument that is a Python object gets an adapter and a field of the request. All other arguments become the
    command's long options.
    """

    def __init__(self, host: _native.Host, options: Mapping[str, object]) -> None:
        self.host = host
        self._options = _without_none(options)
        self._fields: dict[str, object] = {}
        self._adapters: dict[str, Adapter] = {}

    @classmethod
    def for_starting(
        cls, task: object, store: _arguments.StrPath | None, options: Mapping[str, object]
    ) -> "RunRequest":
        if isinstance(task, Task) and store is None:
            host = task._host
        else:
            host = open_store(store)
        request = cls(host, options)
        if isinstance(task, Task):
            name = task._name_with_params
        elif isinstance(task, str | os.PathLike):
            name = _arguments.host_path("task", task)
        else:
            name = ""
            request._set_environment(task)
        request._fields["work"] = {"start": name}
        request._set_start()
        request._set_objects(resumed=None)
        return request

    @classmethod
    def for_resuming(cls, run: object, store: _arguments.StrPath | None, options: Mapping[str, object]) -> "RunRequest":
        if not isinstance(run, Run):
            run = Run(_arguments.text("run", run), store=store)
        request = cls(run._host, options)
        request._fields["work"] = {"resume": run.id}
        if "environment" in request._options:
            request._set_environment(request._options.pop("environment"))
        request._set_objects(resumed=run)
        return request

    def session(self, on_event: Callable[[Event], object] | None) -> Session:
        """Returns a session that will carry out this request when it is served."""
        options = _as_flag_values(self._options)
        return Session(self.host, {**self._fields, "options": options}, self._adapters, on_event)

    def _set_environment(self, target: object) -> None:
        adapter = environment._Adapter(target)
        self._adapters["environment"] = adapter
        self._fields["environment"] = adapter.description()
        self._set_ask_model(adapter)

    def _set_ask_model(self, owner: Adapter) -> None:
        """Sets the model that answers an environment's questions. It inherits none of the agent's options."""
        target = owner.setting("ask_model", None)
        label = f"{owner.name}.ask_options"
        given = mapping(label, owner.setting("ask_options", {}))
        options = _without_none(given)
        for key in options:
            one_of(f"a key of {label}", key, _ASK_OPTIONS)
        if target is None:
            if options:
                raise InvalidError(f"{label} is given, but no ask_model", "name the model that they are for")
            return
        if isinstance(target, str):
            name = target
        else:
            model_adapter = model._Adapter(target, f"{owner.name}.ask_model")
            self._adapters["ask_model"] = model_adapter
            if "base_url" in options:
                raise InvalidError(f"{model_adapter.name} is an object, and so has no base_url")
            name = model_adapter.name_in_run
            options = {**model_adapter.options(), **options}
        self._fields["ask_model"] = {
            "name": name,
            "is_object": not isinstance(target, str),
            "options": _as_flag_values(options),
        }

    def _set_start(self) -> None:
        """Turns the argument `start` into the option `--from`, whose name is a keyword in Python."""
        start = self._options.pop("start", None)
        if isinstance(start, Sandbox | Files):
            if start._host is not self.host:
                raise InvalidError("`start` and the run have different stores", "give both the same store")
            start = start.snapshot if isinstance(start, Files) else start._live.files()
        if start is not None:
            self._options["from"] = start

    def _set_objects(self, resumed: Run | None) -> None:
        if (target := self._take_object("policy")) is not None:
            self._set_strategy(target)
        if (target := self._take_object("model")) is not None:
            self._set_model(target)
        if (target := self._take_object("context")) is not None:
            self._set_context(target, resumed)

    def _set_strategy(self, target: object) -> None:
        adapter = StrategyAdapter(target, self.host)
        self._adapters["strategy"] = adapter
        self._fields["strategy"] = [adapter.name, adapter.policy()]

    def _set_model(self, target: object) -> None:
        adapter = model._Adapter(target)
        self._adapters["model"] = adapter
        self._fields["model"] = adapter.name_in_run
        if "base_url" in self._options:
            raise InvalidError(f"{adapter.name} is an object, and so has no base_url")
        # The caller's options override the object's attributes.
        self._options = {**adapter.options(), **self._options}

    def _set_context(self, target: object, resumed: Run | None) -> None:
        adapter = context._Adapter(target)
        self._adapters["context"] = adapter
        self._fields["context"] = adapter.name
        if resumed is None:
            self._options["context"] = adapter.base
        else:
            _check_base(adapter, resumed)

    def _take_object(self, key: str) -> object:
        """Removes and returns an option that is a Python object. Returns None for a name, a path or no value."""
        if isinstance(self._options.get(key), str | os.PathLike):
            return None
        return self._options.pop(key, None)


def _check_base(given: context._Adapter, run: Run) -> None:
    """Refuses to resume a run with a context object whose `base` has changed."""
    base, _, name = run.summary()["context"].partition(" through ")
    if name == given.name and base != given.base:
        raise InvalidError(f"in run {run.id}, the base of {name} is {base!r}, and cannot be changed for {given.base!r}")


def _without_none(options: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in options.items() if value is not None}


def _as_flag_values(options: Mapping[str, object]) -> dict[str, object]:
    return {key: _as_flag_value(key, value) for key, value in _without_none(options).items()}


def _as_flag_value(key: str, value: object) -> object:
    """Returns an option's value as it is typed after its flag. A switch stays a bool, and a list repeats the flag."""
    if isinstance(value, bool | str):
        return value
    if isinstance(value, os.PathLike):
        return _arguments.host_path(key, value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, numbers.Real):
        return str(value)
    if isinstance(value, list | tuple):
        return [_as_flag_value(key, item) for item in value]
    raise _arguments.wrong_type(key, "a str, a number, a bool, a path or a list", value)
