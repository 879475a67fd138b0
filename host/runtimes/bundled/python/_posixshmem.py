"""`multiprocessing` imports this whether or not a program asks for shared memory."""

from typing import NoReturn

from _forkflush.errors import unsupported


def shm_open(path: str, flags: int = 0, mode: int = 0o777) -> NoReturn:
    raise unsupported("memory that processes share", "use multiprocessing.Array, a queue or threads")


shm_unlink = shm_open
