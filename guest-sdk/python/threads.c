// The parts of pthreads that CPython uses, over the sandbox's cooperative threads.
//
// A thread loses the CPU only in a call that waits, and CPython has released its global lock by then. A thread that only
// computes is made to wait by a bit in its "eval breaker", which the kernel sets.
#include "extension.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define THREAD_IMPORT(name) __attribute__((import_module("forkflush"), import_name(#name))) int kernel_##name
THREAD_IMPORT(thread_spawn)(void* stack_top, void* argument, uint32_t* id);
THREAD_IMPORT(thread_wait)(const volatile void* key, uint64_t nanoseconds);
THREAD_IMPORT(thread_wake)(const volatile void* key, uint32_t count);
THREAD_IMPORT(thread_interrupt)(void* word, uint32_t bits);

#define FOR_EVER UINT64_MAX
#define ALL UINT32_MAX

// Where the pinned module keeps `_Py_tss_tstate`, `_Py_tss_gilstate` and `_Py_tss_interp`. This is checked at each start.
#define INTERPRETER_WORDS ((uint32_t*)27561516)
// Only a build without the global lock uses this bit of the eval breaker.
#define INTERRUPT_BIT (1u << 6)

// CPython raises RecursionError when this much of the stack in memory is used. The native stack beside it has 128 MiB,
// and must not run out first. Comparing nested lists takes over ten times as much of that one.
#define MAIN_STACK_BYTES (6 << 20)
#define THREAD_STACK_BYTES (1 << 20)
#define KEYS 128

struct thread {
  void* (*function)(void*);
  void* argument;
  // The lowest address. The main thread's is not on the heap.
  char* stack;
  size_t stack_bytes;
  bool has_ended, is_detached;
  const void* specific[KEYS];
};

static struct thread first_thread;
static struct thread* main_thread = &first_thread;
static struct thread* current = &first_thread;
// CPython signals a condition whenever it releases its global lock, and that should cost no call in a single thread.
static bool has_had_threads;
static int further_threads;

bool is_main_thread(void) { return current == main_thread; }

int count_other_threads(void) { return further_threads; }

struct thread_locals save_thread_locals(void) {
  struct thread_locals locals = {.thread = current, .ufunc_result_is_intp = ufunc_result_is_intp};
  __builtin_memcpy(locals.interpreter_words, INTERPRETER_WORDS, sizeof locals.interpreter_words);
  return locals;
}

void restore_thread_locals(struct thread_locals locals, int error) {
  current = locals.thread;
  ufunc_result_is_intp = locals.ufunc_result_is_intp;
  __builtin_memcpy(INTERPRETER_WORDS, locals.interpreter_words, sizeof locals.interpreter_words);
  if (error == EINTR) deliver_signals();
}

static void ask_for_interrupts(PyThreadState* state) { kernel_thread_interrupt(&state->eval_breaker, INTERRUPT_BIT); }

void start_main_thread(void) {
  PyThreadState* state = PyThreadState_Get();
  if (INTERPRETER_WORDS[0] != (uintptr_t)state || INTERPRETER_WORDS[2] != (uintptr_t)state->interp) abort();
  ask_for_interrupts(state);
}

// In the child of a fork, and at the end of a live interpreter's call.
void become_only_thread(void) {
  main_thread = current;
  further_threads = 0;
  ask_for_interrupts(PyThreadState_Get());
}

// Starting and ending.

REPLACES(__pthread_create)
int create(struct thread** result, const void* attributes, void* (*function)(void*), void* argument) {
  struct thread* thread = calloc(1, sizeof *thread);
  char* stack = malloc(THREAD_STACK_BYTES);
  uint32_t id;
  if (!thread || !stack || kernel_thread_spawn(stack + THREAD_STACK_BYTES, thread, &id) != 0) {
    free(thread);
    free(stack);
    return EAGAIN;
  }
  *thread = (struct thread){function, argument, stack, THREAD_STACK_BYTES};
  *result = thread;
  has_had_threads = true;
  further_threads++;
  return 0;
}

EXPORT(forkflush_thread) void run_thread(struct thread* thread) {
  restore_thread_locals((struct thread_locals){.thread = thread}, 0);
  thread->function(thread->argument);
  thread->has_ended = true;
  further_threads--;
  kernel_thread_wake(thread, ALL);
  // No other thread runs before this one has left its stack.
  free(thread->stack);
  if (thread->is_detached) free(thread);
}

REPLACES(__pthread_join) int join(struct thread* thread, void** result) {
  while (!thread->has_ended) WAITING(kernel_thread_wait(thread, FOR_EVER));
  free(thread);
  return 0;
}

REPLACES(__pthread_detach) int detach(struct thread* thread) {
  thread->is_detached = true;
  if (thread->has_ended) free(thread);
  return 0;
}

REPLACES(PyThread_get_thread_ident_ex) uint64_t long_identity(void) { return (uintptr_t)current; }

REPLACES(PyThread_get_thread_ident) unsigned long identity(void) { return (uintptr_t)current; }

