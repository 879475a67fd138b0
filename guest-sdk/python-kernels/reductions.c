// Sums and extremes of contiguous arrays.
#include "extremes.h"

// numpy halves an array until it has at most this many elements, and keeps eight running sums for such a piece.
#define PIECE 128
#define SUMS 8

KERNEL(real, NUMPY_NAME(pairwise_sum), original_sum, const real* values, int count, int stride) {
  if (stride != SIZE || count < SUMS || count > PIECE) return original_sum(values, count, stride);
  union {
    vector vectors[SUMS / LANES];
    real lanes[SUMS];
  } sums;
  UNROLLED for (int i = 0; i < SUMS / LANES; i++) sums.vectors[i] = load(values + i * LANES);
  const real *next = values + SUMS, *rest = values + (count & -SUMS);
  for (; next != rest; next += SUMS) {
    UNROLLED for (int i = 0; i < SUMS / LANES; i++) sums.vectors[i] += load(next + i * LANES);
  }
  const real* s = sums.lanes;
  real sum = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
  for (; next != values + count; next++) sum += *next;
  return sum;
}

// Returns some NaN if there is one. The sign of a zero is arbitrary.
__attribute__((noinline)) static real extreme_value(const real* values, int count, enum direction direction) {
  vector sign = broadcast(direction), greatest[4];
  v128_t has_nan = {0};
  UNROLLED for (int i = 0; i < 4; i++) greatest[i] = sign * load(values);
  // It does no harm to look at a number twice. So the first step is short, and the others end with the array.
  for (int first = 0, step = (count - 1) % (4 * LANES) + 1; first < count; first += step, step = 4 * LANES) {
    UNROLLED for (int i = 0; i < 4; i++) {
      vector next = sign * load(values + first + i * LANES);
      greatest[i] = greater_of(next, greatest[i]);
      has_nan |= (v128_t)(next != next);
    }
  }
  if (wasm_v128_any_true(has_nan)) return __builtin_nan("");
  vector lanes = greater_of(greater_of(greatest[0], greatest[1]), greater_of(greatest[2], greatest[3]));
  real result = lanes[0];
  UNROLLED for (int lane = 1; lane < LANES; lane++) result = lanes[lane] > result ? lanes[lane] : result;
  return direction * result;
}

// Returns the place of the first element that is `wanted` or a NaN. There must be one.
__attribute__((noinline)) static int place_of(const real* values, int count, real wanted) {
  int place = 0;
  for (; place + 4 * LANES <= count; place += 4 * LANES) {
    v128_t found = {0};
    UNROLLED for (int i = 0; i < 4; i++) {
      vector next = load(values + place + i * LANES);
      found |= (v128_t)((next == broadcast(wanted)) | (next != next));
    }
    if (wasm_v128_any_true(found)) break;
  }
  while (values[place] != wanted && values[place] == values[place]) place++;
  return place;
}

real NUMPY_NAME(find_extreme)(const real* values, int count, enum direction direction) {
  real value = extreme_value(values, count, direction);
  bool has_several_forms = value == 0 || value != value;
  return has_several_forms ? values[place_of(values, count, value)] : value;
}

KERNEL(int, NUMPY_NAME(argmax), original_argmax, const real* values, int count, int* place, void* array) {
  if (count < MIN_EXTREME_COUNT) return original_argmax(values, count, place, array);
  *place = place_of(values, count, extreme_value(values, count, GREATEST));
  return 0;
}

KERNEL(int, NUMPY_NAME(argmin), original_argmin, const real* values, int count, int* place, void* array) {
  if (count < MIN_EXTREME_COUNT) return original_argmin(values, count, place, array);
  *place = place_of(values, count, extreme_value(values, count, LEAST));
  return 0;
}
