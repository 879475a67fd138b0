"""Starts and resumes runs."""

import warnings
from collections.abc import Callable, Sequence

from ._arguments import StrPath, wrong_type
from ._background import BackgroundRun
from ._files import Files
from ._run import Run
from ._run_request import RunRequest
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

    An exception or Ctrl-C stops the run, and `resume` can then continue it.

    Args:
        task: A `Task`, a bundled task's name, a task's folder, or an environment object.
        policy: A bundled policy's name, a policy's file, or a strategy object.
        context: A bundled context's name, or a context object.
        model: `PROVIDER/NAME`, or a model object. Without a model, the agent is the tuner, a local search that adjusts
            the solution's constants.
        budget: A limit such as `"200turns"`, `"2Mtokens"`, `"20usd"` or `"8h"`. With a list of limits, the run ends
            as soon as any of them is spent.
        start: The files to start from: a `Sandbox`, `Files`, a snapshot's name such as `"last:best"`, or `"empty"`.
        store: The store's folder. The default is the store of `task` if that is a `Task`, and otherwise
            `$FORKFLUSH_STORE`, or else `.forkflush`.
        on_event: A function that is called with each `Event`, in order, on the calling thread.
        options: The command's other long options, such as `seed=3`, `stop_at=2.6` or `out="best"`. `True` sets a
            switch, and a list repeats a flag.
    """
    options.update(policy=policy, context=context, model=model, budget=budget, start=start)
    request = RunRequest.for_starting(task, store, options)
    return _run_to_end(request.session(_checked_listener(on_event)))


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
    """Continues a stopped run or extends a finished run, as `forkflush resume` does, and returns the finished run.

    If the run was started with Python objects, pass them again as `policy`, `context`, `model` and `environment`.

    Args:
        run: A `Run`, a run's id, a unique prefix of the id, or `"last"`.
        budget: A new total such as `"300turns"`, or an amount to add such as `"+100turns"`.
        store: The folder of the store in which to look `run` up. A `Run` already knows its store.
        on_event: A function that is called with each `Event`, in order, on the calling thread.
        options: The command's other long options, as for the function `run`.
    """
    options.update(policy=policy, context=context, model=model, environment=environment, budget=budget)
    request = RunRequest.for_resuming(run, store, options)
    return _run_to_end(request.session(_checked_listener(on_event)))


def start_run(task: Task | StrPath | Environment, *, store: StrPath | None = None, **options: object) -> BackgroundRun:
    """Starts a run in the background, and returns at once.

    The arguments are those of `run`, except for `on_event`. Iterate over the result to get the events.
    """
    _refuse_listener(options)
    return _in_background(RunRequest.for_starting(task, store, options))


def start_resume(run: Run | str = "last", *, store: StrPath | None = None, **options: object) -> BackgroundRun:
    """Resumes a run in the background, and returns at once.

    The arguments are those of `resume`, except for `on_event`. Iterate over the result to get the events.
    """
    _refuse_listener(options)
    return _in_background(RunRequest.for_resuming(run, store, options))


def _in_background(request: RunRequest) -> BackgroundRun:
    return BackgroundRun(request.session, _run_to_end)


def _run_to_end(session: Session) -> Run:
    result = session.serve()
    for message in result["warnings"]:
        warnings.warn(message, stacklevel=3)
    return Run(result["run"], store=session.host.dir)


def _checked_listener(on_event: Listener | None) -> Listener | None:
    if on_event is not None and not callable(on_event):
        raise wrong_type("on_event", "a function", on_event)
    return on_event


def _refuse_listener(options: dict[str, object]) -> None:
    if "on_event" in options:
        raise TypeError("a run in the background takes no on_event; iterate over it for its events")
