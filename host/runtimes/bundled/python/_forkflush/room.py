"""An execution has few processes. A program that starts more than fit waits for earlier ones to end."""

from __future__ import annotations

import errno
import time
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# With nothing computing for so long, the other processes are probably waiting for the one that cannot start.
MAX_IDLE_SECONDS = 5
PAUSE_SECONDS = 0.005
# A pause that overruns by this much has had to wait for the CPU.
LATE_SECONDS = 0.0001
CAUSES = {
    errno.EAGAIN: "the sandbox's limit on processes is reached",
    errno.ENOMEM: "the sandbox's memory has no room for another copy of this process",
}

# The threads that would rather go without a further process than wait for it.
impatient_threads: set[int] = set()


def start_when_possible(start: Callable[[], int]) -> int:
    idle_seconds = 0.0
    while True:
        try:
            return start()
        except OSError as error:
            if error.errno not in CAUSES:
                raise
            if idle_seconds >= MAX_IDLE_SECONDS or get_ident() in impatient_threads:
                message = f"{CAUSES[error.errno]}. Run fewer processes at once, or use a pool or threads"
                raise OSError(error.errno, message) from None
        before = time.monotonic()
        time.sleep(PAUSE_SECONDS)
        if time.monotonic() - before < PAUSE_SECONDS + LATE_SECONDS:
            idle_seconds += PAUSE_SECONDS
