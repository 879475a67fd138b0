"""Finds prime numbers, more slowly than it could."""


def is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, number))


def primes_below(limit: int) -> list[int]:
    return [number for number in range(limit) if is_prime(number)]
