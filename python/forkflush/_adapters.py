"""What the adapters for other agent frameworks share."""

from ._results import Completed

# The longest limit that a sandbox takes. Frameworks pass still larger numbers to mean no limit.
_LONGEST_SECONDS = 720 * 3600


def time_limit(timeout: float | None) -> float | None:
    """A framework's timeout as a call's limit in virtual seconds. None and 0 leave the sandbox's own limit."""
    if not timeout:
        return None
    return min(timeout, _LONGEST_SECONDS)


def check_arguments(args: list[str]) -> None:
    """Raises what `subprocess` raises for a NUL character, since frameworks tell the model about that error."""
    if any("\0" in argument for argument in args):
        raise ValueError("embedded null byte")


def in_new_shell(command: str) -> list[str]:
    """The arguments that run a command line with its stderr joined to its stdout, in the order of writing."""
    check_arguments([command])
    # A second shell parses the command, so that its syntax errors are joined too and have the right line numbers.
    return ["bash", "-c", 'exec bash -c "$1" 2>&1', "bash", command]


def with_notice(output: str, done: Completed) -> str:
    """Adds the line that names a limit, a crash or a stopped job, unless the shell has printed it already."""
    if done.notice is None or done.notice in output:
        return output
    if output and not output.endswith("\n"):
        output += "\n"
    return f"{output}{done.notice}\n"
