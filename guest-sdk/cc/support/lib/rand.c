// The sequence of glibc's rand(): x[n] = x[n - 3] + x[n - 31], started by a Lehmer generator.
#include <stdint.h>

enum { LONG_LAG = 31, SHORT_LAG = 3, DISCARDED = 310 };

static uint32_t history[LONG_LAG];
static int oldest = -1;

static uint32_t advance(void) {
  uint32_t next = history[oldest] += history[oldest < SHORT_LAG ? oldest + LONG_LAG - SHORT_LAG : oldest - SHORT_LAG];
  oldest = oldest + 1 == LONG_LAG ? 0 : oldest + 1;
  return next;
}

void srand(unsigned seed) {
  int64_t value = seed ? (int32_t)seed : 1;
  for (int at = 0; at < LONG_LAG; ++at) {
    history[at] = value;
    value = (value * 16807 % INT32_MAX + INT32_MAX) % INT32_MAX;
  }
  oldest = SHORT_LAG;
  for (int count = 0; count < DISCARDED; ++count)
    advance();
}

int rand(void) {
  if (oldest < 0)
    srand(1);
  return advance() >> 1;
}
