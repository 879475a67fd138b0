// Temporary files and folders.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

static const char PLACEHOLDER[] = "XXXXXX";
static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
enum { RANDOM_LETTERS = sizeof PLACEHOLDER - 1 };

// Fills in the pattern until `create` finds the name free, and returns what that returned.
static int create_unique(char* pattern, int suffix_length, int (*create)(const char*, int), int flags) {
  int start = (int)strlen(pattern) - suffix_length - RANDOM_LETTERS;
  if (suffix_length < 0 || start < 0 || strncmp(pattern + start, PLACEHOLDER, RANDOM_LETTERS))
    return result_of(EINVAL);
  for (;;) {
    unsigned char bytes[RANDOM_LETTERS];
    if (getentropy(bytes, sizeof bytes))
      return -1;
    for (int at = 0; at < RANDOM_LETTERS; ++at)
      pattern[start + at] = LETTERS[bytes[at] % (sizeof LETTERS - 1)];
    int result = create(pattern, flags);
    if (result >= 0 || errno != EEXIST)
      return result;
  }
}

static int create_file(const char* path, int flags) { return open(path, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, 0600); }

static int create_folder(const char* path, int flags) { return mkdir(path, 0700); }

PUBLIC int mkstemp(char* pattern) { return create_unique(pattern, 0, create_file, 0); }

PUBLIC int mkstemps(char* pattern, int suffix_length) { return create_unique(pattern, suffix_length, create_file, 0); }

PUBLIC int mkostemp(char* pattern, int flags) { return create_unique(pattern, 0, create_file, flags); }

PUBLIC char* mkdtemp(char* pattern) { return create_unique(pattern, 0, create_folder, 0) ? NULL : pattern; }

PUBLIC FILE* tmpfile(void) {
  char path[] = "/tmp/tmpfile-XXXXXX";
  int fd = create_unique(path, 0, create_file, 0);
  if (fd < 0)
    return NULL;
  unlink(path);
  FILE* file = fdopen(fd, "w+");
  if (!file)
    close(fd);
  return file;
}
