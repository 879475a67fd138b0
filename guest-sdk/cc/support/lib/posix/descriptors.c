// Pipes, copies of descriptors, and fcntl.
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "internal.h"

int library_fcntl(int fd, int command, ...) __asm__("fcntl");

static int open_pipe(int ends[2], int flags) {
  if (flags & ~(O_CLOEXEC | O_NONBLOCK))
    return EINVAL;
  int error = __forkflush_fd_pipe(ends);
  for (int end = 0; end < 2 && !error; ++end) {
    __forkflush_set_close_on_exec(ends[end], flags & O_CLOEXEC);
    if (flags & O_NONBLOCK)
      error = __wasi_fd_fdstat_set_flags(ends[end], __WASI_FDFLAGS_NONBLOCK);
  }
  return error;
}

PUBLIC int pipe(int ends[2]) { return result_of(open_pipe(ends, 0)); }

PUBLIC int pipe2(int ends[2], int flags) { return result_of(open_pipe(ends, flags)); }

static int copy(int fd, int target, int how, bool closes_on_exec) {
  int result;
  int error = __forkflush_fd_dup(fd, target, how, &result);
  if (error)
    return result_of(error);
  __forkflush_set_close_on_exec(result, closes_on_exec);
  return result;
}

PUBLIC int dup(int fd) { return copy(fd, 0, DUP_LOWEST_FREE, false); }

PUBLIC int dup2(int fd, int target) {
  if (fd == target)
    return __forkflush_is_open(fd) ? fd : result_of(EBADF);
  return copy(fd, target, DUP_EXACT, false);
}

PUBLIC int dup3(int fd, int target, int flags) {
  if (fd == target || flags & ~O_CLOEXEC)
    return result_of(EINVAL);
  return copy(fd, target, DUP_EXACT, flags & O_CLOEXEC);
}

int __forkflush_fcntl(int fd, int command, ...) {
  if (!__forkflush_is_open(fd))
    return result_of(EBADF);
  if (command == F_GETFD)
    return __forkflush_closes_on_exec(fd) ? FD_CLOEXEC : 0;
  if (command == F_GETFL)
    return library_fcntl(fd, command);

  va_list rest;
  va_start(rest, command);
  int argument = va_arg(rest, int);
  va_end(rest);
  switch (command) {
  case F_SETFD:
    __forkflush_set_close_on_exec(fd, argument & FD_CLOEXEC);
    return 0;
  case F_DUPFD:
  case F_DUPFD_CLOEXEC:
    return copy(fd, argument, DUP_LOWEST_FREE, command == F_DUPFD_CLOEXEC);
  default:
    return library_fcntl(fd, command, argument);
  }
}
