// The one way in which a thread waits for another.
#include "internal.h"

enum { SECOND = 1000000000 };

__typeof__(__wasi_clock_time_get) __real___wasi_clock_time_get;
__typeof__(__wasi_poll_oneoff) __real___wasi_poll_oneoff;

// A lone thread can only wait for the time or a signal. This way, its program imports nothing beyond WASI.
__attribute__((weak)) int __forkflush_park(const void* key, int64_t nanoseconds) {
  __wasi_subscription_t timeout = {.u.tag = __WASI_EVENTTYPE_CLOCK,
                                   .u.u.clock = {.id = __WASI_CLOCKID_MONOTONIC, .timeout = nanoseconds}};
  __wasi_event_t event;
  __wasi_size_t ready;
  int error = __real___wasi_poll_oneoff(&timeout, &event, 1, &ready);
  return error ? error : ETIMEDOUT;
}

__attribute__((weak)) void __forkflush_unpark(const void* key, int count) {}

// Sets how many nanoseconds are left, and returns an error number.
static int time_left(struct deadline deadline, int64_t* left) {
  const struct timespec* time = deadline.time;
  *left = FOR_EVER;
  if (time && (time->tv_nsec < 0 || time->tv_nsec >= SECOND))
    return EINVAL;
  if (!time || time->tv_sec >= INT64_MAX / SECOND)
    return 0;
  if (time->tv_sec < 0)
    return ETIMEDOUT;
  // clock_gettime is a checkpoint, at which the wake-up could be missed.
  uint64_t now;
  int error = __real___wasi_clock_time_get(*(const __wasi_clockid_t*)deadline.clock, 1, &now);
  if (error)
    return error;
  *left = time->tv_sec * SECOND + time->tv_nsec - (int64_t)now;
  return *left > 0 ? 0 : ETIMEDOUT;
}

int __forkflush_wait_in(struct queue* queue, struct deadline deadline) {
  int64_t left;
  int error = time_left(deadline, &left);
  if (error)
    return error;
  if (queue->length < ALL)
    ++queue->length;
  error = MAY_SWITCH_THREADS(__forkflush_park(queue, left));
  if (error == EINTR && run_handlers() != FAIL_CALL)
    return 0;
  return error;
}

void __forkflush_wake(struct queue* queue, int count) {
  if (!queue->length)
    return;
  queue->length = count < queue->length ? queue->length - count : 0;
  __forkflush_unpark(queue, count);
}

void __forkflush_hand_over(struct queue* queue, int count) {
  if (!queue->length)
    return;
  __forkflush_wake(queue, count);
  __forkflush_yield();
}
