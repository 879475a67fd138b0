"""Calls of a small function, on integers and floats: the norm of a matrix, by the power method."""

import math

SIZE = 150
ROUNDS = 15


def entry(row: int, column: int) -> float:
    diagonal = row + column
    return 1.0 / (diagonal * (diagonal + 1) // 2 + row + 1)


def multiply(vector: list[float], transposed: bool) -> list[float]:
    product = []
    for row in range(SIZE):
        total = 0.0
        for column, value in enumerate(vector):
            total += value * (entry(column, row) if transposed else entry(row, column))
        product.append(total)
    return product


def main() -> None:
    vector = [1.0] * SIZE
    length = 0.0
    for _ in range(ROUNDS):
        vector = multiply(multiply(vector, False), True)
        length = math.sqrt(sum([value * value for value in vector]))
        vector = [value / length for value in vector]
    print(f"{math.sqrt(length):.9f}")


main()
