// The one timer of a process, which sends it SIGALRM.
#include <sys/time.h>
#include <unistd.h>

#include "internal.h"

enum { MICROSECOND = 1000, SECOND = 1000000000 };

// In nanoseconds.
struct timer {
  uint64_t delay, interval;
};

// Returns the previous timer.
static struct timer swap_timer(struct timer wanted) {
  // The sandbox reports only the delay.
  static uint64_t interval;
  struct timer previous = {.interval = interval};
  interval = wanted.delay ? wanted.interval : 0;
  __forkflush_alarm(wanted.delay, interval, &previous.delay);
  // The previous timer may have been due while the program computed.
  run_handlers();
  return previous;
}

static bool is_valid(struct timeval time) { return time.tv_sec >= 0 && time.tv_usec >= 0 && time.tv_usec < 1000000; }

static uint64_t to_nanoseconds(struct timeval time) {
  if ((uint64_t)time.tv_sec >= UINT64_MAX / SECOND)
    return UINT64_MAX;
  return (uint64_t)time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

// Rounds up, because zero would say that no timer is set.
static struct timeval to_timeval(uint64_t nanoseconds) {
  uint64_t microseconds = nanoseconds / MICROSECOND + (nanoseconds % MICROSECOND != 0);
  return (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

static struct itimerval to_itimerval(struct timer timer) {
  return (struct itimerval){.it_interval = to_timeval(timer.interval), .it_value = to_timeval(timer.delay)};
}

PUBLIC unsigned alarm(unsigned seconds) {
  uint64_t left = swap_timer((struct timer){.delay = (uint64_t)seconds * SECOND}).delay;
  // As on Linux: the nearest second, but zero only if no timer was set.
  return left && left < SECOND ? 1 : (left + SECOND / 2) / SECOND;
}

PUBLIC unsigned ualarm(unsigned delay, unsigned interval) {
  return swap_timer((struct timer){(uint64_t)delay * MICROSECOND, (uint64_t)interval * MICROSECOND}).delay / MICROSECOND;
}

PUBLIC int setitimer(int which, const struct itimerval* wanted, struct itimerval* previous) {
  if (which != ITIMER_REAL || !wanted || !is_valid(wanted->it_value) || !is_valid(wanted->it_interval))
    return result_of(EINVAL);
  struct timer before = swap_timer((struct timer){to_nanoseconds(wanted->it_value), to_nanoseconds(wanted->it_interval)});
  if (previous)
    *previous = to_itimerval(before);
  return 0;
}

PUBLIC int getitimer(int which, struct itimerval* current) {
  if (which != ITIMER_REAL)
    return result_of(EINVAL);
  // The timer can be read only by replacing it.
  struct timer timer = swap_timer((struct timer){0});
  if (timer.delay)
    swap_timer(timer);
  *current = to_itimerval(timer);
  return 0;
}
