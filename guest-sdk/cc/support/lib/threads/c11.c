// C11's <threads.h>, over POSIX's threads.
#include <sched.h>
#include <stdlib.h>
#include <threads.h>

#include "internal.h"

static int status_of(int error) {
  switch (error) {
  case 0:
    return thrd_success;
  case EBUSY:
    return thrd_busy;
  case ETIMEDOUT:
    return thrd_timedout;
  case EAGAIN:
  case ENOMEM:
    return thrd_nomem;
  default:
    return thrd_error;
  }
}

// With 32-bit pointers, WebAssembly gives both kinds of function the same type.
PUBLIC int thrd_create(thrd_t* thread, thrd_start_t work, void* argument) {
  return status_of(pthread_create(thread, NULL, (void* (*)(void*))work, argument));
}

PUBLIC int thrd_join(thrd_t thread, int* result) {
  void* value;
  int error = pthread_join(thread, &value);
  if (!error && result)
    *result = (intptr_t)value;
  return status_of(error);
}

PUBLIC int thrd_detach(thrd_t thread) { return status_of(pthread_detach(thread)); }

PUBLIC _Noreturn void thrd_exit(int result) { pthread_exit((void*)(intptr_t)result); }

PUBLIC thrd_t thrd_current(void) { return pthread_self(); }

PUBLIC void thrd_yield(void) { sched_yield(); }

PUBLIC void call_once(once_flag* flag, void (*work)(void)) { pthread_once(flag, work); }

PUBLIC int mtx_init(mtx_t* mutex, int type) {
  pthread_mutexattr_t attributes = {type & mtx_recursive ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_NORMAL};
  return status_of(pthread_mutex_init((pthread_mutex_t*)mutex, &attributes));
}

PUBLIC void mtx_destroy(mtx_t* mutex) {}

PUBLIC int mtx_lock(mtx_t* mutex) { return status_of(pthread_mutex_lock((pthread_mutex_t*)mutex)); }

PUBLIC int mtx_trylock(mtx_t* mutex) { return status_of(pthread_mutex_trylock((pthread_mutex_t*)mutex)); }

PUBLIC int mtx_timedlock(mtx_t* mutex, const struct timespec* time) {
  return status_of(pthread_mutex_timedlock((pthread_mutex_t*)mutex, time));
}

PUBLIC int mtx_unlock(mtx_t* mutex) { return status_of(pthread_mutex_unlock((pthread_mutex_t*)mutex)); }

PUBLIC int cnd_init(cnd_t* condition) { return status_of(pthread_cond_init((pthread_cond_t*)condition, NULL)); }

PUBLIC void cnd_destroy(cnd_t* condition) {}

PUBLIC int cnd_signal(cnd_t* condition) { return status_of(pthread_cond_signal((pthread_cond_t*)condition)); }

PUBLIC int cnd_broadcast(cnd_t* condition) { return status_of(pthread_cond_broadcast((pthread_cond_t*)condition)); }

PUBLIC int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const struct timespec* time) {
  return status_of(pthread_cond_timedwait((pthread_cond_t*)condition, (pthread_mutex_t*)mutex, time));
}

PUBLIC int cnd_wait(cnd_t* condition, mtx_t* mutex) { return cnd_timedwait(condition, mutex, NULL); }

PUBLIC int tss_create(tss_t* key, tss_dtor_t destroy) { return status_of(pthread_key_create(key, destroy)); }

PUBLIC void tss_delete(tss_t key) { pthread_key_delete(key); }

PUBLIC int tss_set(tss_t key, void* value) { return status_of(pthread_setspecific(key, value)); }

PUBLIC void* tss_get(tss_t key) { return pthread_getspecific(key); }
