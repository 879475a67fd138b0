// Sleeping. WASI's C library reports an interrupted sleep as unsupported, and does not say how much is left.
#include <time.h>

#include "internal.h"

enum { SECOND = 1000000000 };

int __real_clock_nanosleep(clockid_t clock, int flags, const struct timespec* time, struct timespec* left);

// nanosleep and usleep come here too.
int __wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec* time, struct timespec* left) {
  if (!__forkflush_handler_runner)
    return __real_clock_nanosleep(clock, flags, time, left);
  // Reading the clock also runs the handlers of earlier signals, which must not cut the sleep short.
  struct timespec start, end;
  if (clock_gettime(clock, &start))
    return errno;
  int error = __real_clock_nanosleep(clock, flags, time, left);
  if (error != ENOTSUP)
    return error;
  if (left && !(flags & TIMER_ABSTIME)) {
    clock_gettime(clock, &end);
    // A second is borrowed, so that the nanoseconds are not negative.
    int64_t nanoseconds = (int64_t)SECOND + time->tv_nsec + start.tv_nsec - end.tv_nsec;
    time_t seconds = time->tv_sec - 1 - (end.tv_sec - start.tv_sec) + nanoseconds / SECOND;
    *left = seconds < 0 ? (struct timespec){0} : (struct timespec){seconds, nanoseconds % SECOND};
  }
  return EINTR;
}

unsigned __wrap_sleep(unsigned seconds) {
  struct timespec left = {.tv_sec = seconds};
  return __wrap_clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left) ? left.tv_sec : 0;
}
