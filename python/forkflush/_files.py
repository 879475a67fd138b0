"""`Files`, a read-only view of a snapshot, and `query`, which sends a request to a store."""

import json
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from . import _arguments, _native
from ._arguments import StrPath


def query(host: _native.Host, kind: str, **arguments: object) -> Any:
    """Runs one of the queries in `host/binding/queries.rs`, and returns its decoded JSON."""
    return json.loads(_native.query(host, json.dumps({"query": kind, **arguments})))


class Files(Mapping[str, bytes]):
    """A stored snapshot, as a read-only dict from its files' paths to their bytes.

    A file is read from the store only when you ask for it. `Task`, `Solution` and `strategy.Program` hold `Files`.
    """

    def __init__(self, host: _native.Host, snapshot: str) -> None:
        self._host = host
        self.snapshot = snapshot
        """The snapshot's id, which `Sandbox(snapshot=...)`, `Task.score` and the command take."""

    def __getitem__(self, path: str) -> bytes:
        content = _native.read_file(self._host, self.snapshot, _arguments.guest_path("path", path))
        if content is None:
            raise KeyError(path)
        return content

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths())

    def __len__(self) -> int:
        return len(self._paths())

    def _paths(self) -> list[str]:
        paths: list[str] = query(self._host, "paths", snapshot=self.snapshot)
        return paths

    def export(self, dir: StrPath) -> None:
        """Writes the files into a folder of the host.

        Nothing is written if a file there has other content. Anything that is left out causes a warning.
        """
        folder = _arguments.host_path("dir", dir)
        for left_out in query(self._host, "export", snapshot=self.snapshot, folder=folder):
            warnings.warn(left_out, stacklevel=2)

    def __repr__(self) -> str:
        return f"<forkflush.Files of {self.snapshot[:12]}>"
