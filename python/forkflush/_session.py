"""Serves a run that the Rust library drives: passes its events on, and answers its calls to Python objects.

The library works on its own threads, and puts JSON messages in a queue. `host/binding/driver.rs` is the other side.
"""

# Any exception from an object is caught, and raised again when the run has stopped.
# ruff: noqa: BLE001

import collections
import dataclasses
import json
import queue
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal

from . import _native
from ._objects import Adapter

_POLL_SECONDS = 0.05


@dataclasses.dataclass(frozen=True)
class Event:
    """Something that has happened in a run, and where the run stands afterwards.

    An event of the kind `warning` has only its `message`.
    """

    kind: Literal["started", "turn", "new_best", "warning", "end"]
    """What has happened. A `new_best` follows the `turn` that made it, and is not sent for an environment's steps."""
    run: str | None = None
    """The run's id."""
    score: float | None = None
    """The best score so far."""
    held_out_score: float | None = None
    """The best solution's score on the held-out cases."""
    snapshot: str | None = None
    """The id of the best solution's snapshot."""
    turns: int = 0
    """The turns that the run has spent."""
    tokens: int = 0
    """The tokens that the run has spent."""
    usd: float | None = None
    """The dollars that the run has spent, or None if prices are unknown."""
    branch: str | None = None
    """For `turn` and `new_best`, the name of the branch that took the turn."""
    note: str | None = None
    """For `new_best`, the agent's note on its submission."""
    message: str | None = None
    """For `warning`, the text of the warning."""
    finished: bool = False
    """For `end`, whether the run has finished. If not, the run has stopped early and can be resumed."""
    error: str | None = None
    """For `end`, what went wrong, if anything did."""


_EVENT_FIELDS = {field.name for field in dataclasses.fields(Event)}


class _StepDropped(BaseException):
    """Ends an environment's step whose question gets no answer.

    It is a `BaseException`, so that an `except Exception` in the step does not catch it.
    """


