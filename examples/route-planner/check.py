"""Usage: python check.py INSTANCE TOUR. Prints the tour's length."""

import math
import sys
from pathlib import Path


def tour_length(instance: Path, tour: Path) -> float:
    stops = [tuple(map(float, line.split())) for line in instance.read_text().splitlines()[1:]]
    order = [int(word) for word in tour.read_text().split()]
    if sorted(order) != list(range(len(stops))):
        raise ValueError("a tour must visit each stop once")
    return sum(math.dist(stops[order[at - 1]], stops[stop]) for at, stop in enumerate(order))


if __name__ == "__main__":
    print(tour_length(Path(sys.argv[1]), Path(sys.argv[2])))
