"""Inflates circles against springs that push overlapping ones apart, then trims the radii until none overlaps."""

import math
import random

COUNT = 26
MARGIN = 1e-12

LAYOUT = "random"  # tune: "random" | "grid" | "hex" | "rings"
SHUFFLE = 0  # tune: 0..1000
JITTER = 0.02  # tune: 0.0..0.15
STEPS = 40  # tune: 20..600 log
RATE = 0.1  # tune: 0.01..0.5 log
MOMENTUM = 0.5  # tune: 0.0..0.97
FIRST_PRESSURE = 0.02  # tune: 0.002..0.3 log
LAST_PRESSURE = 0.005  # tune: 0.00001..0.02 log

Point = tuple[float, float]


def ring(count: int, radius: float) -> list[Point]:
    angles = [math.tau * i / count for i in range(count)]
    return [(0.5 + radius * math.cos(angle), 0.5 + radius * math.sin(angle)) for angle in angles]


def layout(rng: random.Random) -> list[Point]:
    points: list[Point] = []
    if LAYOUT == "grid":
        points = [(0.1 + 0.2 * column, 0.1 + 0.2 * row) for row in range(5) for column in range(5)]
    elif LAYOUT == "hex":
        points = [(0.1 + 0.1 * (2 * i + row % 2), 0.1 + 0.16 * row) for row in range(6) for i in range(5 - row % 2)]
    elif LAYOUT == "rings":
        points = [(0.5, 0.5), *ring(8, 0.22), *ring(16, 0.42)]
    points += [(rng.random(), rng.random()) for _ in range(COUNT - len(points))]
    return [(rng.gauss(x, JITTER), rng.gauss(y, JITTER)) for x, y in rng.sample(points, COUNT)]


def forces(xs: list[float], ys: list[float], rs: list[float], pressure: float) -> list[list[float]]:
    fx, fy, fr = [0.0] * COUNT, [0.0] * COUNT, [pressure] * COUNT
    for i, (x, y, r) in enumerate(zip(xs, ys, rs, strict=True)):
        for force, centre in ((fx, x), (fy, y)):
            if (depth := r - centre) > 0:
                force[i] += depth
                fr[i] -= depth
            if (depth := r + centre - 1) > 0:
                force[i] -= depth
                fr[i] -= depth
        for j in range(i):
            dx, reach = x - xs[j], r + rs[j]
            if -reach < dx < reach and 0 < (distance := math.hypot(dx, dy := y - ys[j])) < reach:
                depth = reach - distance
                push = depth / distance
                fx[i] += push * dx
                fy[i] += push * dy
                fx[j] -= push * dx
                fy[j] -= push * dy
                fr[i] -= depth
                fr[j] -= depth
    return [fx, fy, fr]


def inflate(points: list[Point]) -> list[list[float]]:
    values = [[x for x, _ in points], [y for _, y in points], [0.05] * COUNT]
    speeds = [[0.0] * COUNT for _ in values]
    for step in range(STEPS):
        pressure = FIRST_PRESSURE * (LAST_PRESSURE / FIRST_PRESSURE) ** (step / STEPS)
        for k, force in enumerate(forces(values[0], values[1], values[2], pressure)):
            speeds[k] = [MOMENTUM * speed + RATE * push for speed, push in zip(speeds[k], force, strict=True)]
            values[k] = [min(max(v + speed, 0.001), 0.999) for v, speed in zip(values[k], speeds[k], strict=True)]
    return values


def trim(points: list[Point], radii: list[float]) -> list[float]:
    """Shrinks the circles until they fit, then grows each in turn until it touches something."""
    walls = [min(x, y, 1 - x, 1 - y) for x, y in points]
    others = [[(j, math.dist(p, q)) for j, q in enumerate(points) if j != i] for i, p in enumerate(points)]
    radii = [
        min(r, walls[i], *(distance * r / (r + radii[j]) for j, distance in others[i])) for i, r in enumerate(radii)
    ]
    for i in range(COUNT):
        radii[i] = min(walls[i], *(distance - radii[j] for j, distance in others[i]))
    return [r - MARGIN for r in radii]


def main() -> None:
    xs, ys, radii = inflate(layout(random.Random(SHUFFLE)))
    points = list(zip(xs, ys, strict=True))
    for (x, y), r in zip(points, trim(points, radii), strict=True):
        print(x, y, r)


main()
