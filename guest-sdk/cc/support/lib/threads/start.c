// The sandbox's threads. Only a program that can start one is linked with this file, and with a shared memory.
#include <setjmp.h>
#include <stdlib.h>

#include "internal.h"

// How long a new thread waits for room, when as many are alive as the sandbox allows.
static const int64_t PATIENCE_IN_NANOSECONDS = 2000000000;
enum { STACK_ALIGNMENT = 16 };

// What a thread needs from its creation to its end.
struct start {
  struct thread* thread;
  struct stack stack;
  void* thread_locals;
  jmp_buf end;
};

static _Thread_local struct start* own_start;
// Those that have not ended, apart from the first.
static int started_threads;
// Threads that wait for room use its address as their key.
static char room;

// The linker writes this. It fills the calling thread's thread_local variables with their first values.
void __wasm_init_tls(void* thread_locals);

int __forkflush_park(const void* key, int64_t nanoseconds) { return __forkflush_thread_wait(key, nanoseconds); }

void __forkflush_unpark(const void* key, int count) { __forkflush_thread_wake(key, count); }

// C++ replaces this with one that reports an uncaught exception.
__attribute__((weak)) void __forkflush_run_outermost(void (*work)(void)) { work(); }

static void ask_for_turns(void) { __forkflush_thread_interrupt(&__forkflush_turn_is_over, 1); }

static void leave(void) { longjmp(own_start->end, 1); }

static void __forkflush_work(void) {
  struct thread* thread = self();
  if (!setjmp(own_start->end))
    thread->result = thread->work(thread->argument);
  __forkflush_destroy_locals();
}

static void release(struct start* start) {
  if (start->stack.bottom)
    __forkflush_return_stack(start->stack);
  free(start->thread_locals);
  free(start);
}

// Not inlined, or the address of a thread_local might be worked out before the thread has any.
__attribute__((noinline)) static void __forkflush_run_thread(struct start* start) {
  own_start = start;
  __forkflush_running_thread = start->thread;
  __forkflush_turn_is_over = errno = 0;
  ask_for_turns();
  __forkflush_run_outermost(__forkflush_work);
  __forkflush_check_stack(start->stack);
  // No other thread runs from here on, so this one can give away the stack that it stands on.
  __forkflush_end_thread();
  release(start);
  --started_threads;
  __forkflush_unpark(&room, 1);
}

__attribute__((export_name("forkflush_thread"))) void __forkflush_thread(struct start* start) {
  __wasm_init_tls(start->thread_locals);
  __forkflush_run_thread(start);
}

static int try_to_start(struct thread* thread, size_t least_stack_size) {
  struct start* start = malloc(sizeof *start);
  if (!start)
    return ENOMEM;
  size_t alignment = __builtin_wasm_tls_align() > sizeof(void*) ? __builtin_wasm_tls_align() : sizeof(void*);
  *start = (struct start){.thread = thread, .stack = __forkflush_take_stack(least_stack_size)};
  int error = start->stack.bottom ? posix_memalign(&start->thread_locals, alignment, __builtin_wasm_tls_size()) : ENOMEM;
  uintptr_t top = (uintptr_t)(start->stack.bottom + start->stack.size) & -STACK_ALIGNMENT;
  int number;
  if (!error)
    error = __forkflush_thread_spawn((void*)top, start, &number);
  if (error)
    release(start);
  return error;
}

int __forkflush_start_thread(struct thread* thread, size_t least_stack_size) {
  thread->leave = leave;
  ask_for_turns();
  // A new thread does not run until its creator waits, so a loop that starts many short ones must give them a turn.
  while (started_threads == MAX_THREADS && MAY_SWITCH_THREADS(__forkflush_park(&room, PATIENCE_IN_NANOSECONDS)) != ETIMEDOUT)
    run_handlers();
  if (try_to_start(thread, least_stack_size))
    return EAGAIN;
  ++started_threads;
  return 0;
}
