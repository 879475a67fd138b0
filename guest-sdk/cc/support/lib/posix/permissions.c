// chmod, access and stat. Of a file's permissions, the sandbox keeps only whether it is executable.
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <wasi/libc-find-relpath.h>

#include "internal.h"

int __real___wasilibc_nocwd_fstatat(int directory, const char* path, struct stat* status, int flags);
int __real___wasilibc_nocwd_faccessat(int directory, const char* path, int mode, int flags);
int __real_fstat(int fd, struct stat* status);

static int change_for(mode_t mode) { return mode & S_IXUSR ? BIT_SET : BIT_CLEAR; }

int __wrap_fchmod(int fd, mode_t mode) {
  int bit;
  return result_of(__forkflush_fd_executable(fd, change_for(mode), &bit));
}

int __wrap_fchmodat(int directory, const char* path, mode_t mode, int flags) {
  if (flags)
    return result_of(flags == AT_SYMLINK_NOFOLLOW ? ENOTSUP : EINVAL);
  if (!*path)
    return result_of(ENOENT);
  char buffer[PATH_MAX];
  if (directory == AT_FDCWD || *path == '/') {
    const char* prefix;
    char* relative = buffer;
    directory = __wasilibc_find_relpath(path, &prefix, &relative, sizeof buffer);
    if (directory < 0)
      return -1;
    path = relative;
  }
  int bit;
  return result_of(__forkflush_path_executable(directory, path, strlen(path), change_for(mode), &bit));
}

int __wrap_chmod(const char* path, mode_t mode) { return __wrap_fchmodat(AT_FDCWD, path, mode, 0); }

// access and faccessat end here.
int __wrap___wasilibc_nocwd_faccessat(int directory, const char* path, int mode, int flags) {
  if (__real___wasilibc_nocwd_faccessat(directory, path, mode, flags))
    return -1;
  if (!(mode & X_OK))
    return 0;
  struct stat status;
  if (__real___wasilibc_nocwd_fstatat(directory, path, &status, 0))
    return -1;
  if (S_ISDIR(status.st_mode))
    return 0;
  int bit;
  int error = __forkflush_path_executable(directory, path, strlen(path), BIT_ASK, &bit);
  if (error)
    return result_of(error);
  return result_of(bit ? 0 : EACCES);
}

// stat, lstat and fstatat end here.
int __wrap___wasilibc_nocwd_fstatat(int directory, const char* path, struct stat* status, int flags) {
  int result = __real___wasilibc_nocwd_fstatat(directory, path, status, flags);
  if (!result && __forkflush_add_mode)
    __forkflush_add_mode(directory, path, status);
  return result;
}

int __wrap_fstat(int fd, struct stat* status) {
  int result = __real_fstat(fd, status);
  if (!result && __forkflush_add_mode)
    __forkflush_add_mode(fd, NULL, status);
  return result;
}
