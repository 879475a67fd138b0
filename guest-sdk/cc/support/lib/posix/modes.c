// The permissions in st_mode. Every program calls stat, so this is linked only if a source looks at the mode.
#include <string.h>

#include "internal.h"

// See reads_modes.h.
const char __forkflush_modes = 1;

static bool is_executable(int fd, const char* path) {
  int bit;
  int error = path ? __forkflush_path_executable(fd, path, strlen(path), BIT_ASK, &bit)
                   : __forkflush_fd_executable(fd, BIT_ASK, &bit);
  return !error && bit;
}

void __forkflush_add_mode(int fd, const char* path, struct stat* status) {
  switch (status->st_mode & S_IFMT) {
  case S_IFREG:
    status->st_mode |= is_executable(fd, path) ? 0755 : 0644;
    break;
  case S_IFDIR:
    status->st_mode |= 0755;
    break;
  case S_IFLNK:
    status->st_mode |= 0777;
    break;
  case 0:
    // WASI has no type for a pipe.
    status->st_mode |= S_IFIFO | 0600;
    break;
  default:
    status->st_mode |= 0666;
  }
}
