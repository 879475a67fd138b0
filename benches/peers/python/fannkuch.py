"""Small integers and slices: the pancake flips that bring 0 to the front, for every order of a stack."""

SIZE = 8
REPEATS = 3


def count_flips(order: list[int]) -> int:
    stack = order[:]
    flips = 0
    top = stack[0]
    while top != 0:
        stack[: top + 1] = stack[top::-1]
        flips += 1
        top = stack[0]
    return flips


def step_to_next_order(order: list[int]) -> bool:
    pivot = len(order) - 2
    while pivot >= 0 and order[pivot] > order[pivot + 1]:
        pivot -= 1
    if pivot < 0:
        return False
    larger = len(order) - 1
    while order[larger] < order[pivot]:
        larger -= 1
    order[pivot], order[larger] = order[larger], order[pivot]
    order[pivot + 1 :] = order[:pivot:-1]
    return True


def main() -> None:
    most = total = 0
    for _ in range(REPEATS):
        order = list(range(SIZE))
        while step_to_next_order(order):
            flips = count_flips(order)
            total += flips
            most = max(most, flips)
    print(most, total)


main()
