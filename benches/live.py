"""Measures live sandboxes beside `os.fork` in one run: `python benches/live.py`.

It needs Linux, numpy, and a release build of the package, as `pip install . numpy` makes.
"""

import itertools
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import forkflush

ROUNDS = 5
CHILDREN = 1000
MIB = 1 << 20
# Ten arrays of 10 MB, which do not compress.
LOAD = "import numpy as np; random = np.random.default_rng(0); arrays = [random.random(1_250_000) for _ in range(10)]"
LINES = {
    "changes one number": "arrays[{n} % 10][{n} * 997 % 1_250_000] += 1",
    "sums 10 MB": "total = arrays[{n} % 10].sum()",
    "changes 10 MB": "arrays[{n} % 10] += 1",
    "makes a new array of 10 MB": "twice = arrays[{n} % 10] * 2",
}


def run(box: forkflush.Sandbox, code: str) -> None:
    done = box.python(code)
    if done.exit_code != 0:
        raise RuntimeError(f"{code}: {done.stderr} {done.notice}")


def time_native_forks(pipe: Connection) -> None:
    """Serve as the peer, in a process that has only the arrays: a sandbox's mappings would slow its forks down."""
    variables: dict[str, object] = {}
    exec(LOAD, variables)  # noqa: S102
    while code := pipe.recv():
        start = time.perf_counter()
        child = os.fork()
        if child == 0:
            exit_code = 1
            try:
                exec(code, variables)  # noqa: S102
                exit_code = 0
            finally:
                os._exit(exit_code)
        if os.waitpid(child, 0)[1] != 0:
            raise RuntimeError(f"{code} failed natively")
        pipe.send(time.perf_counter() - start)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def memory_in_use() -> int:
    """Return this process's own pages and page tables, and the size of the file in memory that holds shared blocks."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    own = sum(int(fields[name].split()[0]) << 10 for name in ("RssAnon", "VmPTE", "VmSwap"))
    files = [path for path in Path("/proc/self/fd").iterdir() if path.exists()]
    return own + sum(path.stat().st_blocks * 512 for path in files if os.readlink(path).startswith("/memfd:"))


def as_time(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def as_size(size: float) -> str:
    return f"{size / 1024:.0f} KiB" if size < MIB else f"{size / MIB:.3g} MiB"


def row(work: str, peer: str, ours: float, theirs: float, show: Callable[[float], str], target: str = "") -> None:
    if target and theirs / ours < float(target):
        target += ", missed"
    print(f"| {work} | {show(ours)} | {peer} | {show(theirs)} | {theirs / ours:.3g} | {target} |", flush=True)


def row_without_peer(work: str, ours: str) -> None:
    print(f"| {work} | {ours} | | | | |", flush=True)


def measure_children(parent: forkflush.Sandbox) -> None:
    before = memory_in_use()
    children = parent.forks(CHILDREN)
    for number, child in enumerate(children):
        run(child, LINES["changes one number"].format(n=number))
    each = (memory_in_use() - before) / CHILDREN
    row("1,000 live children that each change one number: memory for each", "the allowance", each, MIB, as_size, "1")


def measure_fork(parent: forkflush.Sandbox, peer: Connection, name: str) -> None:
    is_small = name == "changes one number"
    ours: list[float] = []
    theirs: list[float] = []
    # The sides take turns, so that a busy moment hits them alike.
    for _ in range(ROUNDS):
        lines = [LINES[name].format(n=len(ours) + number) for number in range(200 if is_small else 10)]
        for line in lines:
            start = time.perf_counter()
            run(parent.fork(), line)
            ours.append(time.perf_counter() - start)
        for line in lines:
            peer.send(line)
            theirs.append(peer.recv())
    medians = statistics.median(ours), statistics.median(theirs)
    row(f"fork, and a line that {name}", "`os.fork`", *medians, as_time, "1" if is_small else "")


def measure_round_trip(box: forkflush.Sandbox) -> None:
    times = [timed(lambda: run(box, "1 + 1")) for _ in range(10_000)]
    row("a round trip from Python for `1 + 1`", "the allowance", statistics.median(times), 100e-6, as_time, "1")
    row_without_peer(
        "the same: mean; 99th percentile", f"{as_time(statistics.mean(times))}; {as_time(sorted(times)[9900])}"
    )


def measure_new_code(box: forkflush.Sandbox) -> None:
    """The interpreter keeps the code of short expressions, so `1 + 1` is compiled only once."""
    numbers = itertools.count()
    for name, line in {"an expression": "{} + 1", "an assignment": "y = {}"}.items():
        times = [timed(partial(run, box, line.format(next(numbers)))) for _ in range(3000)]
        row_without_peer(f"a round trip for {name} that is new each time", as_time(statistics.median(times)))


def measure_snapshots(parent: forkflush.Sandbox, store: str) -> None:
    row_without_peer("the first snapshot", as_time(timed(parent.snapshot)))
    children = parent.forks(100)
    for number, child in enumerate(children):
        run(child, LINES["changes one number"].format(n=number))
    each = statistics.median(timed(child.snapshot) for child in children)
    row_without_peer("the snapshot of a child that has changed one number", as_time(each))
    saved = children[0].snapshot()
    code = f"import forkflush; assert forkflush.Sandbox(snapshot={saved!r}, store={store!r}).python('arrays').exit_code == 0"
    elsewhere = timed(lambda: subprocess.run([sys.executable, "-c", code], check=True))
    row_without_peer("a new process that opens that snapshot and runs a line", as_time(elsewhere))


def main() -> None:
    peer, its_end = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=time_native_forks, args=[its_end], daemon=True).start()
    print("| Work | Ours | Peer | Theirs | Theirs / ours | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as store:
        parent = forkflush.Sandbox(store=store)
        run(parent, LOAD)
        # This comes first, so that there is no freed memory to reuse.
        measure_children(parent)
        for name in LINES:
            measure_fork(parent, peer, name)
        measure_round_trip(parent.fork())
        measure_new_code(parent.fork())
        measure_snapshots(parent, store)
    peer.send("")


if __name__ == "__main__":
    main()
