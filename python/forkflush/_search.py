"""Starts and resumes runs."""

import warnings
from collections.abc import Callable, Sequence

from ._arguments import StrPath, wrong_type
from ._background import BackgroundRun
from ._files import Files
from ._orders import Order
from ._run import Run
from ._sandbox import Sandbox
from ._session import Event, Session
from ._task import Task
from .context import Context
from .environment import Environment
from .model import Model
from .strategy import Strategy

Listener = Callable[[Event], object]


def run(
    task: Task | StrPath | Environment,
    *,
    policy: StrPath | Strategy | None = None,
    context: str | Context | None = None,
    model: str | Model | None = None,
    budget: str | Sequence[str] | None = None,
    start: Sandbox | Files | str | None = None,
    store: StrPath | None = None,
    on_event: Listener | None = None,
    **options: object,
) -> Run:
    """Searches for a task's best solution, as `forkflush run` does, and returns the finished run.

    An exception, or Ctrl-C, stops the run so that `resume` can go on with it.

    Args:
        task: A `Task`, a bundled task's name, a task's folder, or an environment object.
        policy: A bundled policy's name, a policy's file, or a strategy object.
        context: A bundled context's name, or a context object.
        model: `PROVIDER/NAME`, or a model object. Without one, the agent is the tuner.
        budget: Such as `"200turns"`, `"2Mtokens"`, `"20usd"` or `"8h"`. Of several, the first to run out ends the run.
        start: The files to start from: a sandbox, a snapshot such as `"last:best"`, or `"empty"`.
        store: The store's folder. The default is `$FORKFLUSH_STORE`, or else `.forkflush`.
        on_event: Is given each event, in order, on this thread.
        options: The command's other long options, such as `seed=3`, `stop_at=2.6` or `out="best"`.
    """
    options.update(policy=policy, context=context, model=model, budget=budget, start=start)
    return _finish(Order.for_starting(task, store, options).session(_checked(on_event)))


def resume(
    run: Run | str = "last",
    *,
    policy: Strategy | None = None,
    context: Context | None = None,
    model: str | Model | None = None,
    environment: Environment | None = None,
    budget: str | Sequence[str] | None = None,
    store: StrPath | None = None,
    on_event: Listener | None = None,
    **options: object,
) -> Run:
    """Goes on with a run that has stopped, or extends one, as `forkflush resume` does.

    The objects that it was started with must be given again. `budget` is a new total, or with `+` an amount to add.
    """
    options.update(policy=policy, context=context, model=model, environment=environment, budget=budget)
    return _finish(Order.for_resuming(run, store, options).session(_checked(on_event)))


def start_run(task: Task | StrPath | Environment, *, store: StrPath | None = None, **options: object) -> BackgroundRun:
    """`run` in the background. It takes the same arguments, but its events are iterated in place of `on_event`."""
    return _in_background(Order.for_starting(task, store, _without_listener(options)))


def start_resume(run: Run | str = "last", *, store: StrPath | None = None, **options: object) -> BackgroundRun:
    """`resume` in the background. It takes the same arguments, but its events are iterated in place of `on_event`."""
    return _in_background(Order.for_resuming(run, store, _without_listener(options)))


def _in_background(order: Order) -> BackgroundRun:
    return BackgroundRun(order.session, _finish)


def _finish(session: Session) -> Run:
    result = session.serve()
    for message in result["warnings"]:
        warnings.warn(message, stacklevel=3)
    return Run(result["run"], store=session.host.dir)


def _checked(on_event: Listener | None) -> Listener | None:
    if on_event is not None and not callable(on_event):
        raise wrong_type("on_event", "a function", on_event)
    return on_event


def _without_listener(options: dict[str, object]) -> dict[str, object]:
    if "on_event" in options:
        raise TypeError("a run in the background takes no on_event; iterate over it for its events")
    return options
