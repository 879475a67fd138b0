from primes import primes_below


def test_small_primes() -> None:
    assert primes_below(30) == [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]


def test_no_primes() -> None:
    assert primes_below(2) == []


def test_count() -> None:
    assert len(primes_below(1000)) == 168
