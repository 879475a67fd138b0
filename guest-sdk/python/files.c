// Opening files, and their permissions. Of those, the sandbox keeps only whether a file is executable.
#include "extension.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

// Linux's S_IFIFO. The C library's has the value of S_IFSOCK.
#define PIPE_TYPE 0010000

static bool is_executable(int directory, const char* path) {
  int bit;
  return __forkflush_path_executable(directory, path, strlen(path), BIT_ASK, &bit) == 0 && bit;
}

// The C library takes an empty path for the working directory, so that `os.path.exists("")` would be true.
ORIGINAL(__wasilibc_find_relpath_alloc)
int original_find(const char* path, void* prefix, void* rest, void* size, int grows);
REPLACES(__wasilibc_find_relpath_alloc)
int find_path(const char* path, void* prefix, void* rest, void* size, int grows) {
  return path[0] ? original_find(path, prefix, rest, size, grows) : result_of(ENOENT);
}

// Every way to open a file ends here.
ORIGINAL(__wasilibc_nocwd_openat_nomode) int original_open(int directory, const char* path, int flags);
REPLACES(__wasilibc_nocwd_openat_nomode) int open_file(int directory, const char* path, int flags) {
  // O_RDONLY is 0 on Linux, so programs leave it out.
  if (!(flags & O_ACCMODE)) flags |= O_RDONLY;
  int fd = original_open(directory, path, flags);
  if (fd >= 0) note_new_descriptor(fd, true);
  return fd;
}

// The C library drops the mode that a new file is to have.
ORIGINAL(open) int open_from_working_directory(const char* path, int flags, ...);
static int open_with_mode(int directory, const char* path, int flags, va_list rest) {
  bool becomes_executable = flags & O_CREAT && va_arg(rest, int) & S_IXUSR && faccessat(directory, path, F_OK, 0) != 0;
  bool ignores_directory = directory == AT_FDCWD || path[0] == '/';
  int fd = ignores_directory ? open_from_working_directory(path, flags) : open_file(directory, path, flags);
  int bit;
  if (fd >= 0 && becomes_executable) __forkflush_fd_executable(fd, BIT_SET, &bit);
  return fd;
}

REPLACES(openat) int open_in_directory(int directory, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int fd = open_with_mode(directory, path, flags, rest);
  va_end(rest);
  return fd;
}

REPLACES(open) int open_path(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int fd = open_with_mode(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return fd;
}

static mode_t with_permissions(mode_t type, bool executable) {
  switch (type) {
    case S_IFREG:
      return type | (executable ? 0755 : 0644);
    case S_IFDIR:
      return type | 0755;
    case S_IFLNK:
      return type | 0777;
    case 0:
      // WASI has no type for a pipe.
      return PIPE_TYPE | 0600;
    default:
      return type | 0666;
  }
}

// stat, lstat and fstatat end here.
ORIGINAL(__wasilibc_nocwd_fstatat) int original_stat(int directory, const char* path, struct stat* status, int flags);
REPLACES(__wasilibc_nocwd_fstatat) int stat_path(int directory, const char* path, struct stat* status, int flags) {
  if (original_stat(directory, path, status, flags) != 0) return -1;
  status->st_mode = with_permissions(status->st_mode, S_ISREG(status->st_mode) && is_executable(directory, path));
  return 0;
}

ORIGINAL(fstat) int original_fstat(int fd, struct stat* status);
REPLACES(fstat) int stat_descriptor(int fd, struct stat* status) {
  if (original_fstat(fd, status) != 0) return -1;
  int bit = 0;
  if (S_ISREG(status->st_mode)) __forkflush_fd_executable(fd, BIT_ASK, &bit);
  status->st_mode = with_permissions(status->st_mode, bit);
  return 0;
}

ORIGINAL(__wasilibc_nocwd_faccessat) int original_access(int directory, const char* path, int mode, int flags);
REPLACES(__wasilibc_nocwd_faccessat) int check_access(int directory, const char* path, int mode, int flags) {
  if (original_access(directory, path, mode, flags) != 0) return -1;
  if (!(mode & X_OK)) return 0;
  struct stat status;
  if (stat_path(directory, path, &status, 0) != 0) return -1;
  return result_of(status.st_mode & S_IXUSR ? 0 : EACCES);
}
