"""What the `python` program does between starting the interpreter and running the user's code."""

import os
import sys

from _forkflush import hooks, posix

PACKAGES = "/usr/local/lib/python3/packages"
STANDARD_LIBRARY = "/usr/local/lib/python315.zip"
CANNOT_OPEN = 2


def prepare() -> tuple[str, object]:
    """Return what the caller is to run: a "file" as its descriptor and name, some "code", or a "function"."""
    posix.install()
    hooks.install()
    if os.path.isdir(PACKAGES):
        sys.path.insert(sys.path.index(STANDARD_LIBRARY), PACKAGES)

    # The options end with the program, and only its arguments follow it.
    first = sys.argv[0]
    program = sys.orig_argv[len(sys.orig_argv) - len(sys.argv)]
    if first == "-c":
        return prepare_command(without_option(program, "c"))
    if first == "-m":
        add_to_path(os.getcwd())
        return run_module(without_option(program, "m"), alter_argv=True)
    if first in ("", "-"):
        add_to_path("")
        return "file", (0, b"<stdin>")
    return prepare_script(first)


def without_option(word: str, letter: str) -> str:
    """Return an option's value, which may be attached to it, as in `-Ompytest`."""
    place = len(sys.orig_argv) - len(sys.argv)
    before = sys.orig_argv[place - 1]
    is_separate = place > 1 and before.startswith("-") and before.endswith(letter) and before[1] not in "WX"
    return word if is_separate else word.partition(letter)[2]


def add_to_path(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path.insert(0, folder)


def prepare_command(source: str) -> tuple[str, object]:
    import linecache

    add_to_path("")
    if source[:1].isspace():
        import textwrap

        source = textwrap.dedent(source)
    try:
        code = compile(source, "<string>", "exec", dont_inherit=True)
    except SyntaxError as error:
        sys.excepthook(type(error), error.with_traceback(None), None)
        sys.exit(1)
    # Tracebacks then show the lines.
    linecache._register_code(code, source, "<string>")  # type: ignore[attr-defined]
    return "code", code


def run_module(name: str, alter_argv: bool) -> tuple[str, object]:
    import runpy
    from _functools import partial  # type: ignore[import-not-found]

    return "function", partial(runpy._run_module_as_main, name, alter_argv)  # type: ignore[attr-defined]


def prepare_script(given: str) -> tuple[str, object]:
    path = os.path.join(os.getcwd(), given)
    if os.path.isdir(path) or (not path.endswith(".py") and is_zip(path)):
        sys.path.insert(0, path)
        return run_module("__main__", alter_argv=False)
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        sys.exit(CANNOT_OPEN)
    add_to_path(os.path.dirname(os.path.realpath(path)))
    return "file", (descriptor, os.fsencode(path))


def is_zip(path: str) -> bool:
    import zipimport

    try:
        zipimport.zipimporter(path)
    except ImportError:
        return False
    return True


def after_failure() -> None:
    """End as an interrupted program does, if the exception that was just printed was KeyboardInterrupt."""
    if isinstance(getattr(sys, "last_exc", None), KeyboardInterrupt):
        sys.exit(130)
