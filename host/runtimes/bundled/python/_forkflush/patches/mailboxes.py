"""Connects a `multiprocessing` manager with its clients.

Any process may call a manager, but there are no sockets, and a pipe can only be inherited. So each message is a file in
the manager's folder, which the receiver looks for at growing intervals.
"""

import errno
import io
import itertools
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import active_children, connection, util
from typing import Any

from _forkflush.errors import os_error

SHORTEST_PAUSE = 0.00005
LONGEST_PAUSE = 0.02
# Starts each message, so that an empty file can mean the end.
MARK = b"m"
# In the manager's folder: its process number, and a file for each connection that it has yet to accept.
OWNER = "owner"
CALLS = "calls"

Base: Any = connection._ConnectionBase
call_numbers = itertools.count()


def pauses() -> Iterator[float]:
    pause = SHORTEST_PAUSE
    while True:
        yield pause
        pause = min(pause * 1.5, LONGEST_PAUSE)


def is_alive(pid: int) -> bool:
    # A child that has ended can be signalled until it is waited for, which this does.
    active_children()
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


class Mailbox(Base):  # type: ignore[misc]
    def __init__(self, incoming: str, outgoing: str, peer: int) -> None:
        # It has no descriptor.
        super().__init__(0)
        self.incoming, self.outgoing = incoming, outgoing
        self.received = self.sent = 0
        self.owner, self.peer = os.getpid(), peer

    def fileno(self) -> int:
        raise io.UnsupportedOperation("a connection to a manager has no descriptor")

    def post(self, content: bytes) -> None:
        with open(self.outgoing, "wb", buffering=0) as file:
            file.write(content)
        os.rename(self.outgoing, f"{self.outgoing}-{self.sent}")
        self.sent += 1

    def next_file(self) -> str:
        return f"{self.incoming}-{self.received}"

    def _send_bytes(self, data: bytes) -> None:
        try:
            self.post(MARK + data)
        except FileNotFoundError:
            raise os_error(errno.EPIPE) from None

    def _poll(self, timeout: float | None) -> bool:
        start = time.monotonic()
        for pause in pauses():
            if os.access(self.next_file(), os.F_OK) or (pause == LONGEST_PAUSE and not is_alive(self.peer)):
                return True
            if timeout is not None and time.monotonic() - start >= timeout:
                break
            time.sleep(pause)
        return False

    def _recv_bytes(self, maxsize: int | None = None) -> io.BytesIO | None:
        self._poll(None)
        content = b""
        with suppress(FileNotFoundError), open(self.next_file(), "rb", buffering=0) as file:
            content = file.read()
        if not content:
            raise EOFError
        os.unlink(self.next_file())
        self.received += 1
        message = io.BytesIO()
        size = message.write(content.removeprefix(MARK))
        return message if maxsize is None or size <= maxsize else None

    def _close(self) -> None:
        # A forked child drops its copy of a connection that its parent still uses.
        if os.getpid() != self.owner:
            return
        with suppress(FileNotFoundError):
            if os.access(self.next_file(), os.F_OK) and os.path.getsize(self.next_file()) == 0:
                os.unlink(self.next_file())
            else:
                self.post(b"")


class MailboxListener:
    def __init__(self, folder: str | None) -> None:
        self.address = folder or tempfile.mktemp(prefix="manager-", dir=util.get_temp_dir())
        os.makedirs(f"{self.address}/{CALLS}")
        with open(f"{self.address}/{OWNER}", "w") as file:
            file.write(str(os.getpid()))
        self.close = util.Finalize(self, remove_folder, (self.address,), exitpriority=0)

    def accept(self) -> Mailbox:
        waits = pauses()
        while not (calls := os.listdir(f"{self.address}/{CALLS}")):
            time.sleep(next(waits))
        os.unlink(f"{self.address}/{CALLS}/{calls[0]}")
        stem = f"{self.address}/{calls[0]}"
        return Mailbox(f"{stem}-request", f"{stem}-reply", peer=int(calls[0].partition("-")[0]))


def remove_folder(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def listen(address: Any = None, backlog: int = 1) -> Any:
    return connection.Listener(address) if isinstance(address, tuple) else MailboxListener(address)


def connect(address: Any, authkey: bytes | None = None) -> Any:
    if isinstance(address, tuple):
        return connection.Client(address)
    with open(f"{address}/{OWNER}", "rb", buffering=0) as file:
        owner = int(file.read())
    call = f"{os.getpid()}-{next(call_numbers)}"
    mailbox = Mailbox(f"{address}/{call}-reply", f"{address}/{call}-request", peer=owner)
    open(f"{address}/{CALLS}/{call}", "xb", buffering=0).close()
    if authkey is not None:
        connection.answer_challenge(mailbox, authkey)
        connection.deliver_challenge(mailbox, authkey)
    return mailbox


def patch(managers: Any) -> None:
    managers.listener_client["pickle"] = (listen, connect)
