"""What a sandbox's methods return."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["exited", "time", "memory", "output", "trap", "signal", "deadlock"]

_SHOWN_CHARACTERS = 200


@dataclass(slots=True, repr=False)
class Completed:
    """What came of a command, a program or Python code."""

    exit_code: int
    """The program's own code, or 124 (time), 137 (memory), 134 (trap), 125 (another limit, or a deadlock),
    126 (cannot start), or 128 and the number of a signal."""
    outcome: Outcome
    """How it ended. It is "exited" for any program that ended by itself, whatever its exit code."""
    notice: str | None
    """Says in plain words which limit or trap it met, if any."""
    stdout_bytes: bytes
    stderr_bytes: bytes
    fuel: int
    """The work that it did, at about one unit for each WebAssembly instruction."""
    seconds: float
    """Virtual time, which is the same on any machine and under any load."""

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
        """Whether it ended by itself with the exit code 0."""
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
    """From `/workspace`, with `/` between names."""
    kind: Literal["added", "removed", "modified"]
