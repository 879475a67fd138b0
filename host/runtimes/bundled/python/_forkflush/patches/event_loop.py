"""Lets asyncio's loop do without a pair of sockets, and without reading from the writing end of a pipe."""

import os
from io import FileIO
from typing import Any


class PipeEnd(FileIO):
    """Has the methods of a socket that the loop calls, to wake itself."""

    def recv(self, size: int) -> bytes:
        return os.read(self.fileno(), size)

    def send(self, data: bytes) -> int:
        return os.write(self.fileno(), data)


def make_self_pipe(loop: Any) -> None:
    reader, writer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
    loop._ssock, loop._csock = PipeEnd(reader, "r"), PipeEnd(writer, "w")
    loop._internal_fds += 1
    loop._add_reader(reader, loop._read_from_self)


def patch(unix_events: Any) -> None:
    loop_type = unix_events.selector_events.BaseSelectorEventLoop
    process_type = unix_events._UnixSubprocessTransport
    add_reader, process_exited = loop_type._add_reader, process_type._process_exited

    # On Linux, the writing end becomes "readable" once the pipe has no reader. Here that shows in the next write.
    def add_reader_unless_writing(loop: Any, fd: int, callback: Any, *args: Any) -> Any:
        if not isinstance(getattr(callback, "__self__", None), unix_events._UnixWritePipeTransport):
            return add_reader(loop, fd, callback, *args)

    def close_input_and_finish(process: Any, returncode: int) -> None:
        stdin = process.get_pipe_transport(0) if process._pipes.get(0) else None
        if stdin is not None and not stdin.is_closing():
            stdin._read_ready()
        process_exited(process, returncode)

    loop_type._make_self_pipe = make_self_pipe
    loop_type._add_reader = add_reader_unless_writing
    process_type._process_exited = close_input_and_finish
