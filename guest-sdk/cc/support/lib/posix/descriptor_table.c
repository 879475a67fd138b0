// Which descriptors a child inherits. The sandbox passes on those that it is told to, so close-on-exec is kept here.
#include <fcntl.h>

#include "internal.h"

static bool closes_on_exec[MAX_DESCRIPTORS];
static int bound;

// Called for every new descriptor, so closing one need not clear its flag.
void __forkflush_set_close_on_exec(int fd, bool closes) {
  if (fd < 0 || fd >= MAX_DESCRIPTORS)
    return;
  closes_on_exec[fd] = closes;
  if (fd >= bound)
    bound = fd + 1;
}

bool __forkflush_closes_on_exec(int fd) { return closes_on_exec[fd]; }

bool __forkflush_is_open(int fd) {
  __wasi_fdstat_t status;
  return __wasi_fd_fdstat_get(fd, &status) == 0;
}

int __forkflush_descriptor_bound(void) {
  // Those that this process inherited can have any number, and can only be searched for.
  static bool has_searched;
  if (!has_searched) {
    int end = MAX_DESCRIPTORS;
    while (end > bound && !__forkflush_is_open(end - 1))
      --end;
    bound = end;
    has_searched = true;
  }
  return bound;
}

// Every way to open a file ends here.
int __real___wasilibc_nocwd_openat_nomode(int directory, const char* path, int flags);
int __wrap___wasilibc_nocwd_openat_nomode(int directory, const char* path, int flags) {
  int fd = __real___wasilibc_nocwd_openat_nomode(directory, path, flags & ~O_CLOEXEC);
  __forkflush_set_close_on_exec(fd, flags & O_CLOEXEC);
  return fd;
}
