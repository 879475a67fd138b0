// `exp`, `log`, `sin` and `cos` of contiguous doubles.
#include "functions.h"

#if REAL_BITS == 64

// The C library's constants, where the pinned module has them.

struct exp_constants {
  double steps_per_unit, rounder, minus_step_high, minus_step_low, series[4];
};
#define EXP_CONSTANTS ((const struct exp_constants*)26052640)
// For each of 128 steps from 1 to 2: a correction, and the bits of that power of two.
#define EXP_POWERS ((const doubles*)26052752)

struct log_constants {
  double ln2_high, ln2_low, series[5], series_near_one[11];
};
#define LOG_CONSTANTS ((const struct log_constants*)26057280)
// For each of 128 intervals, the inverse and the logarithm of its centre; and that centre as a sum of two numbers.
#define LOG_INVERSES ((const doubles*)26057424)
#define LOG_CENTRES ((const doubles*)26059472)

static inline bool exponential(vector* value, const struct exp_constants* c) {
  vector x = *value;
  if (!ALL(magnitude(x) < 512)) return false;
  vector rounded = x * c->steps_per_unit + ROUNDER, steps = rounded - ROUNDER;
  vector r = x + steps * c->minus_step_high + steps * c->minus_step_low, r2 = r * r;
  v128_t words = (v128_t)rounded;
  struct columns power = look_up(EXP_POWERS, words[0] & 127, words[2] & 127);
  vector scale = (vector)((bits)power.second + ((bits)rounded << 45));
  const double* s = c->series;
  *value = scale + scale * (power.first + r + r2 * (s[0] + r * s[1]) + r2 * r2 * (s[2] + r * s[3]));
  return true;
}

FUNCTION(exp, struct exp_constants constants = *EXP_CONSTANTS, exponential(&value, &constants))

static inline vector logarithm_near_one(vector x) {
  const double* s = LOG_CONSTANTS->series_near_one;
  vector r = x - 1, r2 = r * r, r3 = r * r2;
  vector tail = s[7] + r * s[8] + r2 * s[9] + r3 * s[10];
  tail = r3 * (s[1] + r * s[2] + r2 * s[3] + r3 * (s[4] + r * s[5] + r2 * s[6] + r3 * tail));
  // The square of the upper half of `r` is exact.
  vector large = r * 0x1p27, r_high = r + large - large;
  vector quadratic = r_high * r_high * s[0], high = r + quadratic;
  vector low = r - high + quadratic + s[0] * (r - r_high) * (r_high + r);
  return tail + low + high;
}

static inline bool logarithm(vector* value, const struct log_constants* c) {
  vector x = *value;
  if (!ALL((x >= __DBL_MIN__) & (x <= __DBL_MAX__))) return false;
  // x is `reduced` times 2 to the power of `exponent`, and `reduced` is from 0.6875 to twice that.
  bits offset = (bits)x - (bits)broadcast(0.6875);
  vector reduced = (vector)((bits)x - (offset & 0xfffULL << 52));
  v128_t high_words = wasm_i32x4_shuffle((v128_t)offset, (v128_t)offset, 1, 3, 1, 3);
  vector exponent = (vector)wasm_f64x2_convert_low_i32x4(high_words >> 20);
  int first_row = high_words[0] >> 13 & 127, second_row = high_words[1] >> 13 & 127;
  struct columns inverse = look_up(LOG_INVERSES, first_row, second_row);
  struct columns centre = look_up(LOG_CENTRES, first_row, second_row);

  vector r = (reduced - centre.first - centre.second) * inverse.first, r2 = r * r;
  vector coarse = exponent * c->ln2_high + inverse.second, high = coarse + r;
  vector low = coarse - high + r + exponent * c->ln2_low;
  const double* s = c->series;
  *value = low + r2 * s[0] + r * r2 * (s[1] + r * s[2] + r2 * (s[3] + r * s[4])) + high;
  v128_t is_near_one = (v128_t)((x >= 1 - 0x1p-4) & (x < 1 + 0x1.09p-4));
  if (wasm_i64x2_bitmask(is_near_one)) *value = choose(is_near_one, logarithm_near_one(x), *value);
  return true;
}

FUNCTION(log, struct log_constants constants = *LOG_CONSTANTS, logarithm(&value, &constants))

// These two take an angle of at most an eighth of a turn, as the sum of `x` and the much smaller `rest`.

static inline vector small_sine(vector x, vector rest, v128_t is_unreduced) {
  vector x2 = x * x, x3 = x2 * x;
  vector series = 0x1.111111110f8a6p-7 + x2 * (-0x1.a01a019c161d5p-13 + x2 * 0x1.71de357b1fe7dp-19) +
                  x2 * (x2 * x2) * (-0x1.ae5e68a2b9cebp-26 + x2 * 0x1.5d93a5acfd57cp-33);
  const double sixth = 0x1.5555555555549p-3;
  return choose(is_unreduced, x + x3 * (x2 * series - sixth),
                x - (x2 * (0.5 * rest - x3 * series) - rest + x3 * sixth));
}

static inline vector small_cosine(vector x, vector rest) {
  vector x2 = x * x, x4 = x2 * x2;
  vector series = x2 * (0x1.555555555554cp-5 + x2 * (-0x1.6c16c16c15177p-10 + x2 * 0x1.a01a019cb159p-16)) +
                  x4 * x4 * (-0x1.27e4f809c52adp-22 + x2 * (0x1.1ee9ebdb4b1c4p-29 + x2 * -0x1.8fae9be8838d4p-37));
  vector half = 0.5 * x2, coarse = 1 - half;
  return coarse + (1 - coarse - half + (x2 * series - x * rest));
}

// The sine of an angle that is `added_quarters` of a turn larger.
__attribute__((always_inline)) static inline bool sine(vector* value, int added_quarters) {
  vector x = *value, rounded = x * 0x1.45f306dc9c883p-1 + ROUNDER, quarters = rounded - ROUNDER;
  vector coarse = x - quarters * 0x1.921fb544p0, fine = quarters * 0x1.0b4611a626331p-34;
  vector angle = coarse - fine, rest = coarse - angle - fine;
  // The C library takes more care if 16 bits have cancelled, and may pick the other quarter close to a border.
  if (!ALL((magnitude(angle) > magnitude(x) * 0x1p-16) & (magnitude(angle) < 0.78539))) return false;
  bits quarter = (bits)rounded + added_quarters;
  v128_t is_unreduced = added_quarters == 0 ? (v128_t)(quarters == 0) : (v128_t){0};
  vector result = choose((v128_t) - (quarter & 1), small_cosine(angle, rest), small_sine(angle, rest, is_unreduced));
  *value = (vector)((bits)result ^ (quarter & 2) << 62);
  return true;
}

FUNCTION(sin, , sine(&value, 0))
FUNCTION(cos, , sine(&value, 1))

#endif
