"""Says what to do about what the sandbox lacks. The exceptions keep their types, and so are caught as elsewhere."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

IS_NATIVE = "It needs native code, which cannot run in this sandbox"
NO_NATIVE_CODE = "The sandbox cannot load native code. Compile a program, and run it with subprocess"
# Names of modules, and what to say if one is missing.
ADVICE = {
    "_ssl": "The sandbox has no network, and so no TLS",
    "_ctypes cffi _cffi_backend": NO_NATIVE_CODE,
    "tkinter _tkinter idlelib": "The sandbox has no display. Write pictures to files, with matplotlib or PIL",
    "_curses readline": "The sandbox has no terminal. Use print and input",
    "_interpreters _interpqueues": "There is one interpreter in a process here. Use multiprocessing",
    "_zstd": "This build has zlib, gzip, bz2 and lzma, but no Zstandard",
    "venv ensurepip": "The sandbox needs no virtual environment. `pip list` shows its packages",
    "torch jax jaxlib tensorflow keras mlx cupy triton": f"{IS_NATIVE}. Use numpy, scipy or sklearn",
    "numba Cython cython pyximport llvmlite": "It makes native code, which cannot run in this sandbox. Use numpy",
    "cvxpy cvxopt ortools gurobipy highspy": f"{IS_NATIVE}. Use scipy.optimize",
    "cv2 skimage": f"{IS_NATIVE}. Use PIL or scipy.ndimage",
    "polars pyarrow duckdb": f"{IS_NATIVE}. Use pandas or sqlite3",
    "psutil": f"{IS_NATIVE}. Use os and resource",
}
FOR_ANY_PACKAGE = "If it is from PyPI and pure Python, the user can add it, with `--with`, `packages=` or in the task"


def advice_for(module: str) -> str | None:
    for names, advice in ADVICE.items():
        if module in names.split():
            return advice
    return None if "." in module or module in sys.stdlib_module_names else FOR_ANY_PACKAGE


def explain_imports(traceback: Any) -> None:
    """Add the advice where the error is printed, as CPython does with its own suggestions."""
    original = traceback.TracebackException.__init__

    def __init__(self: Any, exc_type: Any, exc_value: Any, *args: Any, **options: Any) -> None:
        original(self, exc_type, exc_value, *args, **options)
        if not isinstance(exc_value, ModuleNotFoundError) or not isinstance(exc_value.name, str):
            return
        message, advice = str(exc_value), advice_for(exc_value.name)
        # CPython's guess at a misspelt name is better than the general advice.
        has_guess = advice == FOR_ANY_PACKAGE and self._str != message
        if advice and not has_guess and message == f"No module named {exc_value.name!r}":
            self._str = f"{message}. {advice}"

    traceback.TracebackException.__init__ = __init__


def explain_ctypes(ctypes: Any) -> None:
    """The library's `ctypes` has only the types, for the packages that import them."""
    ctypes._MSG = NO_NATIVE_CODE
    # joblib imports this on every system, and uses it only on Windows.
    ctypes.wintypes = type(sys)("ctypes.wintypes")


def explain_mmap(mmap: Any) -> None:
    def refuse(*args: object, **options: object) -> None:
        from _forkflush.errors import unsupported

        raise unsupported("mmap", "read and write the file, or share values with multiprocessing.Array")

    mmap.mmap.__init__ = refuse
    vars(mmap).update(ACCESS_DEFAULT=0, PROT_READ=1, PROT_WRITE=2, MAP_SHARED=1, MAP_PRIVATE=2, MAP_ANONYMOUS=32)


def find_outside_library(name: str) -> ModuleSpec:
    from importlib.machinery import PathFinder

    from _forkflush.start import STANDARD_LIBRARY

    spec = PathFinder.find_spec(name, [folder for folder in sys.path if folder != STANDARD_LIBRARY])
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return spec
