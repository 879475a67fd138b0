// What the files of this folder share.
//
// A program that uses none of POSIX must import nothing beyond WASI. The linker takes every file with a `__wrap_`
// function, used or not, so those files define no public name and reach the imports only from functions that it can drop.
#pragma once
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <wasi/api.h>

#include "imports.h"

// Weak, so that a program may have a function of its own with the same name.
#define PUBLIC __attribute__((weak))

// Turns an error number into POSIX's result: 0, or -1 with errno set.
static inline int result_of(int error) {
  if (!error)
    return 0;
  errno = error;
  return -1;
}

// descriptor_table.c

enum { MAX_DESCRIPTORS = 4096 };
void __forkflush_set_close_on_exec(int fd, bool closes);
bool __forkflush_closes_on_exec(int fd);
bool __forkflush_is_open(int fd);
// Every open descriptor is below the result.
int __forkflush_descriptor_bound(void);

// interruptions.c

// What the handlers that ran ask of a call that was waiting. Of several answers, the greatest holds.
enum interruption { NO_HANDLER_RAN, RESTART_CALL, FAIL_CALL };
// Null until the program first catches or blocks a signal.
extern enum interruption (*__forkflush_handler_runner)(void);

static inline enum interruption run_handlers(void) {
  return __forkflush_handler_runner ? __forkflush_handler_runner() : NO_HANDLER_RAN;
}

// Null while the first thread runs.
extern struct thread* __forkflush_running_thread;

// Makes a call to the sandbox during which other threads may run. Afterwards, errno is the caller's again.
#define MAY_SWITCH_THREADS(call)                                                                                       \
  ({                                                                                                                   \
    struct thread* caller = __forkflush_running_thread;                                                                \
    int callers_errno = errno;                                                                                         \
    int result = (call);                                                                                               \
    __forkflush_running_thread = caller;                                                                               \
    errno = callers_errno;                                                                                             \
    result;                                                                                                            \
  })

// startup.c

// Runs before the functions that atexit has registered. It may be null.
extern void (*__forkflush_before_exit)(void);

// signals.c

static inline bool is_signal(int number) { return number > 0 && number < NSIG; }
static inline uint32_t signal_bit(int number) { return 1u << number; }
// Blocks these signals and no others, and returns those that were blocked. It runs no handler.
uint32_t __forkflush_swap_blocked(uint32_t signals);

// children.c

// As waitpid, but it returns an error number and sets `*pid` to the child that has ended.
int __forkflush_wait(pid_t* pid, int* status, int flags);

// spawn_options.c

struct __file_action {
  enum { OPEN, CLOSE, COPY, CHANGE_DIRECTORY } kind;
  int fd, source, flags;
  char* path;
};

// modes.c, which most programs lack. A null path stands for the descriptor itself.

__attribute__((weak)) void __forkflush_add_mode(int fd, const char* path, struct stat* status);
