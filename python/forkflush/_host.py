"""One open store and executor for each store's folder, so that compiled code is loaded only once."""

import collections
import os
import weakref

from . import _command, _native
from .errors import InvalidError

_open: "weakref.WeakValueDictionary[tuple[object, ...], _native.Host]" = weakref.WeakValueDictionary()
# These stay open while nothing uses them, since loading Python's code again would slow each new sandbox.
_recent: collections.deque[_native.Host] = collections.deque(maxlen=4)


def host(store: str | os.PathLike[str] | None = None) -> _native.Host:
    """Opens or creates a store. As for the command, the default is `$FORKFLUSH_STORE`, or else `.forkflush`."""
    if store is None:
        store = os.environ.get("FORKFLUSH_STORE") or ".forkflush"
    if not os.fspath(store):
        raise InvalidError("the store's path is empty", "name a folder, or pass None for the default")
    folder = os.path.realpath(store)
    found = _open.get(_key(folder))
    if found is None:
        _command.set_launchers()
        found = _native.Host(folder)
        found = _open.setdefault(_key(folder), found)
        _recent.append(found)
    return found


def _key(folder: str) -> tuple[object, ...]:
    # A store that was deleted, and perhaps made again, is another store.
    try:
        inode = os.stat(os.path.join(folder, "store.sqlite")).st_ino
    except OSError:
        inode = None
    return folder, inode, os.environ.get("FORKFLUSH_CACHE")
