"""Floats in lists: planets that pull at each other."""

import math

STEPS = 12_000
STEP = 0.005

Body = tuple[list[float], list[float], float]


def solar_system() -> list[Body]:
    bodies: list[Body] = [([0.0, 0.0, 0.0], [0.0, 0.0, 0.0], 40.0)]
    for number in range(1, 6):
        radius = 2.0 * number + 1.0
        speed = math.sqrt(40.0 / radius)
        bodies.append(([0.6 * radius, 0.8 * radius, 0.1], [-0.8 * speed, 0.6 * speed, 0.0], 0.004 * number))
    return bodies


def advance(bodies: list[Body], pairs: list[tuple[Body, Body]]) -> None:
    for ([x1, y1, z1], velocity1, mass1), ([x2, y2, z2], velocity2, mass2) in pairs:
        dx, dy, dz = x1 - x2, y1 - y2, z1 - z2
        squared = dx * dx + dy * dy + dz * dz
        scale = STEP / (squared * math.sqrt(squared))
        pull1, pull2 = mass2 * scale, mass1 * scale
        velocity1[0] -= dx * pull1
        velocity1[1] -= dy * pull1
        velocity1[2] -= dz * pull1
        velocity2[0] += dx * pull2
        velocity2[1] += dy * pull2
        velocity2[2] += dz * pull2
    for position, [vx, vy, vz], _ in bodies:
        position[0] += STEP * vx
        position[1] += STEP * vy
        position[2] += STEP * vz


def main() -> None:
    bodies = solar_system()
    pairs = [(first, second) for place, first in enumerate(bodies) for second in bodies[place + 1 :]]
    for _ in range(STEPS):
        advance(bodies, pairs)
    print(" ".join([f"{position[0]:.6f}" for position, _, _ in bodies]))


main()
