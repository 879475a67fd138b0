"""The work that should get faster. It need not time itself: forkflush counts its instructions."""

from primes import primes_below

print(sum(primes_below(5000)))
