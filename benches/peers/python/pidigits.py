"""Integers of thousands of digits: pi, a digit at a time, by a spigot."""

DIGITS = 2000


def digits_of_pi(count: int) -> list[int]:
    digits: list[int] = []
    numerator, accumulator, denominator, term = 1, 0, 1, 0
    while len(digits) < count:
        term += 1
        accumulator = (accumulator + 2 * numerator) * (2 * term + 1)
        denominator *= 2 * term + 1
        numerator *= term
        if numerator > accumulator:
            continue
        # The rest of the series adds between three and four numerators, so a digit is sure once both agree.
        digit = (3 * numerator + accumulator) // denominator
        if digit == (4 * numerator + accumulator) // denominator:
            digits.append(digit)
            accumulator = 10 * (accumulator - digit * denominator)
            numerator *= 10
    return digits


found = digits_of_pi(DIGITS)
print(found[:6], found[-6:], sum(found))
