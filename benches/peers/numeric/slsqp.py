"""SLSQP packs 26 circles into the unit square for the largest sum of radii, with gradients by finite differences."""

from typing import Any

import numpy as np  # type: ignore[import-not-found]
from scipy.optimize import minimize  # type: ignore[import-untyped,import-not-found,unused-ignore]

CIRCLES = 26
STARTS = 4
FIRST, SECOND = np.triu_indices(CIRCLES, 1)


def negated_sum(circles: Any) -> Any:
    return -circles[2 * CIRCLES :].sum()


def gaps(circles: Any) -> Any:
    x, y, radii = circles.reshape(3, CIRCLES)
    distances = np.sqrt((x[FIRST] - x[SECOND]) ** 2 + (y[FIRST] - y[SECOND]) ** 2)
    between = distances - radii[FIRST] - radii[SECOND]
    return np.concatenate([between, x - radii, y - radii, 1.0 - x - radii, 1.0 - y - radii])


results = []
for seed in range(STARTS):
    start = np.concatenate([np.random.default_rng(seed).uniform(0.1, 0.9, 2 * CIRCLES), np.full(CIRCLES, 0.02)])
    result = minimize(
        negated_sum,
        start,
        method="SLSQP",
        bounds=[(0.0, 1.0)] * (3 * CIRCLES),
        constraints={"type": "ineq", "fun": gaps},
    )
    assert result.success
    results.append(f"{-result.fun:.3f}")
print(", ".join(results))
