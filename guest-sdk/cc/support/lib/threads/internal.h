// What the files of this folder share.
//
// Threads are cooperative: one loses the CPU only where it waits, yields or does I/O. So nothing here needs an atomic
// instruction, and nothing can come between testing a condition and waiting for it.
#pragma once
#include <__threads/checkpoint.h>
#include <limits.h>
#include <pthread.h>

#include "../posix/internal.h"

enum { FOR_EVER = -1, ALL = INT_MAX };
// The sandbox's limit, which the first thread does not count against.
enum { MAX_THREADS = 128 };

// waiting.c

// The threads that wait for something. Zeros are an empty queue.
struct queue {
  // It saves calls to the sandbox, and may be too high, because a thread whose time is up does not count itself out.
  int length;
};

// A null time stands for no deadline.
struct deadline {
  clockid_t clock;
  const struct timespec* time;
};

static inline struct deadline deadline_at(const struct timespec* time) { return (struct deadline){CLOCK_REALTIME, time}; }

// Returns 0, ETIMEDOUT or EINVAL; or EINTR if a signal's handler ran. It may return 0 for no reason.
// The queue is not touched after the wait, since whoever ended the wait may have freed it.
int __forkflush_wait_in(struct queue* queue, struct deadline deadline);
void __forkflush_wake(struct queue* queue, int count);
// Wakes threads that wait for a lock and lets them run, or else the caller might take it again every time.
void __forkflush_hand_over(struct queue* queue, int count);

// As __forkflush_wait_in, for the many calls that a signal does not end.
static inline int wait_in(struct queue* queue, struct deadline deadline) {
  int error = __forkflush_wait_in(queue, deadline);
  return error == EINTR ? 0 : error;
}

// The sandbox's calls in start.c, and what stands for them in a program that cannot start a thread.
int __forkflush_park(const void* key, int64_t nanoseconds);
void __forkflush_unpark(const void* key, int count);

// locals.c

struct thread {
  void* (*work)(void*);
  void *argument, *result;
  bool is_detached, has_ended;
  struct queue joiners;
  // Leaves `work` from any depth. The first thread has none.
  void (*leave)(void);
  struct __ptcb* cleanups;
  struct destructor* destructors;
  // Of each pthread_key_t, once one is set.
  struct key_value* values;
  char name[16];
};

extern struct thread __forkflush_first_thread;

static inline struct thread* self(void) {
  return __forkflush_running_thread ? __forkflush_running_thread : &__forkflush_first_thread;
}

// Destroys the calling thread's thread_local objects, and then the values of its keys.
void __forkflush_destroy_locals(void);

// threads.c

// Reports that the calling thread has ended, and frees it if it is detached.
void __forkflush_end_thread(void);

// start.c. The driver links that file once the linker has missed this function.

int __forkflush_start_thread(struct thread* thread, size_t least_stack_size);

// stacks.c

struct stack {
  char* bottom;
  size_t size;
};

// The bottom is null if there is no memory.
struct stack __forkflush_take_stack(size_t least_size);
void __forkflush_return_stack(struct stack stack);
// Ends the program if a thread has outgrown this stack.
void __forkflush_check_stack(struct stack stack);

// mutexes.c

// Unlocks without letting another thread run.
int __forkflush_unlock_to_wait(pthread_mutex_t* mutex);
