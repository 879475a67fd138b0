// In microseconds, as on Linux, because programs keep it in an int or compare it with a literal.
#include <time.h>

__attribute__((weak)) clock_t clock(void) {
  struct timespec now;
  // The process's own clock, which WASI's headers do not name.
  static const unsigned process_time = 2;
  clock_gettime((clockid_t)&process_time, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