REPLACES(pthread_attr_getstack) int get_stack(const void* attributes, void** lowest, size_t* bytes) {
  if (!current->stack) {
    current->stack = (char*)__builtin_frame_address(0) - MAIN_STACK_BYTES;
    current->stack_bytes = MAIN_STACK_BYTES;
  }
  *lowest = current->stack;
  *bytes = current->stack_bytes;
  return 0;
}

REPLACES(__pthread_getspecific) const void* get_specific(unsigned key) { return current->specific[key]; }

REPLACES(pthread_setspecific) int set_specific(unsigned key, const void* value) {
  current->specific[key] = value;
  return 0;
}

// Waiting for each other. No mutex is held while its thread waits, so the library's own mutexes will do.

int __pthread_mutex_lock(pthread_mutex_t* mutex);
int __pthread_mutex_unlock(pthread_mutex_t* mutex);

static uint64_t nanoseconds_until(__wasi_clockid_t clock, const struct timespec* moment) {
  if (!moment || moment->tv_sec >= UINT64_MAX / 1000000000) return FOR_EVER;
  __wasi_timestamp_t now, due = moment->tv_sec * 1000000000ull + moment->tv_nsec;
  if (__wasi_clock_time_get(clock, 0, &now) != 0) abort();
  return due > now ? due - now : 0;
}

// CPython gives all of its conditions the monotonic clock, apart from those of its semaphores.
REPLACES(pthread_cond_init) int init_condition(pthread_cond_t* condition, const void* attributes) {
  *(__wasi_clockid_t*)condition = attributes ? __WASI_CLOCKID_MONOTONIC : __WASI_CLOCKID_REALTIME;
  return 0;
}

// A signal makes it return as if woken for no reason, which CPython's locks take for an interruption.
REPLACES(__pthread_cond_timedwait)
int wait_for_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, const struct timespec* moment) {
  uint64_t nanoseconds = nanoseconds_until(*(__wasi_clockid_t*)condition, moment);
  __pthread_mutex_unlock(mutex);
  int error = WAITING(kernel_thread_wait(condition, nanoseconds));
  __pthread_mutex_lock(mutex);
  return error == ETIMEDOUT ? ETIMEDOUT : 0;
}

REPLACES(pthread_cond_signal) int signal_condition(pthread_cond_t* condition) {
  return has_had_threads ? kernel_thread_wake(condition, 1) : 0;
}

REPLACES(pthread_cond_broadcast) int broadcast_condition(pthread_cond_t* condition) {
  return has_had_threads ? kernel_thread_wake(condition, ALL) : 0;
}

REPLACES(pthread_cond_destroy) int destroy_condition(pthread_cond_t* condition) { return 0; }

// The calls of WASI that may wait.

ORIGINAL(__wasi_fd_read) int original_read(int fd, void* buffers, int count, int* result);
REPLACES(__wasi_fd_read) int waiting_read(int fd, void* buffers, int count, int* result) {
  return WAITING(original_read(fd, buffers, count, result));
}

ORIGINAL(__wasi_fd_write) int original_write(int fd, void* buffers, int count, int* result);
REPLACES(__wasi_fd_write) int waiting_write(int fd, void* buffers, int count, int* result) {
  return WAITING(original_write(fd, buffers, count, result));
}

ORIGINAL(__wasi_poll_oneoff) int original_poll(void* subscriptions, void* events, int count, int* result);
REPLACES(__wasi_poll_oneoff) int waiting_poll(void* subscriptions, void* events, int count, int* result) {
  return WAITING(original_poll(subscriptions, events, count, result));
}

ORIGINAL(__wasi_sched_yield) int original_yield(void);
REPLACES(__wasi_sched_yield) int waiting_yield(void) { return WAITING(original_yield()); }

// Interrupts.

// A new thread calls this first.
ORIGINAL(PyEval_AcquireThread) void original_acquire(PyThreadState* state);
REPLACES(PyEval_AcquireThread) void acquire(PyThreadState* state) {
  ask_for_interrupts(state);
  original_acquire(state);
}

ORIGINAL(_PyThreadState_DeleteCurrent) void original_delete(PyThreadState* state);
REPLACES(_PyThreadState_DeleteCurrent) void delete_state(PyThreadState* state) {
  kernel_thread_interrupt(&state->eval_breaker, 0);
  original_delete(state);
}

ORIGINAL(_Py_HandlePending) int original_handle_pending(PyThreadState* state);
REPLACES(_Py_HandlePending) int handle_pending(PyThreadState* state) {
  if (state->eval_breaker & INTERRUPT_BIT) {
    if (has_had_threads) {
      PyEval_SaveThread();
      waiting_yield();
      PyEval_RestoreThread(state);
    }
    // Only now, or a signal from another thread would make this one give way again before it has done anything.
    state->eval_breaker &= ~INTERRUPT_BIT;
    deliver_signals();
  }
  return original_handle_pending(state);
}

// Long loops in C call this, such as those of regular expressions. They may not give up the global lock.
ORIGINAL(PyErr_CheckSignals) int original_check_signals(void);
REPLACES(PyErr_CheckSignals) int check_signals(void) {
  PyThreadState* state = (PyThreadState*)INTERPRETER_WORDS[0];
  if (state->eval_breaker & INTERRUPT_BIT) deliver_signals();
  return original_check_signals();
}
