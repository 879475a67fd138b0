// Barriers, and pthread_once.
#include "internal.h"

// It lies on the waiting thread's stack, so that a barrier may be destroyed as soon as one thread has passed it.
struct arrival {
  bool may_pass;
  struct arrival* earlier;
};

struct barrier {
  unsigned size, arrived;
  struct arrival* latest;
  struct queue waiters;
};
_Static_assert(sizeof(struct barrier) <= sizeof(pthread_barrier_t), "");

PUBLIC int pthread_barrier_init(pthread_barrier_t* handle, const pthread_barrierattr_t* attributes, unsigned size) {
  *(struct barrier*)handle = (struct barrier){.size = size};
  return size ? 0 : EINVAL;
}

PUBLIC int pthread_barrier_destroy(pthread_barrier_t* handle) { return 0; }

PUBLIC int pthread_barrier_wait(pthread_barrier_t* handle) {
  struct barrier* barrier = (struct barrier*)handle;
  if (++barrier->arrived < barrier->size) {
    struct arrival arrival = {.earlier = barrier->latest};
    barrier->latest = &arrival;
    while (!arrival.may_pass)
      wait_in(&barrier->waiters, deadline_at(NULL));
    return 0;
  }
  for (; barrier->latest; barrier->latest = barrier->latest->earlier)
    barrier->latest->may_pass = true;
  barrier->arrived = 0;
  __forkflush_wake(&barrier->waiters, ALL);
  return PTHREAD_BARRIER_SERIAL_THREAD;
}

PUBLIC int pthread_once(pthread_once_t* state, void (*work)(void)) {
  enum { NOT_STARTED, RUNNING, DONE };
  static struct queue waiters;
  while (*state == RUNNING)
    wait_in(&waiters, deadline_at(NULL));
  if (*state == DONE)
    return 0;
  *state = RUNNING;
  work();
  *state = DONE;
  __forkflush_wake(&waiters, ALL);
  return 0;
}
