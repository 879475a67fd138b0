"""`multiprocessing.Pipe` in both directions, from two pipes in place of a pair of sockets."""

import os
from multiprocessing import connection, context, reduction
from typing import Any

from _forkflush.errors import unsupported

Base: Any = connection.Connection
make_simple_pipe = connection.Pipe
share_descriptor = reduction.DupFd


class DuplexConnection(Base):  # type: ignore[misc]
    """Its own descriptor is the one that it reads, since that is what programs wait for."""

    def __init__(self, reader: int, writer: int) -> None:
        super().__init__(reader)
        self._writer = Base(writer, readable=False)

    def _send_bytes(self, data: bytes) -> None:
        self._writer._send_bytes(data)

    def _close(self) -> None:
        self._writer.close()
        super()._close()


def Pipe(duplex: bool = True) -> tuple[Any, Any]:
    if not duplex:
        return make_simple_pipe(duplex=False)
    (first_reads, second_writes), (second_reads, first_writes) = os.pipe(), os.pipe()
    return DuplexConnection(first_reads, first_writes), DuplexConnection(second_reads, second_writes)


def reduce_duplex(end: DuplexConnection) -> tuple[Any, ...]:
    return rebuild_duplex, (DupFd(end.fileno()), DupFd(end._writer.fileno()))


def rebuild_duplex(reader: Any, writer: Any) -> DuplexConnection:
    return DuplexConnection(reader.detach(), writer.detach())


def DupFd(fd: int) -> Any:
    if context.get_spawning_popen() is None:
        raise unsupported(
            "sending a connection to a running process", "pass it in the arguments of Process, or use Manager().Queue()"
        )
    return share_descriptor(fd)


def patch(module: Any) -> None:
    module.Pipe = Pipe
    # A child that unpickles it must import that module before this one.
    module.rebuild_duplex, rebuild_duplex.__module__ = rebuild_duplex, module.__name__
    vars(reduction).update(DupFd=DupFd)
    reduction.register(DuplexConnection, reduce_duplex)
