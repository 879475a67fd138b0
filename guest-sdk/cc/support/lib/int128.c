// Multiplying and dividing __int128. The toolchain's own functions are not optimised, and divide a bit at a time.
#include <stdint.h>

typedef unsigned __int128 uint128;

static uint128 join(uint64_t high, uint64_t low) { return (uint128)high << 64 | low; }

uint128 __multi3(uint128 a, uint128 b) {
  uint64_t a0 = (uint32_t)a, a1 = (uint64_t)a >> 32, b0 = (uint32_t)b, b1 = (uint64_t)b >> 32;
  // Otherwise clang recognises a wide product below, and makes it a call of this very function.
  __asm__("" : "+r"(a0), "+r"(a1));
  uint64_t first_cross = a1 * b0 + (a0 * b0 >> 32);
  uint64_t second_cross = a0 * b1 + (uint32_t)first_cross;
  uint64_t high = a1 * b1 + (first_cross >> 32) + (second_cross >> 32);
  high += (uint64_t)(a >> 64) * (uint64_t)b + (uint64_t)a * (uint64_t)(b >> 64);
  return join(high, (uint64_t)a * (uint64_t)b);
}

// One step of long division with digits of 32 bits. The divisor's top bit is set, and `rest` is below the divisor.
static uint32_t next_digit(uint64_t* rest, uint32_t brought_down, uint64_t divisor) {
  uint64_t top = divisor >> 32, digit = *rest / top, left = *rest - digit * top;
  // The estimate from the divisor's top half is at most two too high.
  while (left >> 32 == 0 && (digit >> 32 || digit * (uint32_t)divisor > (left << 32 | brought_down))) {
    --digit;
    left += top;
  }
  *rest = (*rest << 32 | brought_down) - digit * divisor;
  return digit;
}

// Divides `rest` and `low`, as the halves of one number, and leaves the remainder in `rest`. That must start below the divisor.
static uint64_t divide_narrow(uint64_t* rest, uint64_t low, uint64_t divisor) {
  int shift = __builtin_clzll(divisor);
  *rest = *rest << shift | low >> 1 >> (63 - shift);
  low <<= shift;
  uint64_t first = next_digit(rest, low >> 32, divisor << shift);
  uint64_t second = next_digit(rest, low, divisor << shift);
  *rest >>= shift;
  return first << 32 | second;
}

// The toolchain's signed and unsigned divisions and remainders all call this.
uint128 __udivmodti4(uint128 dividend, uint128 divisor, uint128* remainder) {
  uint128 quotient = 0, rest = dividend;
  if (divisor >> 64 == 0) {
    uint64_t narrow = divisor, high = dividend >> 64, left = high % narrow;
    uint64_t low = divide_narrow(&left, dividend, narrow);
    quotient = join(high / narrow, low);
    rest = left;
  } else if (dividend >= divisor) {
    int shift = __builtin_clzll(divisor >> 64) - __builtin_clzll(dividend >> 64);
    for (divisor <<= shift; shift >= 0; --shift, divisor >>= 1) {
      quotient <<= 1;
      if (rest >= divisor) {
        rest -= divisor;
        quotient |= 1;
      }
    }
  }
  if (remainder)
    *remainder = rest;
  return quotient;
}
