"""The results that a sandbox's methods return."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["exited", "time", "memory", "output", "trap", "signal", "deadlock"]

_SHOWN_CHARACTERS = 200


@dataclass(slots=True, repr=False)
class Completed:
    """The result of `Sandbox.run`, `Sandbox.python` or `Sandbox.exec`."""

    exit_code: int
    """The program's own exit code, or a code for what stopped the program.

    Those codes are 124 (the time limit), 137 (the memory limit), 134 (a trap), 125 (another limit, or a deadlock), 126
    (the program cannot start), and 128 plus the number of a signal.
    """
    outcome: Outcome
    """How the program ended. This is "exited" for any program that ended by itself, whatever its exit code."""
    notice: str | None
    """A sentence about a limit, a crash, or what was stopped when the call ended. It is None if there was none."""
    stdout_bytes: bytes
    """The exact bytes of standard output."""
    stderr_bytes: bytes
    """The exact bytes of standard error."""
    fuel: int
    """The work that the call did, at about one unit for each WebAssembly instruction."""
    seconds: float
    """The virtual time that the call took, which is the same on any machine and under any load."""

    @property
    def stdout(self) -> str:
        """Standard output, with U+FFFD for any bytes that are not UTF-8."""
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        """Standard error, with U+FFFD for any bytes that are not UTF-8."""
        return self.stderr_bytes.decode(errors="replace")

    @property
    def ok(self) -> bool:
        """Whether the program ended by itself with the exit code 0."""
        return self.exit_code == 0 and self.outcome == "exited"

    def __repr__(self) -> str:
        fields = [f"exit_code={self.exit_code}", f"outcome={self.outcome!r}"]
        for name, content in [("notice", self.notice), ("stdout", self.stdout), ("stderr", self.stderr)]:
            if content:
                ellipsis = "..." if len(content) > _SHOWN_CHARACTERS else ""
                fields.append(f"{name}={content[:_SHOWN_CHARACTERS]!r}{ellipsis}")
        return f"Completed({', '.join(fields)}, seconds={self.seconds:.6g})"


@dataclass(frozen=True, slots=True)
class Change:
    """A file or symlink that differs between two workspaces."""

    path: str
    """The path relative to `/workspace`, with `/` between names."""
    kind: Literal["added", "removed", "modified"]
