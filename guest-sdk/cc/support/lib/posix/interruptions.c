// The places where signal handlers and other threads run. The sandbox never calls into a program: it ends a waiting
// call with EINTR.
#include <__threads/checkpoint.h>
#include <string.h>

#include "internal.h"

enum interruption (*__forkflush_handler_runner)(void);
struct thread* __forkflush_running_thread;
volatile int __forkflush_turn_is_over;

__typeof__(__wasi_fd_read) __real___wasi_fd_read;
__typeof__(__wasi_fd_write) __real___wasi_fd_write;
__typeof__(__wasi_poll_oneoff) __real___wasi_poll_oneoff;
__typeof__(__wasi_clock_time_get) __real___wasi_clock_time_get;
__typeof__(__wasi_sched_yield) __real___wasi_sched_yield;

__wasi_errno_t __wrap___wasi_sched_yield(void) {
  run_handlers();
  __wasi_errno_t error = MAY_SWITCH_THREADS(__real___wasi_sched_yield());
  __forkflush_turn_is_over = false;
  return error;
}

void __forkflush_yield(void) { __wrap___wasi_sched_yield(); }

// Handlers run before a read or a write too, since a signal that came earlier must not interrupt it.

__wasi_errno_t __wrap___wasi_fd_read(__wasi_fd_t fd, const __wasi_iovec_t* parts, size_t count, __wasi_size_t* done) {
  run_handlers();
  for (;;) {
    __wasi_errno_t error = MAY_SWITCH_THREADS(__real___wasi_fd_read(fd, parts, count, done));
    if (run_handlers() == FAIL_CALL || error != EINTR)
      return error;
  }
}

// A blocked signal wakes a write too, and must not cut it short. Returns how many bytes have been written in all.
static size_t finish_write(__wasi_fd_t fd, const __wasi_ciovec_t* parts, size_t count, size_t done) {
  size_t part_start = 0;
  for (size_t at = 0; at < count; part_start += parts[at++].buf_len) {
    while (done < part_start + parts[at].buf_len) {
      __wasi_ciovec_t rest = {parts[at].buf + (done - part_start), parts[at].buf_len - (done - part_start)};
      __wasi_size_t more = 0;
      __wasi_errno_t error = MAY_SWITCH_THREADS(__real___wasi_fd_write(fd, &rest, 1, &more));
      done += more;
      if (run_handlers() != NO_HANDLER_RAN || (error && error != EINTR))
        return done;
    }
  }
  return done;
}

__wasi_errno_t __wrap___wasi_fd_write(__wasi_fd_t fd, const __wasi_ciovec_t* parts, size_t count, __wasi_size_t* done) {
  run_handlers();
  for (;;) {
    __wasi_errno_t error = MAY_SWITCH_THREADS(__real___wasi_fd_write(fd, parts, count, done));
    enum interruption asked = run_handlers();
    if (!error && __forkflush_handler_runner && asked == NO_HANDLER_RAN)
      *done = finish_write(fd, parts, count, *done);
    if (asked == FAIL_CALL || error != EINTR)
      return error;
  }
}

// So that a loop which computes can still be interrupted, if it looks at the time.
__wasi_errno_t __wrap___wasi_clock_time_get(__wasi_clockid_t clock, uint64_t precision, uint64_t* time) {
  __FORKFLUSH_CHECKPOINT();
  run_handlers();
  return __real___wasi_clock_time_get(clock, precision, time);
}

// Turns each timeout into a deadline, so that a wait which starts again does not grow.
static void fix_deadlines(__wasi_subscription_t* subscriptions, size_t count) {
  for (size_t at = 0; at < count; ++at) {
    __wasi_subscription_clock_t* clock = &subscriptions[at].u.u.clock;
    if (subscriptions[at].u.tag != __WASI_EVENTTYPE_CLOCK || clock->flags)
      continue;
    uint64_t now, deadline;
    if (__real___wasi_clock_time_get(clock->id, 1, &now) || __builtin_add_overflow(now, clock->timeout, &deadline))
      continue;
    clock->timeout = deadline;
    clock->flags = __WASI_SUBCLOCKFLAGS_SUBSCRIPTION_CLOCK_ABSTIME;
  }
}

// Any handler ends a poll, even for a signal that came earlier: the caller may be waiting for what that handler does.
__wasi_errno_t __wrap___wasi_poll_oneoff(const __wasi_subscription_t* subscriptions, __wasi_event_t* events,
                                         size_t count, __wasi_size_t* ready) {
  if (!__forkflush_handler_runner || !count)
    return MAY_SWITCH_THREADS(__real___wasi_poll_oneoff(subscriptions, events, count, ready));
  if (run_handlers() != NO_HANDLER_RAN)
    return EINTR;
  __wasi_subscription_t fixed[count];
  memcpy(fixed, subscriptions, sizeof fixed);
  fix_deadlines(fixed, count);
  for (;;) {
    __wasi_errno_t error = MAY_SWITCH_THREADS(__real___wasi_poll_oneoff(fixed, events, count, ready));
    if (run_handlers() != NO_HANDLER_RAN || error != EINTR)
      return error;
  }
}
