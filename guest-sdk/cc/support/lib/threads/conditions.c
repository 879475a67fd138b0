// Condition variables.
#include "internal.h"

struct condition {
  bool is_monotonic;
  struct queue waiters;
};
_Static_assert(sizeof(struct condition) <= sizeof(pthread_cond_t), "");

PUBLIC int pthread_cond_init(pthread_cond_t* handle, const pthread_condattr_t* attributes) {
  // The highest bit says whether processes share it, and the others name the clock.
  bool is_monotonic = attributes && (attributes->__attr & INT_MAX) == __WASI_CLOCKID_MONOTONIC;
  *(struct condition*)handle = (struct condition){.is_monotonic = is_monotonic};
  return 0;
}

PUBLIC int pthread_cond_destroy(pthread_cond_t* handle) { return 0; }

PUBLIC int pthread_cond_timedwait(pthread_cond_t* handle, pthread_mutex_t* mutex, const struct timespec* time) {
  struct condition* condition = (struct condition*)handle;
  int error = __forkflush_unlock_to_wait(mutex);
  if (error)
    return error;
  clockid_t clock = condition->is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME;
  error = wait_in(&condition->waiters, (struct deadline){clock, time});
  pthread_mutex_lock(mutex);
  return error;
}

PUBLIC int pthread_cond_wait(pthread_cond_t* handle, pthread_mutex_t* mutex) {
  return pthread_cond_timedwait(handle, mutex, NULL);
}

PUBLIC int pthread_cond_signal(pthread_cond_t* handle) {
  __forkflush_wake(&((struct condition*)handle)->waiters, 1);
  return 0;
}

PUBLIC int pthread_cond_broadcast(pthread_cond_t* handle) {
  __forkflush_wake(&((struct condition*)handle)->waiters, ALL);
  return 0;
}
