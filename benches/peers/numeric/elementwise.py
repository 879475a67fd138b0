"""Arithmetic, comparisons, functions and reductions, on arrays of 100,000 floats."""

import numpy as np  # type: ignore[import-not-found]

SIZE = 100_000
ROUNDS = 100

x = np.linspace(-4.0, 4.0, SIZE)
y = np.linspace(0.5, 2.5, SIZE)
total = 0.0
for number in range(ROUNDS):
    shifted = x + 0.01 * number
    distance = np.sqrt(shifted * shifted + y * y)
    weight = np.exp(-distance) / y
    wave = np.sin(shifted) * np.log(distance)
    clipped = np.where(wave > 0.0, np.minimum(wave, weight), np.abs(wave - weight))
    total += float(clipped.sum() + distance.max() + weight.mean())
print(f"{total:.6e}")
