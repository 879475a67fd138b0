"""Uses what most short scripts do, so that the functions behind it are in the small Python's core."""

import bisect
import collections
import copy
import dataclasses
import functools
import heapq
import itertools
import json
import math
import os
import random
import re
import sys
import time
from collections.abc import Iterator


@dataclasses.dataclass
class Point:
    x: float
    y: float

    @property
    def length(self) -> float:
        return math.hypot(self.x, self.y)


class Named(Point):
    def __init__(self, name: str) -> None:
        super().__init__(random.random(), random.uniform(-1, 1) + random.gauss(0, 1))
        self.name = name


@functools.cache
def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def squares(count: int) -> Iterator[int]:
    yield from (n * n for n in range(count))


def numbers(n: int) -> list[object]:
    big, real = fibonacci(200) * n + 3**n, n / 7 + 0.5
    whole = [big // 7, big % 1009, -big, big * big // (big + 1), divmod(big, 10), pow(n, 5, 97), abs(-n), str(big)]
    bits = [big >> 3, n << 40, big & 255, big | n, big ^ n, ~n, n.bit_length(), bin(n), math.gcd(big, n), hash(big)]
    reals = [math.sqrt(real), math.exp(-real), math.log(real), math.sin(real), math.cos(real), real**1.5, real % 2]
    rounded = [round(real, 2), round(real), math.floor(real), math.ceil(real), int(real), float(n), real // 2, -real]
    return [*whole, *bits, *reals, *rounded, int("12"), float("1.5"), real < n, sum([real, n]), min(n, 3), max(1, n)]


def containers(n: int) -> list[object]:
    items = [random.randint(0, 50) for _ in range(100)]
    random.shuffle(items)
    items[2:4] = reversed(items[2:4])
    items.insert(0, items.pop())
    items.remove(random.choice(items))
    items += [0] * 3
    del items[-1]
    heap = sorted(zip(items, map(str, items), strict=True), key=lambda pair: -pair[0])
    heapq.heapify(heap)
    heapq.heappush(heap, heapq.heappop(heap))
    queue = collections.deque(items)
    queue.append(queue.popleft())
    groups = collections.defaultdict(list)
    for place, item in enumerate(items):
        groups[item % 5, "key"].append(place)
    table = {key: len(group) for key, group in groups.items()}
    table.update(table.copy())
    table.pop(next(iter(table)))
    seen = set(items) | {n}
    seen.discard(n)
    return [
        sorted(table.values()),
        sorted(heap),
        table.setdefault((0, ""), table.get((1, ""), 0)),
        frozenset(seen & set(range(9))) - {1},
        collections.Counter(items).most_common(2),
        bisect.bisect(sorted(items), n),
        list(itertools.chain(itertools.permutations("abc"), itertools.combinations(range(4), 2))),
        list(itertools.product([0, 1], repeat=2)),
        copy.deepcopy(items[::-1]) == list(queue),
        any(item in seen for item in squares(5)) and all(filter(None, tuple(items))),
        items.index(items[5]) + items.count(0),
    ]


def texts(n: int) -> list[object]:
    point = Named(f"point {n:>4} {n / 3:.3f} {n:,}")
    line = " ".join(point.name.upper().lower().strip().replace("p", "q").split()) + "é" * 2
    found = re.findall(r"(\w+) (\d+)", line), re.sub(r"[a-z]+|\s", "-", line), re.match(r"^.*?(\d)", line)
    record = json.loads(json.dumps({"line": line, "at": [point.length, n, None, True]}, sort_keys=True))
    parts = line.startswith("q"), line.endswith("x"), line.find("1"), "1" in line, line[1:4], line.splitlines()
    return [point, found, record, parts, line.encode().decode(), chr(ord("a") + 1).isdigit(), bytearray(4)]


def main() -> None:
    random.seed(1)
    start = time.time() + time.perf_counter() + time.monotonic()
    with open("/tmp/results", "w") as file:
        # The interpreter replaces its instructions by faster ones only after many passes.
        for n in range(1, 100):
            print(numbers(n), containers(n), texts(n), file=file)
    with open("/tmp/results") as file:
        size = len(file.readline()) + sum(len(line) for line in file) + len(sys.stdin.read())
    try:
        open(os.path.join("/tmp", "missing")).close()
    except OSError as error:
        sys.stdout.write(f"{error!r} {size} {start} {os.path.isfile('/tmp')}\n")
    sys.exit(0)


main()
