// Signals of the kernel, in place of the C library's, which never leave their process.
#include "extension.h"

#include <errno.h>

#define SIGNALS 32

typedef void (*handler)(int);

// The pinned module's values of the three constants. The last two are places in its table of functions.
#define DEFAULT ((handler)0)
#define IGNORE ((handler)1906)
#define FAILED ((handler)1907)

// Null for a signal that is not caught.
static handler handlers[SIGNALS];

static bool is_signal(int number) { return number > 0 && number < SIGNALS; }

// CPython would ask by setting the action twice, which drops a signal that has come.
REPLACES(PyOS_getsig) handler get_handler(int number) {
  int action;
  if (!is_signal(number) || __forkflush_signal_action(number, ACTION_ASK, &action) != 0) return FAILED;
  return action == ACTION_IGNORE ? IGNORE : handlers[number];
}

REPLACES(signal) handler set_handler(int number, handler new_handler) {
  handler previous = get_handler(number);
  int action = new_handler == DEFAULT ? ACTION_DEFAULT : new_handler == IGNORE ? ACTION_IGNORE : ACTION_CATCH;
  int previous_action;
  if (previous == FAILED || __forkflush_signal_action(number, action, &previous_action) != 0) {
    set_errno(EINVAL);
    return FAILED;
  }
  handlers[number] = action == ACTION_CATCH ? new_handler : NULL;
  return previous;
}

// Python runs its handlers in the main thread. A signal that is left with the kernel interrupts that thread's wait.
void deliver_signals(void) {
  uint32_t pending;
  if (!is_main_thread() || __forkflush_signal_take(&pending) != 0) return;
  for (int number = 1; number < SIGNALS; number++) {
    if (pending >> number & 1 && handlers[number]) handlers[number](number);
  }
}

// The child of a fork has its parent's handlers in its memory, but the kernel has given it the default actions.
void catch_signals_again(void) {
  int previous;
  for (int number = 1; number < SIGNALS; number++) {
    if (handlers[number]) __forkflush_signal_action(number, ACTION_CATCH, &previous);
  }
}

// The C library turns every failure of the wait into ENOTSUP, and only a signal makes it fail.
ORIGINAL(clock_nanosleep) int original_sleep(const void* clock, int flags, const void* time, void* left);
REPLACES(clock_nanosleep) int sleep_until_signal(const void* clock, int flags, const void* time, void* left) {
  int error = original_sleep(clock, flags, time, left);
  return error == ENOTSUP ? EINTR : error;
}

REPLACES(getpid) int process_number(void) {
  struct ids ids;
  __forkflush_process_id(&ids);
  return ids.process;
}

REPLACES(raise) int raise_signal(int number) {
  int error = __forkflush_process_kill(process_number(), number);
  if (error != 0) {
    set_errno(error);
    return -1;
  }
  deliver_signals();
  return 0;
}