class Session:
    """One start, resumption or replay of a run.

    Objects are called on the thread that calls `serve`. A thread-safe object gets a new thread for each call.
    """

    def __init__(
        self,
        host: _native.Host,
        request: Mapping[str, object],
        adapters: Mapping[str, Adapter],
        on_event: Callable[[Event], object] | None,
    ) -> None:
        self.host = host
        self._request = json.dumps(request)
        self._adapters = adapters
        self._on_event = on_event
        self._is_stopping = False
        self._has_driver = False
        self._has_ended = False
        self._resumable_run: str | None = None
        self._failures: list[BaseException] = []
        # The environment's calls that came while one of its steps waited for an answer.
        self._postponed_calls: collections.deque[dict[str, Any]] = collections.deque()
        # A queue for each step that waits for a model's answer, by the number of the step's call.
        self._answer_queues: dict[int, queue.SimpleQueue[dict[str, Any]]] = {}

    def stop(self) -> None:
        """Asks the run to stop, so that it can be resumed. Any thread may call this."""
        self._is_stopping = True
        if self._has_driver:
            self._driver.stop()

    def serve(self) -> Any:
        """Starts the work, and handles its messages until the run has released its journal. Returns the result."""
        self._driver = _native.RunDriver(self.host, self._request)
        self._has_driver = True
        try:
            if self._is_stopping:
                self._driver.stop()
            while not self._has_ended:
                if self._postponed_calls:
                    self._handle(self._postponed_calls.popleft())
                else:
                    self._handle(self._receive())
        except BaseException as interruption:
            self._failures.insert(0, interruption)
            self.stop()
            while not self._has_ended:
                self._handle(self._receive())
        if self._failures:
            raise self._with_resume_note(self._failures[0])
        return json.loads(self._driver.result())

    def _with_resume_note(self, error: BaseException) -> BaseException:
        add_note = getattr(error, "add_note", None)  # Python 3.10 has no notes.
        if add_note is not None and self._resumable_run is not None:
            run = self._resumable_run
            objects = ", with the same objects" if self._adapters else ""
            add_note(f'Run {run} has stopped, and nothing is lost. To go on, call forkflush.resume("{run}"){objects}.')
        return error

    def _receive(self) -> dict[str, Any] | None:
        message = self._driver.receive()
        return None if message is None else json.loads(message)

    def _handle(self, message: dict[str, Any] | None, *, is_within_step: bool = False) -> None:
        """Handles an event, a call to an object, or the end of the run.

        `is_within_step` says that an environment's step is waiting for a model's answer on this same thread.
        """
        if message is None:
            return
        if "ended" in message:
            self._has_ended = True
        elif "event" in message:
            self._emit_event(message)
        elif self._is_stopping:
            pass  # Nobody waits for this call any more.
        elif message["method"] == "answer":
            self._answer_queues[message["argument"]["step"]].put(message)
        elif is_within_step and message["part"] == "environment":
            self._postponed_calls.append(message)
        elif self._adapters[message["part"]].is_thread_safe:
            threading.Thread(target=self._respond_on_thread, args=(message,), daemon=True).start()
        else:
            self._respond(message)

    def _emit_event(self, message: dict[str, Any]) -> None:
        fields = {key: value for key, value in message.items() if key in _EVENT_FIELDS}
        event = Event(message["event"], **fields)
        if event.run is not None:
            self._resumable_run = None if event.finished else event.run
        try:
            if event.message is not None:
                warnings.warn(event.message, stacklevel=1)
            if self._on_event is not None:
                self._on_event(event)
        except Exception as error:
            self._failures.append(error)
            self._on_event = None
            self.stop()

    def _respond(self, message: dict[str, Any]) -> None:
        """Calls the object that a message is for, and sends the run its result or its failure."""
        adapter = self._adapters[message["part"]]
        call = _Call(self, message, is_on_serving_thread=not adapter.is_thread_safe)
        try:
            # Encoding raises an error for text that cannot be stored, such as half of a surrogate pair.
            result = json.dumps(adapter.respond(call), ensure_ascii=False, allow_nan=False).encode().decode()
        except _StepDropped:
            result = "null"
        except Exception as error:
            self._failures.append(error)
            cause = f"{adapter.name}.{call.method} has failed: {type(error).__name__}: {error}"
            self._driver.fail(call.number, cause.encode(errors="replace").decode())
            return
        finally:
            call.is_over = True
        self._driver.answer(call.number, result)

    def _respond_on_thread(self, message: dict[str, Any]) -> None:
        try:
            self._respond(message)
        except BaseException as interruption:
            self._failures.append(interruption)
            self.stop()

    def await_answer(self, step: int, messages: list[tuple[str, str]], is_on_serving_thread: bool) -> dict[str, Any]:
        """Answers a step's call with a question for the model, and returns the call that brings the model's reply."""
        question = json.dumps({"ask": {"step": step, "messages": messages}}, ensure_ascii=False)
        answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._answer_queues[step] = answers
        self._driver.answer(step, question)
        while not self._has_ended and not self._is_stopping:
            if is_on_serving_thread and answers.empty():
                # This step blocks the serving thread, so it serves the run itself: the model may be an object too.
                self._handle(self._receive(), is_within_step=True)
                continue
            try:
                answer = answers.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            del self._answer_queues[step]
            return answer
        raise _StepDropped


class _Call:
    """The `_objects.Call` that a session gives to an adapter."""

    def __init__(self, session: Session, message: dict[str, Any], is_on_serving_thread: bool) -> None:
        self.method: str = message["method"]
        self.argument: Any = message["argument"]
        self.number: int = message["call"]
        """The number of the call that the run now waits on. Each answer to a question comes as a new call."""
        self.is_over = False
        self._session = session
        self._is_on_serving_thread = is_on_serving_thread
        self._is_dropped = False
        self._ask_lock = threading.Lock()

    def ask(self, messages: list[tuple[str, str]]) -> str:
        with self._ask_lock:
            if self.is_over:
                raise RuntimeError("`ask` can be used only during the step that was given the action")
            if self._is_dropped:
                raise _StepDropped
            answer = self._session.await_answer(self.number, messages, self._is_on_serving_thread)
            self.number = answer["call"]
            text: str | None = answer["argument"]["text"]
            if text is None:
                self._is_dropped = True
                raise _StepDropped
            return text
