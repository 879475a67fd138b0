"""Keeps pytest's cache out of the workspace, from where it would get into every snapshot and patch."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_CACHE = ".pytest_cache"


def move_cache(cacheprovider: Any) -> None:
    original = cacheprovider.Cache.cache_dir_from_config

    def cache_dir_from_config(config: Any, **options: Any) -> Any:
        folder = original(config, **options)
        if config.getini("cache_dir") != DEFAULT_CACHE:
            return folder
        return type(folder)("/tmp", DEFAULT_CACHE, *config.rootpath.parts[1:])

    cacheprovider.Cache.cache_dir_from_config = staticmethod(cache_dir_from_config)
