"""A first solution, as an agent would write it: a short tour through random points, improved by 2-opt."""

import itertools
import math
import random

Point = tuple[float, float]


def length(tour: list[Point]) -> float:
    return sum(math.dist(first, second) for first, second in itertools.pairwise([*tour, tour[0]]))


random.seed(1)
unvisited = [(random.random(), random.random()) for _ in range(25)]
tour = [unvisited.pop()]
while unvisited:
    nearest = min(unvisited, key=lambda point: math.dist(point, tour[-1]))
    unvisited.remove(nearest)
    tour.append(nearest)

for start, end in itertools.combinations(range(len(tour) + 1), 2):
    candidate = tour[:start] + tour[start:end][::-1] + tour[end:]
    if length(candidate) < length(tour):
        tour = candidate
print(f"{length(tour):.6f}")
