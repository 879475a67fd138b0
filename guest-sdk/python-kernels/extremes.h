// What the kernels of `max` and `min` share with those of `argmax` and `argmin`.
#pragma once

#include "kernels.h"

#define MIN_EXTREME_COUNT 32

enum direction { LEAST = -1, GREATEST = 1 };

// Returns the first NaN, or else the first of the greatest or least numbers. Needs MIN_EXTREME_COUNT of them.
real NUMPY_NAME(find_extreme)(const real* values, int count, enum direction direction);
