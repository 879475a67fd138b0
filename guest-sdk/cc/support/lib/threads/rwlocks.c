// Locks for many readers or one writer. As in glibc, readers come first.
#include "internal.h"

struct rwlock {
  int readers;
  struct thread* writer;
  struct queue waiters;
};
_Static_assert(sizeof(struct rwlock) <= sizeof(pthread_rwlock_t), "");

enum role { READER, WRITER };

static int try_lock(pthread_rwlock_t* handle, enum role role) {
  struct rwlock* lock = (struct rwlock*)handle;
  __FORKFLUSH_CHECKPOINT();
  if (lock->writer || (role == WRITER && lock->readers))
    return EBUSY;
  if (role == WRITER)
    lock->writer = self();
  else
    ++lock->readers;
  return 0;
}

static int lock_by(pthread_rwlock_t* handle, enum role role, const struct timespec* time) {
  struct rwlock* lock = (struct rwlock*)handle;
  while (try_lock(handle, role)) {
    int error = lock->writer == self() ? EDEADLK : wait_in(&lock->waiters, deadline_at(time));
    if (error)
      return error;
  }
  return 0;
}

PUBLIC int pthread_rwlock_init(pthread_rwlock_t* handle, const pthread_rwlockattr_t* attributes) {
  *(struct rwlock*)handle = (struct rwlock){0};
  return 0;
}

PUBLIC int pthread_rwlock_tryrdlock(pthread_rwlock_t* handle) { return try_lock(handle, READER); }

PUBLIC int pthread_rwlock_trywrlock(pthread_rwlock_t* handle) { return try_lock(handle, WRITER); }

PUBLIC int pthread_rwlock_rdlock(pthread_rwlock_t* handle) { return lock_by(handle, READER, NULL); }

PUBLIC int pthread_rwlock_wrlock(pthread_rwlock_t* handle) { return lock_by(handle, WRITER, NULL); }

PUBLIC int pthread_rwlock_timedrdlock(pthread_rwlock_t* handle, const struct timespec* time) {
  return lock_by(handle, READER, time);
}

PUBLIC int pthread_rwlock_timedwrlock(pthread_rwlock_t* handle, const struct timespec* time) {
  return lock_by(handle, WRITER, time);
}

PUBLIC int pthread_rwlock_unlock(pthread_rwlock_t* handle) {
  struct rwlock* lock = (struct rwlock*)handle;
  if (lock->writer)
    lock->writer = NULL;
  else if (lock->readers)
    --lock->readers;
  else
    return EPERM;
  if (!lock->readers)
    __forkflush_hand_over(&lock->waiters, ALL);
  return 0;
}
