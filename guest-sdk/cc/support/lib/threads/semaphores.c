// POSIX's semaphores without a name.
#include <semaphore.h>

#include "internal.h"

struct semaphore {
  int value;
  struct queue waiters;
};
_Static_assert(sizeof(struct semaphore) <= sizeof(sem_t), "");

// Processes share no memory, so one that is meant for sharing is like any other.
PUBLIC int sem_init(sem_t* handle, int is_shared, unsigned value) {
  *(struct semaphore*)handle = (struct semaphore){.value = value};
  return result_of(value > INT_MAX ? EINVAL : 0);
}

PUBLIC int sem_destroy(sem_t* handle) { return 0; }

PUBLIC int sem_getvalue(sem_t* handle, int* value) {
  __FORKFLUSH_CHECKPOINT();
  *value = ((struct semaphore*)handle)->value;
  return 0;
}

static bool try_take(struct semaphore* semaphore) {
  __FORKFLUSH_CHECKPOINT();
  if (!semaphore->value)
    return false;
  --semaphore->value;
  return true;
}

PUBLIC int sem_trywait(sem_t* handle) { return result_of(try_take((struct semaphore*)handle) ? 0 : EAGAIN); }

PUBLIC int sem_timedwait(sem_t* handle, const struct timespec* time) {
  struct semaphore* semaphore = (struct semaphore*)handle;
  while (!try_take(semaphore)) {
    int error = __forkflush_wait_in(&semaphore->waiters, deadline_at(time));
    if (error)
      return result_of(error);
  }
  return 0;
}

PUBLIC int sem_wait(sem_t* handle) { return sem_timedwait(handle, NULL); }

PUBLIC int sem_post(sem_t* handle) {
  struct semaphore* semaphore = (struct semaphore*)handle;
  if (semaphore->value == INT_MAX)
    return result_of(EOVERFLOW);
  ++semaphore->value;
  __forkflush_hand_over(&semaphore->waiters, 1);
  return 0;
}
