"""Shares one `Host`, an open store with its executor, for each store's folder, so compiled code is loaded only once."""

import collections
import os
import weakref

from . import _arguments, _command, _native
from .errors import InvalidError

_open_hosts: "weakref.WeakValueDictionary[tuple[object, ...], _native.Host]" = weakref.WeakValueDictionary()
# The latest hosts stay open even if unused, since loading Python's code again would slow each new sandbox.
_recent_hosts: collections.deque[_native.Host] = collections.deque(maxlen=4)


def open_store(store: _arguments.StrPath | None) -> _native.Host:
    """Checks a caller's `store` argument, and returns that store's host."""
    return host(None if store is None else _arguments.host_path("store", store))


def host(store: str | os.PathLike[str] | None = None) -> _native.Host:
    """Opens or creates a store. As for the command, the default is `$FORKFLUSH_STORE`, or else `.forkflush`."""
    if store is None:
        store = os.environ.get("FORKFLUSH_STORE") or ".forkflush"
    if not os.fspath(store):
        raise InvalidError("the store's path is empty", "name a folder, or pass None for the default")
    folder = os.path.realpath(store)
    found = _open_hosts.get(_store_identity(folder))
    if found is None:
        _command.set_launchers()
        found = _native.Host(folder)
        found = _open_hosts.setdefault(_store_identity(folder), found)
        _recent_hosts.append(found)
    return found


def _store_identity(folder: str) -> tuple[object, ...]:
    # A store that was deleted, and perhaps made again, is another store.
    try:
        inode = os.stat(os.path.join(folder, "store.sqlite")).st_ino
    except OSError:
        inode = None
    return folder, inode, os.environ.get("FORKFLUSH_CACHE")
