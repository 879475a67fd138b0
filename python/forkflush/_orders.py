"""Turns the arguments of `run` and `resume` into a session: the command's options, and the objects' adapters."""

import datetime
import numbers
import os
from collections.abc import Callable, Mapping

from . import _arguments, _native, context, environment, model
from ._files import Files
from ._objects import Adapter, mapping, one_of
from ._run import Run, open_store
from ._sandbox import Sandbox
from ._session import Event, Session
from ._strategy_adapter import StrategyAdapter
from ._task import Task
from .errors import InvalidError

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


class Order:
    """What a run is asked to do, as it is put together."""

    def __init__(self, host: _native.Host, options: Mapping[str, object]) -> None:
        self.host = host
        self._options = {key: value for key, value in options.items() if value is not None}
        self._fields: dict[str, object] = {}
        self._adapters: dict[str, Adapter] = {}

    @classmethod
    def for_starting(cls, task: object, store: _arguments.StrPath | None, options: Mapping[str, object]) -> "Order":
        order = cls(task._host if isinstance(task, Task) and store is None else open_store(store), options)
        if isinstance(task, Task):
            name = task._argument
        elif isinstance(task, str | os.PathLike):
            name = _arguments.host_path("task", task)
        else:
            name = ""
            order._set_environment(task)
        order._fields["work"] = {"start": name}
        order._set_start()
        order._set_objects(None)
        return order

    @classmethod
    def for_resuming(cls, run: object, store: _arguments.StrPath | None, options: Mapping[str, object]) -> "Order":
        if not isinstance(run, Run):
            run = Run(_arguments.text("run", run), store=store)
        order = cls(run._host, options)
        order._fields["work"] = {"resume": run.id}
        if "environment" in order._options:
            order._set_environment(order._options.pop("environment"))
        order._set_objects(run)
        return order

    def session(self, on_event: Callable[[Event], object] | None) -> Session:
        options = {key: _as_typed(key, value) for key, value in self._options.items() if value is not None}
        return Session(self.host, {**self._fields, "options": options}, self._adapters, on_event)

    def _set_environment(self, target: object) -> None:
        adapter = self._adapters["environment"] = environment._Adapter(target)
        self._fields["environment"] = adapter.description()
        self._set_ask_model(adapter)

    def _set_ask_model(self, owner: Adapter) -> None:
        """An environment's own model, which shares none of the options of the agent's."""
        target = owner.setting("ask_model", None)
        label = f"{owner.name}.ask_options"
        given = mapping(label, owner.setting("ask_options", {}))
        options = {one_of(f"a key of {label}", key, _ASK_OPTIONS): it for key, it in given.items() if it is not None}
        if target is None:
            if options:
                raise InvalidError(f"{label} is given, but no ask_model", "name the model that they are for")
            return
        name = target
        if not isinstance(target, str):
            local_model = self._adapters["ask_model"] = model._Adapter(target, f"{owner.name}.ask_model")
            if "base_url" in options:
                raise InvalidError(f"{local_model.name} is an object, and so has no base_url")
            name, options = local_model.name_in_run, {**local_model.options(), **options}
        typed = {key: _as_typed(key, value) for key, value in options.items() if value is not None}
        self._fields["ask_model"] = {"name": name, "is_object": not isinstance(target, str), "options": typed}

    def _set_start(self) -> None:
        """`start` stands for `--from`, which is a keyword of Python."""
        start = self._options.pop("start", None)
        if isinstance(start, Sandbox | Files):
            if start._host is not self.host:
                raise InvalidError("`start` and the run have different stores", "give both the same store")
            start = start.snapshot if isinstance(start, Files) else start._live.files()
        if start is not None:
            self._options["from"] = start

    def _set_objects(self, resumed: Run | None) -> None:
        if (target := self._take_object("policy")) is not None:
            strategy = self._adapters["strategy"] = StrategyAdapter(target, self.host)
            self._fields["strategy"] = [strategy.name, strategy.policy()]
        if (target := self._take_object("model")) is not None:
            local_model = self._adapters["model"] = model._Adapter(target)
            self._fields["model"] = local_model.name_in_run
            if "base_url" in self._options:
                raise InvalidError(f"{local_model.name} is an object, and so has no base_url")
            self._options = {**local_model.options(), **self._options}
        if (target := self._take_object("context")) is not None:
            own_context = self._adapters["context"] = context._Adapter(target)
            self._fields["context"] = own_context.name
            if resumed is None:
                self._options["context"] = own_context.base
            else:
                _check_base(own_context, resumed)

    def _take_object(self, key: str) -> object:
        """The option's value, unless that is a name or a path."""
        if isinstance(self._options.get(key), str | os.PathLike):
            return None
        return self._options.pop(key, None)


def _check_base(given: context._Adapter, run: Run) -> None:
    base, _, name = run.summary()["context"].partition(" through ")
    if name == given.name and base != given.base:
        raise InvalidError(f"in run {run.id}, the base of {name} is {base!r}, and cannot be changed for {given.base!r}")


def _as_typed(key: str, value: object) -> object:
    """An option's value as it would be typed after its flag. A switch stays a bool, and a list repeats the flag."""
    if isinstance(value, bool | str):
        return value
    if isinstance(value, os.PathLike):
        return _arguments.host_path(key, value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, numbers.Real):
        return str(value)
    if isinstance(value, list | tuple):
        return [_as_typed(key, item) for item in value]
    raise _arguments.wrong_type(key, "a str, a number, a bool, a path or a list", value)
