"""The sandbox has no network. Whatever would use one fails with an OSError that says so."""

from __future__ import annotations

import errno

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NO_NETWORK = (
    "the sandbox has no network and no sockets, not even to itself. "
    "Work with the files that are there, and connect processes with pipes"
)
HOST_NAME = "sandbox"
OWN_ADDRESS = "127.0.0.1"


def patch(socket: Any) -> None:
    def refuse_socket(*args: object, **options: object) -> None:
        raise OSError(errno.ENETUNREACH, NO_NETWORK)

    def refuse_lookup(*args: object, **options: object) -> None:
        raise socket.gaierror(socket.EAI_NONAME, NO_NETWORK)

    def gethostname() -> str:
        return HOST_NAME

    def gethostbyname(name: str, /) -> str:
        if name not in ("localhost", HOST_NAME, OWN_ADDRESS):
            refuse_lookup()
        return OWN_ADDRESS

    socket.socket.__init__ = socket.socketpair = refuse_socket
    socket.getaddrinfo = socket.gethostbyaddr = socket.gethostbyname_ex = socket.getnameinfo = refuse_lookup
    socket.gethostname = gethostname
    socket.gethostbyname = gethostbyname


def explain_https(request: Any) -> None:
    """Without `ssl`, urllib would call the scheme unknown."""
    refuse_unknown = request.UnknownHandler.unknown_open

    def unknown_open(handler: object, wanted: Any) -> None:
        if wanted.type == "https":
            raise request.URLError(OSError(errno.ENETUNREACH, NO_NETWORK))
        refuse_unknown(handler, wanted)

    request.UnknownHandler.unknown_open = unknown_open
