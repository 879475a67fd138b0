"""Patches modules of the library after their import, so that a program pays only for those that it uses."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# A module, and the function in `_forkflush.patches` that is called with it once it has run.
PATCHES = {
    "_pytest.cacheprovider": "testing.move_cache",
    "asyncio.unix_events": "event_loop.patch",
    "concurrent.futures.process": "pools.patch_executor",
    "ctypes": "absent.explain_ctypes",
    "joblib.parallel": "joblib_backend.patch",
    "mmap": "absent.explain_mmap",
    "multiprocessing.connection": "pipes.patch",
    "multiprocessing.context": "start_methods.patch_context",
    "multiprocessing.managers": "mailboxes.patch",
    "multiprocessing.pool": "pools.patch_pool",
    "multiprocessing.popen_fork": "start_methods.patch_fork",
    "multiprocessing.resource_tracker": "start_methods.do_without_tracker",
    "multiprocessing.sharedctypes": "shared_values.patch",
    "multiprocessing.synchronize": "shared_values.patch_barrier",
    "numpy._core._type_aliases": "integers.name_default_integer",
    "numpy.lib._format_impl": "integers.save_intp_as_int64",
    "pandas.core.indexes.category": "integers.index_categories_by_intp",
    "pandas.core.internals.managers": "integers.keep_block_places_intp",
    "pandas.core.reshape.merge": "integers.merge_on_intp",
    "scipy.integrate._ode": "integers.use_intp_for_int32",
    "scipy.optimize._lbfgsb_py": "integers.use_intp_for_int32",
    "scipy.optimize._slsqp_py": "integers.use_intp_for_int32",
    "scipy.signal._peak_finding": "integers.accept_int64_peaks",
    "scipy.sparse._sputils": "integers.widen_sparse_results",
    "signal": "signals.patch",
    "sklearn.utils.random": "integers.sample_into_intp",
    "socket": "network.patch",
    "subprocess": "subprocesses.patch",
    "traceback": "absent.explain_imports",
    "urllib.request": "network.explain_https",
}
# A module elsewhere is the user's own, whatever its name.
LIBRARY = "/usr/local/lib/"
# This package of the library speaks to another host than ours.
FOREIGN_PACKAGE = "host"


class PatchingFinder:
    @classmethod
    def find_spec(
        cls, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name == FOREIGN_PACKAGE:
            from _forkflush.patches.absent import find_outside_library

            return find_outside_library(name)
        if name not in PATCHES:
            return None
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            spec = finder.find_spec(name, path, target)
            if spec is None:
                continue
            if spec.has_location and str(spec.origin).startswith(LIBRARY):
                spec.loader = PatchingLoader(spec.loader)  # type: ignore[assignment]
            return spec
        return None


class PatchingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: "Any") -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        patch(module)


def patch(module: "ModuleType") -> None:
    file, _, function = PATCHES[module.__name__].partition(".")
    getattr(__import__(f"_forkflush.patches.{file}", fromlist=[function]), function)(module)


def install() -> None:
    sys.meta_path.insert(0, PatchingFinder)
    # A warning filter on the command line may have imported some already.
    for name in PATCHES.keys() & sys.modules.keys():
        patch(sys.modules[name])
