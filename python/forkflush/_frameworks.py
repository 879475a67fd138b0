"""Helpers that the adapters for Inspect, deepagents and mini-swe-agent share."""

from ._results import Completed

# The longest time limit that a sandbox accepts. Frameworks pass still larger numbers to mean no limit.
_MAX_SECONDS = 720 * 3600


def time_limit(timeout: float | None) -> float | None:
    """Converts a framework's timeout to a limit in virtual seconds. None and 0 keep the sandbox's own limit."""
    if not timeout:
        return None
    return min(timeout, _MAX_SECONDS)


def check_arguments(args: list[str]) -> None:
    """Raises `ValueError` for a NUL character, as `subprocess` does. Frameworks tell the model about that error."""
    if any("\0" in argument for argument in args):
        raise ValueError("embedded null byte")


def in_new_shell(command: str) -> list[str]:
    """Returns the arguments that run a command line with its stderr joined to its stdout, in the order of writing."""
    check_arguments([command])
    # A second shell parses the command, so that its syntax errors are joined too and have the right line numbers.
    return ["bash", "-c", 'exec bash -c "$1" 2>&1', "bash", command]


def with_notice(output: str, completed: Completed) -> str:
    """Appends the line that names a limit, a crash or a stopped job, unless the shell has already printed it."""
    if completed.notice is None or completed.notice in output:
        return output
    if output and not output.endswith("\n"):
        output += "\n"
    return f"{output}{completed.notice}\n"
