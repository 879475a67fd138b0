// Mutexes and spin locks.
#include "internal.h"

struct mutex {
  int type;
  // How many times the owner has locked it.
  int depth;
  struct thread* owner;
  struct queue waiters;
};
_Static_assert(sizeof(struct mutex) <= sizeof(pthread_mutex_t), "");

// The bits of an attribute that hold the type.
enum { TYPE_BITS = 3 };

PUBLIC int pthread_mutex_init(pthread_mutex_t* handle, const pthread_mutexattr_t* attributes) {
  *(struct mutex*)handle = (struct mutex){.type = attributes ? attributes->__attr & TYPE_BITS : PTHREAD_MUTEX_NORMAL};
  return 0;
}

PUBLIC int pthread_mutex_destroy(pthread_mutex_t* handle) { return ((struct mutex*)handle)->depth ? EBUSY : 0; }

static bool try_lock(struct mutex* mutex) {
  if (mutex->depth && (mutex->type != PTHREAD_MUTEX_RECURSIVE || mutex->owner != self()))
    return false;
  mutex->owner = self();
  ++mutex->depth;
  return true;
}

static int lock(struct mutex* mutex, const struct timespec* time) {
  __FORKFLUSH_CHECKPOINT();
  while (!try_lock(mutex)) {
    if (mutex->type == PTHREAD_MUTEX_ERRORCHECK && mutex->owner == self())
      return EDEADLK;
    int error = wait_in(&mutex->waiters, deadline_at(time));
    if (error)
      return error;
  }
  return 0;
}

static int release(struct mutex* mutex) {
  if (mutex->type != PTHREAD_MUTEX_NORMAL && (!mutex->depth || mutex->owner != self()))
    return EPERM;
  if (mutex->depth)
    --mutex->depth;
  return 0;
}

PUBLIC int pthread_mutex_lock(pthread_mutex_t* handle) { return lock((struct mutex*)handle, NULL); }

PUBLIC int pthread_mutex_timedlock(pthread_mutex_t* handle, const struct timespec* time) {
  return lock((struct mutex*)handle, time);
}

PUBLIC int pthread_mutex_trylock(pthread_mutex_t* handle) {
  __FORKFLUSH_CHECKPOINT();
  return try_lock((struct mutex*)handle) ? 0 : EBUSY;
}

PUBLIC int pthread_mutex_unlock(pthread_mutex_t* handle) {
  struct mutex* mutex = (struct mutex*)handle;
  int error = release(mutex);
  if (!mutex->depth && mutex->waiters.length)
    __forkflush_hand_over(&mutex->waiters, 1);
  return error;
}

int __forkflush_unlock_to_wait(pthread_mutex_t* handle) {
  struct mutex* mutex = (struct mutex*)handle;
  int error = release(mutex);
  if (!mutex->depth)
    __forkflush_wake(&mutex->waiters, 1);
  return error;
}

PUBLIC int pthread_spin_trylock(pthread_spinlock_t* is_locked) {
  __FORKFLUSH_CHECKPOINT();
  if (*is_locked)
    return EBUSY;
  *is_locked = true;
  return 0;
}

PUBLIC int pthread_spin_lock(pthread_spinlock_t* is_locked) {
  while (pthread_spin_trylock(is_locked))
    __forkflush_yield();
  return 0;
}

PUBLIC int pthread_spin_unlock(pthread_spinlock_t* is_locked) {
  *is_locked = false;
  return 0;
}
