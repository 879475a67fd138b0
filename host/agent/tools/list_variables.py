"""Prints what a live interpreter holds, on one line. It calls no `repr` of the agent's, which could be slow or huge."""

import os
import sys

MOST_NAMES = 40
LONGEST_VALUE = 40
Function = type(lambda: None)


def describe(name: str, value: object) -> str:
    kind = type(value)
    if isinstance(value, Function):
        code = value.__code__
        return f"{name}({', '.join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])})"
    if is_short(value):
        return f"{name} = {value!r}"
    if isinstance(value, (str, bytes, list, tuple, dict, set)) and kind.__module__ in ("builtins", "collections"):
        return f"{name}: {kind.__name__} of {len(value)}"
    if kind.__name__ in ("ndarray", "DataFrame", "Series") and kind.__module__.startswith(("numpy", "pandas")):
        return f"{name}: {kind.__name__} {getattr(value, 'shape', '')}"
    return f"{name}: {'class' if isinstance(value, type) else kind.__name__}"


def is_short(value: object) -> bool:
    if type(value) is int:
        return value.bit_length() <= 128
    if type(value) is str:
        return len(value) <= LONGEST_VALUE
    return value is None or type(value) in (bool, float)


def main() -> None:
    variables = [item for item in vars(sys.modules["__main__"]).items() if not item[0].startswith("_")]
    described = [describe(name, value) for name, value in variables[-MOST_NAMES:]]
    if len(variables) > MOST_NAMES:
        described.insert(0, f"{len(variables) - MOST_NAMES} older ones, which `dir()` lists")
    # The agent may have replaced `sys.stdout`.
    os.write(1, ("; ".join(described) or "none").encode(errors="replace"))


main()
