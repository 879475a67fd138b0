"""Generators, tuples and sets: the queens' problem, by trying every order of the columns."""

from collections.abc import Iterator

SIZE = 8


def orders(items: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if len(items) <= 1:
        yield items
        return
    for place, item in enumerate(items):
        for rest in orders(items[:place] + items[place + 1 :]):
            yield (item, *rest)


def is_distinct(values: Iterator[int]) -> bool:
    return len(set(values)) == SIZE


def solutions() -> Iterator[tuple[int, ...]]:
    rows = range(SIZE)
    for columns in orders(tuple(rows)):
        if is_distinct(columns[row] + row for row in rows) and is_distinct(columns[row] - row for row in rows):
            yield columns


found = list(solutions())
print(len(found), found[-1])
