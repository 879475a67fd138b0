// Learning how a child ended. This is apart from wait.c so that a program may call system() and have a variable `wait`.
#include "internal.h"

int __forkflush_wait(pid_t* pid, int* status, int flags) {
  struct ending ending;
  // A signal that came earlier must not interrupt the wait.
  run_handlers();
  for (;;) {
    int error = MAY_SWITCH_THREADS(__forkflush_process_wait(*pid, flags, &ending));
    // As on Linux, a child's own SIGCHLD does not interrupt the wait for it.
    if (error == EINTR && !MAY_SWITCH_THREADS(__forkflush_process_wait(*pid, DO_NOT_WAIT, &ending)) && ending.pid)
      error = 0;
    enum interruption asked = run_handlers();
    if (!error)
      break;
    if (error != EINTR || asked == FAIL_CALL)
      return error;
  }
  *pid = ending.pid;
  if (status && ending.pid)
    *status = ending.signal ? ending.signal : (ending.exit_code & 0xff) << 8;
  return 0;
}
