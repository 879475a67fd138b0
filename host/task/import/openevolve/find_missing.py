"""Prints, as JSON, the modules and commands that an example uses and the sandbox lacks. It runs none of the example.

Usage: find_missing.py EVALUATOR PROGRAM, in the folder that holds the example's files
"""

import ast
import importlib.util
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

STARTERS = {"subprocess.run", "subprocess.call", "subprocess.check_call", "subprocess.check_output", "subprocess.Popen"}


def makes_optional(node: ast.AST) -> bool:
    """Return whether the code goes on if an import inside this statement fails, or may never reach it."""
    if isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
        return "ImportError" in caught or "ModuleNotFoundError" in caught
    return isinstance(node, ast.If)


def imports_in(node: ast.AST, is_needed: bool, enters_functions: bool) -> Iterator[tuple[str, bool]]:
    """Yield each dotted name, and whether it is needed. A relative one starts with its dots."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_needed) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        prefix = "." * node.level + (f"{node.module}." if node.module else "")
        yield from ((prefix + alias.name, is_needed) for alias in node.names)
    elif enters_functions or not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child, is_needed and not makes_optional(node), enters_functions)


def commands_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=function, args=[ast.List(elts=[ast.Constant(value=str(command)), *_]), *_]):
                if ast.unparse(function) in STARTERS and "/" not in command:
                    yield command


def files_of(folder: Path, name: str) -> Iterator[Path]:
    """Yield the files that importing a dotted name from this folder would run."""
    for part in name.split("."):
        folder /= part
        yield from (file for file in (folder / "__init__.py", folder.with_name(f"{part}.py")) if file.is_file())


def is_installed(module: str) -> bool:
    return module in ("openevolve", "__main__", *sys.stdlib_module_names) or bool(importlib.util.find_spec(module))


def main() -> None:
    evaluator, program = map(Path, sys.argv[1:])
    # An evaluator may add any folder to `sys.path`, so a module may lie in any. The one nearest the top is taken.
    homes: dict[str, Path] = {}
    for file in sorted(Path().rglob("*.py"), key=lambda file: -len(file.parts)):
        for path in [file.with_suffix(""), *file.parents]:
            homes[path.name] = path.parent

    missing: dict[str, bool] = {}
    commands: set[str] = set()
    unread = [(file, True) for file in (evaluator, program) if file.suffix == ".py"]
    seen = set()
    while unread:
        file, is_file_needed = entry = unread.pop()
        if entry in seen:
            continue
        seen.add(entry)
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):
            continue  # Running it will say so.
        commands.update(commands_in(tree))
        # A helper may be a whole library, of which few functions are ever called.
        for name, is_needed in imports_in(tree, is_file_needed, enters_functions=file in (evaluator, program)):
            module = name.partition(".")[0]
            if not module:
                folder = file.parent.joinpath(*[".."] * (len(name) - len(name.lstrip(".")) - 1)).resolve()
            elif any(files_of(evaluator.parent, name)):
                folder = evaluator.parent
            elif is_installed(module):
                continue
            elif module in homes:
                folder = homes[module]
            else:
                missing[module] = missing.get(module, False) or is_needed
                continue
            unread += [(found, is_needed) for found in files_of(folder, name.lstrip("."))]

    report = {
        "modules": sorted(module for module, is_needed in missing.items() if is_needed),
        "optional_modules": sorted(module for module, is_needed in missing.items() if not is_needed),
        "commands": sorted(command for command in commands if not shutil.which(command)),
    }
    print(json.dumps(report))


main()
