"""Floats in small objects, with overloaded operators: spheres with shadows and reflections."""

import math

SIDE = 80
BOUNCES = 3


class Vector:
    def __init__(self, x: float, y: float, z: float) -> None:
        self.x = x
        self.y = y
        self.z = z

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: float) -> "Vector":
        return Vector(self.x * factor, self.y * factor, self.z * factor)

    def dot(self, other: "Vector") -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def unit(self) -> "Vector":
        return self * (1.0 / math.sqrt(self.dot(self)))


class Sphere:
    def __init__(self, centre: Vector, radius: float, colour: Vector) -> None:
        self.centre = centre
        self.radius = radius
        self.colour = colour

    def distance_along(self, origin: Vector, direction: Vector) -> float:
        to_centre = self.centre - origin
        middle = to_centre.dot(direction)
        squared = self.radius * self.radius - to_centre.dot(to_centre) + middle * middle
        if squared < 0.0:
            return math.inf
        return middle - math.sqrt(squared)


LIGHT = Vector(-6.0, 9.0, -2.0)
SKY = Vector(0.2, 0.3, 0.5)
SCENE = [Sphere(Vector(0.0, -101.0, 6.0), 100.0, Vector(0.8, 0.8, 0.8))] + [
    Sphere(Vector(1.3 * place - 3.2, 0.4 * (place % 3), 5.0 + place % 2), 0.7, Vector(0.15 * place, 0.5, 0.9))
    for place in range(6)
]


def first_hit(origin: Vector, direction: Vector) -> tuple[Sphere | None, float]:
    nearest, least = None, math.inf
    for sphere in SCENE:
        distance = sphere.distance_along(origin, direction)
        if 1e-6 < distance < least:
            nearest, least = sphere, distance
    return nearest, least


def trace(origin: Vector, direction: Vector, bounces: int) -> Vector:
    sphere, distance = first_hit(origin, direction)
    if sphere is None:
        return SKY
    point = origin + direction * distance
    normal = (point - sphere.centre).unit()
    to_light = (LIGHT - point).unit()
    brightness = 0.1
    if first_hit(point, to_light)[0] is None:
        brightness += max(0.0, normal.dot(to_light))
    colour = sphere.colour * brightness
    if bounces == 0:
        return colour
    reflected = direction - normal * (2.0 * direction.dot(normal))
    return colour * 0.7 + trace(point, reflected, bounces - 1) * 0.3


def main() -> None:
    eye = Vector(0.0, 0.5, 0.0)
    total = Vector(0.0, 0.0, 0.0)
    for row in range(SIDE):
        for column in range(SIDE):
            total = total + trace(eye, Vector(column / SIDE - 0.5, 0.4 - row / SIDE, 0.8).unit(), BOUNCES)
    print(f"{total.x:.4f} {total.y:.4f} {total.z:.4f}")


main()
