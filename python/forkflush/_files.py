"""`Files`, and the queries that read a store."""

import json
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from . import _arguments, _native
from ._arguments import StrPath


def query(host: _native.Host, kind: str, **arguments: object) -> Any:
    return json.loads(_native.query(host, json.dumps({"query": kind, **arguments})))


class Files(Mapping[str, bytes]):
    """A stored snapshot, as a dict from its files' paths to their contents. Each is read when it is asked for."""

    def __init__(self, host: _native.Host, snapshot: str) -> None:
        self._host = host
        self.snapshot = snapshot
        """Its id, for `Sandbox(snapshot=...)`, `Task.score` and the command."""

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
        """Writes the files into a folder of the host. Nothing is written if a file there has other content."""
        for left_out in query(self._host, "export", snapshot=self.snapshot, folder=_arguments.host_path("dir", dir)):
            warnings.warn(left_out, stacklevel=2)

    def __repr__(self) -> str:
        return f"<forkflush.Files of {self.snapshot[:12]}>"
