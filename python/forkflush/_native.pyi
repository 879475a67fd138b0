from collections.abc import Sequence
from pathlib import Path
from typing import final

__all__ = ["Host", "Stop", "__version__", "command", "set_launchers"]

__version__: str

@final
class Stop:
    def __new__(cls) -> Stop: ...
    def stop(self) -> None: ...

@final
class Host:
    def __new__(cls, dir: str) -> Host: ...
    @property
    def dir(self) -> Path: ...

def command(arguments: Sequence[str]) -> int: ...
def set_launchers(command: str, compile_helper: tuple[str, Sequence[str]] | None) -> None: ...
