// Copies of descriptors, and which ones a child inherits. The kernel passes on those that it is told to.
#include "extension.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/select.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 4096
// The numbers in the pinned module's C library.
#define DUPLICATE 5
#define DUPLICATE_CLOSED_ON_EXEC 6

// Set for each new descriptor, so closing one need not clear it.
static bool closes_on_exec[MAX_DESCRIPTORS];
// The highest descriptor that is known to have been open.
static int highest;

void note_new_descriptor(int fd, bool closes) {
  closes_on_exec[fd] = closes;
  if (fd > highest) highest = fd;
}

// The C library finds every path through its descriptor for `/`, which programs therefore neither see nor close.
static bool is_root(int fd) {
  __wasi_prestat_t preopen;
  return __wasi_fd_prestat_get(fd, &preopen) == 0 && preopen.tag == __WASI_PREOPENTYPE_DIR;
}

static bool is_open(int fd) {
  __wasi_fdstat_t status;
  return __wasi_fd_fdstat_get(fd, &status) == 0 && !is_root(fd);
}

ORIGINAL(close) int original_close(int fd);
REPLACES(close) int close_descriptor(int fd) { return is_root(fd) ? result_of(EBADF) : original_close(fd); }

static int copy(int fd, int target, int how, bool closes) {
  int result;
  int error = __forkflush_fd_dup(fd, target, how, &result);
  if (error != 0) return result_of(error);
  note_new_descriptor(result, closes);
  return result;
}

REPLACES(dup2) int copy_to(int fd, int target) {
  if (fd == target) return is_open(fd) ? fd : result_of(EBADF);
  return copy(fd, target, DUP_EXACT, false);
}

// CPython calls it only for a copy that closes on exec.
REPLACES(__dup3) int copy_privately_to(int fd, int target, int flags) {
  return fd == target ? result_of(EINVAL) : copy(fd, target, DUP_EXACT, true);
}

ORIGINAL(fcntl) int original_fcntl(int fd, int command, ...);
REPLACES(__wrap_fcntl) int control(int fd, int command, ...) {
  if (command == F_GETFL) return original_fcntl(fd, command);
  if (!is_open(fd)) return result_of(EBADF);
  if (command == F_GETFD) return closes_on_exec[fd] ? FD_CLOEXEC : 0;

  va_list rest;
  va_start(rest, command);
  int argument = va_arg(rest, int);
  va_end(rest);
  switch (command) {
    case F_SETFD:
      closes_on_exec[fd] = argument & FD_CLOEXEC;
      return 0;
    case DUPLICATE:
    case DUPLICATE_CLOSED_ON_EXEC:
      return copy(fd, argument, DUP_LOWEST_FREE, command == DUPLICATE_CLOSED_ON_EXEC);
    default:
      return original_fcntl(fd, command, argument);
  }
}

// The C library refuses to wait for exceptional conditions, which no file or pipe ever has.
ORIGINAL(pselect) int original_select(int bound, fd_set* read, fd_set* write, fd_set* except, void* time, void* mask);
REPLACES(pselect) int select_ready(int bound, fd_set* read, fd_set* write, fd_set* except, void* time, void* mask) {
  if (except) FD_ZERO(except);
  return original_select(bound, read, write, NULL, time, mask);
}

ORIGINAL(sysconf) long original_sysconf(int name);
REPLACES(sysconf) long read_setting(int name) {
  if (name == _SC_OPEN_MAX) return MAX_DESCRIPTORS;
  // For what it does not know, such as the size of memory, the C library gives away a code from its own table.
  long value = original_sysconf(name);
  return value < -1 ? result_of(EINVAL) : value;
}

PyObject* list_descriptors(PyObject* module, PyObject* unused) {
  // Those that the process was started with can have any number, and can only be searched for.
  static bool has_searched;
  for (int fd = highest + 1; !has_searched && fd < MAX_DESCRIPTORS; fd++) {
    if (is_open(fd)) highest = fd;
  }
  has_searched = true;

  PyObject* list = PyList_New(0);
  for (int fd = 0; list && fd <= highest; fd++) {
    if (!is_open(fd)) continue;
    PyObject* number = PyLong_FromLong(fd);
    if (!number || PyList_Append(list, number) != 0) Py_CLEAR(list);
    Py_XDECREF(number);
  }
  return list;
}

// What the request FIONREAD gives on Linux.
PyObject* count_unread_bytes(PyObject* module, PyObject* args) {
  int fd;
  if (!PyArg_ParseTuple(args, "i", &fd)) return NULL;
  __wasi_subscription_t awaited[] = {
      {.u = {.tag = __WASI_EVENTTYPE_FD_READ, .u.fd_read.file_descriptor = fd}},
      {.u = {.tag = __WASI_EVENTTYPE_CLOCK, .u.clock.id = __WASI_CLOCKID_MONOTONIC}},
  };
  __wasi_event_t events[2] = {0};
  __wasi_size_t count = 0;
  int error;
  Py_BEGIN_ALLOW_THREADS;
  error = __wasi_poll_oneoff(awaited, events, 2, &count);
  Py_END_ALLOW_THREADS;
  for (__wasi_size_t place = 0; place < count; place++) {
    if (events[place].type != __WASI_EVENTTYPE_FD_READ) continue;
    return Py_BuildValue("iK", events[place].error, events[place].fd_readwrite.nbytes);
  }
  return Py_BuildValue("ii", error, 0);
}
