"""In place of pip, which would need a network: lists the packages that are there, and says how to get others."""

import sys
from importlib import metadata

ADVICE = """\
The sandbox has no network, so nothing can be installed from inside it. `pip list` shows what is there.
The user can add pure-Python packages: with `--with NAME` on forkflush's command line, with `packages=` for a
Sandbox, or in the task's file."""
HARMLESS_OPTIONS = {"-q", "--quiet", "--user", "--no-cache-dir", "--break-system-packages"}


def installed() -> list[tuple[str, str]]:
    # Of two with one name, the first on the path counts.
    versions = {found.name: found.version for found in reversed(list(metadata.distributions()))}
    return sorted(versions.items(), key=lambda item: item[0].lower())


def print_table() -> None:
    rows = [("Package", "Version"), *installed()]
    name_width, version_width = (max(map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ("-" * name_width, "-" * version_width))
    for name, version in rows:
        print(name.ljust(name_width), version)


def show(names: list[str]) -> int:
    code = 0
    for name in names:
        try:
            found = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            print(f"WARNING: Package(s) not found: {name}", file=sys.stderr)
            code = 1
        else:
            print(f"Name: {found.name}\nVersion: {found.version}\nLocation: {found.locate_file('')}")
    return code


def is_satisfied(text: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement  # type: ignore[import-not-found]

    try:
        wanted = Requirement(text)
        version = metadata.version(wanted.name)
    except (InvalidRequirement, metadata.PackageNotFoundError):
        return False
    return not wanted.extras and not wanted.url and wanted.specifier.contains(version, prereleases=True)


def requirements_in(args: list[str]) -> list[str]:
    requirements: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg in ("-r", "--requirement"):
            with open(next(rest, "")) as file:
                requirements += filter(None, (line.partition("#")[0].strip() for line in file))
        elif arg not in HARMLESS_OPTIONS:
            requirements.append(arg)
    return requirements


def install(args: list[str]) -> int:
    missing = []
    for requirement in requirements_in(args):
        if is_satisfied(requirement):
            print(f"Requirement already satisfied: {requirement}")
        else:
            missing.append(requirement)
    if not missing:
        return 0
    print(f"ERROR: cannot install {' '.join(missing)}\n{ADVICE}", file=sys.stderr)
    if "-e" in missing or "." in missing:
        print("To import a project of the workspace, put its folder in PYTHONPATH.", file=sys.stderr)
    return 1


def main() -> int:
    match sys.argv[1:]:
        case ["list"]:
            print_table()
        case ["freeze"] | ["list", "--format=freeze"]:
            print(*(f"{name}=={version}" for name, version in installed()), sep="\n")
        case ["show", *names] if names:
            return show(names)
        case ["install", *args] if args:
            try:
                return install(args)
            except OSError as error:
                print(f"ERROR: Could not open requirements file: {error}", file=sys.stderr)
                return 1
        case ["--version" | "-V"]:
            print("pip of the forkflush sandbox, which installs nothing (python 3.15)")
        case _:
            print(f"This pip has only `list`, `freeze` and `show NAME`.\n{ADVICE}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
