// Creating, joining and ending threads.
#include <stdlib.h>
#include <string.h>

#include "internal.h"

// Apart from the first thread.
static int live_threads;
static struct queue waiting_for_all;

PUBLIC int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*work)(void*), void* argument) {
  size_t stack_size = 0;
  int state = PTHREAD_CREATE_JOINABLE;
  if (attributes) {
    pthread_attr_getstacksize(attributes, &stack_size);
    pthread_attr_getdetachstate(attributes, &state);
  }
  struct thread* thread = malloc(sizeof *thread);
  if (!thread)
    return EAGAIN;
  *thread = (struct thread){.work = work, .argument = argument, .is_detached = state == PTHREAD_CREATE_DETACHED};
  int error = __forkflush_start_thread(thread, stack_size);
  if (error) {
    free(thread);
    return error;
  }
  ++live_threads;
  *handle = (pthread_t)thread;
  return 0;
}

static void discard(struct thread* thread) {
  if (thread != &__forkflush_first_thread)
    free(thread);
}

void __forkflush_end_thread(void) {
  struct thread* thread = self();
  thread->has_ended = true;
  __forkflush_wake(&thread->joiners, ALL);
  if (thread != &__forkflush_first_thread && --live_threads == 0)
    __forkflush_wake(&waiting_for_all, ALL);
  if (thread->is_detached)
    discard(thread);
}

PUBLIC int pthread_timedjoin_np(pthread_t handle, void** result, const struct timespec* time) {
  struct thread* thread = (struct thread*)handle;
  if (!thread)
    return ESRCH;
  if (thread == self())
    return EDEADLK;
  if (thread->is_detached)
    return EINVAL;
  while (!thread->has_ended) {
    int error = wait_in(&thread->joiners, deadline_at(time));
    if (error)
      return error;
  }
  if (result)
    *result = thread->result;
  discard(thread);
  return 0;
}

PUBLIC int pthread_join(pthread_t handle, void** result) { return pthread_timedjoin_np(handle, result, NULL); }

PUBLIC int pthread_tryjoin_np(pthread_t handle, void** result) {
  __FORKFLUSH_CHECKPOINT();
  int error = pthread_timedjoin_np(handle, result, &(struct timespec){0});
  return error == ETIMEDOUT ? EBUSY : error;
}

PUBLIC int pthread_detach(pthread_t handle) {
  struct thread* thread = (struct thread*)handle;
  if (!thread)
    return ESRCH;
  if (thread->is_detached)
    return EINVAL;
  thread->is_detached = true;
  if (thread->has_ended)
    discard(thread);
  return 0;
}

PUBLIC void _pthread_cleanup_push(struct __ptcb* cleanup, void (*run)(void*), void* argument) {
  *cleanup = (struct __ptcb){run, argument, self()->cleanups};
  self()->cleanups = cleanup;
}

PUBLIC void _pthread_cleanup_pop(struct __ptcb* cleanup, int is_run) {
  self()->cleanups = cleanup->__next;
  if (is_run)
    cleanup->__f(cleanup->__x);
}

PUBLIC _Noreturn void pthread_exit(void* result) {
  struct thread* thread = self();
  thread->result = result;
  while (thread->cleanups)
    _pthread_cleanup_pop(thread->cleanups, true);
  if (thread->leave)
    thread->leave();

  // The process ends with its first thread, so that one waits for the others.
  __forkflush_destroy_locals();
  __forkflush_end_thread();
  while (live_threads)
    wait_in(&waiting_for_all, deadline_at(NULL));
  exit(0);
}

PUBLIC int pthread_setname_np(pthread_t handle, const char* name) {
  struct thread* thread = (struct thread*)handle;
  if (strlen(name) >= sizeof thread->name)
    return ERANGE;
  strcpy(thread->name, name);
  return 0;
}

PUBLIC int pthread_getname_np(pthread_t handle, char* name, size_t room) {
  struct thread* thread = (struct thread*)handle;
  if (room < sizeof thread->name)
    return ERANGE;
  strcpy(name, thread->name);
  return 0;
}
