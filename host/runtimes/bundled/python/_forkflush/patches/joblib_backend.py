"""joblib's default workers, as forks. Its own would each import everything again, and share arrays through mmap."""

import pickle
from types import SimpleNamespace
from typing import Any


class Pickled:
    """Unpickles as the value itself, which may hold lambdas and local classes."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # type: ignore[import-not-found]

        return pickle.loads, (cloudpickle.dumps(self.value),)


def run(task: Any) -> Pickled:
    return Pickled(task())


def patch(parallel: Any) -> None:
    if "loky" not in parallel.BACKENDS:
        return
    from joblib._parallel_backends import FallbackToBackend, SequentialBackend  # type: ignore[import-not-found]

    def configure(backend: Any, n_jobs: int = 1, parallel: Any = None, **options: Any) -> int:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        n_jobs = int(backend.effective_n_jobs(n_jobs))
        if n_jobs == 1:
            raise FallbackToBackend(SequentialBackend(nesting_level=backend.nesting_level))
        options = backend.backend_kwargs | options
        backend.parallel = parallel
        backend._workers = ProcessPoolExecutor(
            n_jobs, get_context("fork"), options.get("initializer"), options.get("initargs", ())
        )
        # joblib tells this where to put the arrays that it maps. Here they are pickled.
        backend._workers._temp_folder_manager = SimpleNamespace(set_current_context=lambda context: None)
        return n_jobs

    def submit(backend: Any, func: Any, callback: Any = None) -> Any:
        future = backend._workers.submit(run, Pickled(func))
        if callback is not None:
            future.add_done_callback(callback)
        return future

    def terminate(backend: Any) -> None:
        if backend._workers is not None:
            backend._workers.shutdown()
        backend._workers = None
        backend.reset_batch_stats()

    def abort_everything(backend: Any, ensure_ready: bool = True) -> None:
        backend._workers.kill_workers()
        backend._workers = None
        if ensure_ready:
            configure(backend, backend.parallel.n_jobs, backend.parallel)

    for method in configure, submit, terminate, abort_everything:
        setattr(parallel.BACKENDS["loky"], method.__name__, method)
