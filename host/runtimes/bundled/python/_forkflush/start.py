"""What the `python` program does between starting the interpreter and running the user's code."""

import os
import sys

from _forkflush import hooks, posix

PACKAGES = "/usr/local/lib/python3/packages"
STANDARD_LIBRARY = "/usr/local/lib/python315.zip"
CANNOT_OPEN = 2


def set_up_library() -> None:
    posix.install()
    hooks.install()
    if os.path.isdir(PACKAGES):
        sys.path.insert(sys.path.index(STANDARD_LIBRARY), PACKAGES)
        if not sys.flags.no_site:
            import site

            # This reads the packages' `.pth` files.
            site.addsitedir(PACKAGES)


def prepare_live() -> object:
    """Return the function that runs each call of a live interpreter."""
    set_up_library()
    add_to_path("")
    from _forkflush.live import Interpreter

    return Interpreter().call


def prepare(command: str | None, module: str | None, script: str | None, skips_first_line: int) -> tuple[str, object]:
    """Return what the caller is to run: a "file" as its descriptor and name, some "code", or a "function"."""
    set_up_library()
    if command is not None:
        return prepare_command(command)
    if module is not None:
        add_to_path(os.getcwd())
        return run_module(module, alter_argv=True)
    if script is not None:
        return prepare_script(script, skips_first_line)
    add_to_path("")
    return "file", (0, b"<stdin>")


def add_to_path(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path.insert(0, folder)


def prepare_command(source: str) -> tuple[str, object]:
    import linecache

    add_to_path("")
    if source[:1].isspace() and all(line[:1] in " \t" for line in source.splitlines()):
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


def prepare_script(path: str, skips_first_line: int) -> tuple[str, object]:
    if os.path.isdir(path) or (not path.endswith(".py") and is_zip(path)):
        sys.path.insert(0, path)
        return run_module("__main__", alter_argv=False)
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        sys.exit(CANNOT_OPEN)
    if skips_first_line:
        # The line's end is kept, so that the other lines keep their numbers.
        with open(path, "rb") as file:
            os.lseek(descriptor, len(file.readline().removesuffix(b"\n")), os.SEEK_SET)
    add_to_path(os.path.dirname(os.path.realpath(path)))
    return "file", (descriptor, os.fsencode(path))


def is_zip(path: str) -> bool:
    import zipimport

    try:
        zipimport.zipimporter(path)
    except ImportError:
        return False
    return True
