// `exp` and `log` of contiguous floats, which the C library computes in doubles.
#include "functions.h"

#if REAL_BITS == 32

// The C library's constants, where the pinned module has them.

struct exp_constants {
  double rounder, steps_per_unit, series[3];
};
#define EXP_CONSTANTS ((const struct exp_constants*)26050032)
// For each of 32 steps from 1 to 2, the bits of that power of two.
#define EXP_POWERS ((const uint64_t*)26049744)

struct log_constants {
  double ln2, series[3];
};
#define LOG_CONSTANTS ((const struct log_constants*)26061776)
// For each of 16 intervals, the inverse and the logarithm of its centre.
#define LOG_INVERSES ((const doubles*)26061520)

static inline v128_t upper_half(v128_t lanes) { return wasm_i64x2_shuffle(lanes, lanes, 1, 1); }

static inline vector as_floats(doubles lower, doubles upper) {
  return (vector)wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero((v128_t)lower),
                                    wasm_f32x4_demote_f64x2_zero((v128_t)upper), 0, 2);
}

// Of the two lower lanes.
static inline doubles two_exponentials(v128_t x, const struct exp_constants* c) {
  doubles steps = c->steps_per_unit * (doubles)wasm_f64x2_promote_low_f32x4(x), rounded = steps + ROUNDER;
  doubles r = steps - (rounded - ROUNDER);
  v128_t words = (v128_t)rounded;
  bits scale = (bits){EXP_POWERS[words[0] & 31], EXP_POWERS[words[2] & 31]} + ((bits)rounded << 47);
  const double* s = c->series;
  return ((s[0] * r + s[1]) * (r * r) + (s[2] * r + 1)) * (doubles)scale;
}

static inline bool exponential(vector* value, const struct exp_constants* c) {
  if (!ALL(magnitude(*value) < 88)) return false;
  v128_t x = (v128_t)*value;
  *value = as_floats(two_exponentials(x, c), two_exponentials(upper_half(x), c));
  return true;
}

FUNCTION(exp, struct exp_constants constants = *EXP_CONSTANTS, exponential(&value, &constants))

// Of the two lower lanes.
static inline doubles two_logarithms(v128_t reduced, v128_t offset, const struct log_constants* c) {
  struct columns inverse = look_up(LOG_INVERSES, offset[0] >> 19 & 15, offset[1] >> 19 & 15);
  doubles r = (doubles)wasm_f64x2_promote_low_f32x4(reduced) * inverse.first - 1, r2 = r * r;
  doubles coarse = inverse.second + (doubles)wasm_f64x2_convert_low_i32x4(offset >> 23) * c->ln2;
  const double* s = c->series;
  return (s[0] * r2 + (s[1] * r + s[2])) * r2 + (coarse + r);
}

static inline bool logarithm(vector* value, const struct log_constants* c) {
  if (!ALL((*value >= __FLT_MIN__) & (*value <= __FLT_MAX__))) return false;
  // A number is `reduced` times a power of two, and `reduced` is from about 0.7 to twice that.
  v128_t offset = (v128_t)*value - 0x3f330000, reduced = (v128_t)*value - (offset & -(1 << 23));
  *value = as_floats(two_logarithms(reduced, offset, c), two_logarithms(upper_half(reduced), upper_half(offset), c));
  return true;
}

FUNCTION(log, struct log_constants constants = *LOG_CONSTANTS, logarithm(&value, &constants))

#endif
