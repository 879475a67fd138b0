"""Products of two float64 matrices of 500 by 500."""

import numpy as np  # type: ignore[import-not-found]

SIZE = 500
ROUNDS = 16

numbers = np.arange(SIZE * SIZE, dtype=np.float64).reshape(SIZE, SIZE)
left = numbers % 101.0 / (50.0 * SIZE)
product = numbers % 103.0
for _ in range(ROUNDS):
    product = left @ product
print(f"{product.sum():.6e} {product[7, 11]:.6e}")
