// wait and waitpid.
#include <sys/wait.h>

#include "internal.h"

enum { ANY_CHILD = -1 };

PUBLIC pid_t waitpid(pid_t pid, int* status, int options) {
  if (options & ~(WNOHANG | WUNTRACED | WCONTINUED))
    return result_of(EINVAL);
  // The other numbers stand for groups.
  if (pid <= 0 && pid != ANY_CHILD)
    return result_of(ENOTSUP);
  return result_of(__forkflush_wait(&pid, status, options & WNOHANG ? DO_NOT_WAIT : 0)) ? -1 : pid;
}

PUBLIC pid_t wait(int* status) { return waitpid(ANY_CHILD, status, 0); }
