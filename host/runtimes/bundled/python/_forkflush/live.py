"""Runs the calls of a live interpreter, as a notebook runs its cells."""

from __future__ import annotations

import _ast
import _io
import linecache
import sys

import _forkflush_kernel as kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CodeType = type((lambda: None).__code__)
# A loop of the host often makes the same short call again and again, and compiling would take most of its time.
MOST_KEPT_EXPRESSIONS = 64
LONGEST_KEPT_EXPRESSION = 200
SHORT_NAME = "<call>"
# Flags of code objects. Their modules, `__future__` and `inspect`, would slow the start.
FUTURE_ANNOTATIONS = 0x1000000
COROUTINE = 0x80


class Interpreter:
    def __init__(self) -> None:
        self.calls = 0
        self.had_input = False
        self.flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.event_loop: Any = None
        self.expressions: dict[str, Any] = {}
        self.variables = vars(sys.modules["__main__"])
        # What a call has printed before it meets a limit is then not lost.
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]

    def call(self, source: str, has_input: int) -> int:
        """Return the exit code, and above its low byte how many threads had to be stopped."""
        if has_input or self.had_input:
            self.had_input = bool(has_input)
            reopen_input()
        exit_code = 0
        try:
            expression = self.expressions.get(source) or self.compile_short_expression(source)
            value = eval(expression, self.variables) if expression else self.run_statements(dedent(source))
            sys.displayhook(value)
        except SystemExit as request:
            exit_code = exit_code_of(request)
            # The built-in `exit` closes the input.
            self.had_input = True
        except BaseException as error:  # noqa: BLE001
            report(error, source)
            exit_code = 1
        stopped_threads = 0
        if kernel.other_threads():
            from _forkflush import leftovers

            stopped_threads = leftovers.stop_threads()
        flush(sys.stdout)
        flush(sys.stderr)
        return exit_code | stopped_threads << 8

    def compile_short_expression(self, source: str) -> Any:
        """Return its code, which needs no syntax tree, or None if the source is anything more."""
        # A backslash may cause a warning, which a second try would repeat.
        if len(source) > LONGEST_KEPT_EXPRESSION or "\n" in source or "\\" in source:
            return None
        try:
            code = compile(source, SHORT_NAME, "eval", dont_inherit=True)
        except SyntaxError:
            return None
        if defines_functions([code]):
            return None
        if len(self.expressions) == MOST_KEPT_EXPRESSIONS:
            self.expressions.clear()
        self.expressions[source] = code
        return code

    def run_statements(self, source: str) -> object:
        """Return the value of a last expression."""
        self.calls += 1
        name = f"<call {self.calls}>"
        show_lines(name, source)
        pieces = compile_statements(source, name, self.flags)
        value = None
        for piece in pieces:
            self.flags |= piece.co_flags & FUTURE_ANNOTATIONS
            value = eval(piece, self.variables)
            if piece.co_flags & COROUTINE:
                value = self.wait_for(value)
        # Only the functions that it has defined can need its lines later.
        if not defines_functions(pieces):
            linecache.cache.pop(name, None)
        return value

    def wait_for(self, coroutine: Any) -> object:
        """All calls share one loop, so that a task or a queue of one can be awaited in the next."""
        import asyncio

        if self.event_loop is None:
            self.event_loop = asyncio.new_event_loop()
        return self.event_loop.run_until_complete(coroutine)


def show_lines(name: str, source: str) -> None:
    """Lets tracebacks, warnings and `inspect` find them."""
    linecache.cache[name] = (len(source), None, [line + "\n" for line in source.split("\n")], name)


def compile_statements(source: str, name: str, flags: int) -> list[Any]:
    """Return the code of the statements, and then that of the last one alone if it is an expression."""
    tree: Any = compile(source, name, "exec", flags | _ast.PyCF_ONLY_AST, dont_inherit=True)
    if not tree.body or not isinstance(tree.body[-1], _ast.Expr):
        return [compile(tree, name, "exec", flags, dont_inherit=True)]
    last = _ast.Expression(tree.body.pop().value)
    return [
        compile(tree, name, "exec", flags, dont_inherit=True),
        compile(last, name, "eval", flags, dont_inherit=True),
    ]


def defines_functions(pieces: list[Any]) -> bool:
    for piece in pieces:
        if CodeType in map(type, piece.co_consts):
            return True
    return False


def dedent(source: str) -> str:
    """Code in an indented string is taken as `python -c` takes it."""
    if not source[:1].isspace() or not source.lstrip("\r\n")[:1].isspace():
        return source
    import textwrap

    return textwrap.dedent(source)


def report(error: BaseException, source: str) -> None:
    show_lines(SHORT_NAME, source)
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    flush(sys.stdout)
    vars(sys)["last_exc"] = error
    sys.excepthook(type(error), error.with_traceback(traceback), traceback)
    linecache.cache.pop(SHORT_NAME, None)


def exit_code_of(request: SystemExit) -> int:
    if request.code is None:
        return 0
    if isinstance(request.code, int):
        return request.code & 0xFF
    print(request.code, file=sys.stderr)
    return 1


def flush(stream: Any) -> None:
    try:
        stream.flush()
    except (AttributeError, OSError, ValueError):
        # The call has closed it, or has put something else in its place.
        pass


def reopen_input() -> None:
    """The old object may hold what an earlier call left unread."""
    stream = _io.open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False)
    sys.stdin = sys.__stdin__ = stream  # type: ignore[misc]
