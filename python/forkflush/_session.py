"""Serves a run that the library drives: passes its events on, and answers its calls to Python objects."""

# What an object raises is kept, and raised again when the run has stopped.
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
    """Something that has happened in a run, and where the run stands after it. A warning has only its `message`."""

    kind: Literal["started", "turn", "new_best", "warning", "end"]
    run: str | None = None
    score: float | None = None
    """The best so far."""
    held_out_score: float | None = None
    snapshot: str | None = None
    """The best solution's."""
    turns: int = 0
    tokens: int = 0
    usd: float | None = None
    branch: str | None = None
    """Of a turn or a new best."""
    note: str | None = None
    """What the agent said of a new best."""
    message: str | None = None
    finished: bool = False
    """Of the end. A run that has not finished has stopped, and can be resumed."""
    error: str | None = None


_EVENT_FIELDS = {field.name for field in dataclasses.fields(Event)}


class _StepDropped(BaseException):
    """Ends an environment's step whose question gets no answer. An `except Exception` there must not catch it."""


class Session:
    """One start, resumption or replay. Objects are called on the thread that calls `serve`, unless thread-safe."""

    def __init__(
        self,
        host: _native.Host,
        order: Mapping[str, object],
        adapters: Mapping[str, Adapter],
        on_event: Callable[[Event], object] | None,
    ) -> None:
        self.host = host
        self._order = json.dumps(order)
        self._adapters = adapters
        self._on_event = on_event
        self._stop_is_wanted = False
        self._has_begun = False
        self._has_ended = False
        self._resumable_run: str | None = None
        self._failures: list[BaseException] = []
        # The environment's calls that came while one of its steps waited for an answer.
        self._postponed: collections.deque[dict[str, Any]] = collections.deque()
        self._answers: dict[int, queue.SimpleQueue[dict[str, Any]]] = {}

    def stop(self) -> None:
        """Has the run stop, resumably. Any thread may call this."""
        self._stop_is_wanted = True
        if self._has_begun:
            self._driver.stop()

    def serve(self) -> Any:
        """Returns the result, once the run has let go of its journal."""
        self._driver = _native.RunDriver(self.host, self._order)
        self._has_begun = True
        try:
            if self._stop_is_wanted:
                self._driver.stop()
            while not self._has_ended:
                self._serve_one(self._postponed.popleft() if self._postponed else self._receive())
        except BaseException as interruption:
            self._failures.insert(0, interruption)
            self.stop()
            while not self._has_ended:
                self._serve_one(self._receive())
        if self._failures:
            raise self._with_note(self._failures[0])
        return json.loads(self._driver.result())

    def _with_note(self, error: BaseException) -> BaseException:
        add_note = getattr(error, "add_note", None)  # Python 3.10 has no notes.
        if add_note is not None and self._resumable_run is not None:
            run, objects = self._resumable_run, ", with the same objects" if self._adapters else ""
            add_note(f'Run {run} has stopped, and nothing is lost. To go on, call forkflush.resume("{run}"){objects}.')
        return error

    def _receive(self) -> dict[str, Any] | None:
        message = self._driver.receive()
        return None if message is None else json.loads(message)

    def _serve_one(self, message: dict[str, Any] | None, *, is_within_step: bool = False) -> None:
        if message is None:
            return
        if "ended" in message:
            self._has_ended = True
        elif "event" in message:
            self._pass_on(message)
        elif self._stop_is_wanted:
            pass  # Nobody waits for this call any more.
        elif message["method"] == "answer":
            self._answers[message["argument"]["step"]].put(message)
        elif is_within_step and message["part"] == "environment":
            self._postponed.append(message)
        elif self._adapters[message["part"]].is_thread_safe:
            threading.Thread(target=self._respond_on_thread, args=(message,), daemon=True).start()
        else:
            self._respond(message)

    def _pass_on(self, message: dict[str, Any]) -> None:
        event = Event(message["event"], **{key: value for key, value in message.items() if key in _EVENT_FIELDS})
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
        adapter = self._adapters[message["part"]]
        call = _Call(self, message, must_serve=not adapter.is_thread_safe)
        try:
            # Encoding finds a text that cannot be stored, such as half of a surrogate pair.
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

    def await_answer(self, step: int, messages: list[tuple[str, str]], must_serve: bool) -> dict[str, Any]:
        """Answers a step's call with a question, and returns the call that brings the model's reply."""
        question = json.dumps({"ask": {"step": step, "messages": messages}}, ensure_ascii=False)
        answers = self._answers[step] = queue.SimpleQueue()
        self._driver.answer(step, question)
        while not self._has_ended and not self._stop_is_wanted:
            if must_serve and answers.empty():
                # The step holds up the thread that serves the run, and the model may be an object too.
                self._serve_one(self._receive(), is_within_step=True)
                continue
            try:
                answer = answers.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            del self._answers[step]
            return answer
        raise _StepDropped


class _Call:
    def __init__(self, session: Session, message: dict[str, Any], must_serve: bool) -> None:
        self.method: str = message["method"]
        self.argument: Any = message["argument"]
        self.number: int = message["call"]
        """The call that the run now waits on. Each answer to a question comes as a new one."""
        self.is_over = False
        self._session = session
        self._must_serve = must_serve
        self._is_dropped = False
        self._one_question = threading.Lock()

    def ask(self, messages: list[tuple[str, str]]) -> str:
        with self._one_question:
            if self.is_over:
                raise RuntimeError("`ask` can be used only during the step that was given the action")
            if self._is_dropped:
                raise _StepDropped
            answer = self._session.await_answer(self.number, messages, self._must_serve)
            self.number = answer["call"]
            text: str | None = answer["argument"]["text"]
            if text is None:
                self._is_dropped = True
                raise _StepDropped
            return text
