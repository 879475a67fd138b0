// A lock for each FILE. WASI's C library has none, and a thread may lose the CPU in the middle of a read or a write.
//
// Only a program with threads is linked with this file. Its calls of these functions then come here first, as do the
// library's own. link.rs has the same list.
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <wchar.h>

#include "internal.h"

// Keeps cout from writing straight into stdout's buffer.
const char __forkflush_files_have_locks;

enum { MAX_LOCKS = 1024 };

// The files that are locked now, which are few.
static struct lock {
  FILE* file;
  struct thread* owner;
  int depth;
} locks[MAX_LOCKS];
static int lock_count;
static struct queue waiters;
// The thread that is ending the process. It flushes all files without their locks.
static struct thread* exiting;

static struct lock* find(FILE* file) {
  for (int at = 0; at < lock_count; ++at)
    if (locks[at].file == file)
      return &locks[at];
  return NULL;
}

int ftrylockfile(FILE* file) {
  struct lock* lock = find(file);
  if (lock && lock->owner == self()) {
    ++lock->depth;
    return 0;
  }
  if (lock || (exiting && exiting != self()))
    return -1;
  if (lock_count == MAX_LOCKS)
    abort();
  locks[lock_count++] = (struct lock){file, self(), 1};
  return 0;
}

void flockfile(FILE* file) {
  while (ftrylockfile(file))
    wait_in(&waiters, deadline_at(NULL));
}

void funlockfile(FILE* file) {
  struct lock* lock = find(file);
  if (!lock || --lock->depth)
    return;
  *lock = locks[--lock_count];
  __forkflush_hand_over(&waiters, ALL);
}

static bool another_thread_writes(void) {
  for (int at = 0; at < lock_count; ++at)
    if (locks[at].owner != self() && locks[at].file && __fwriting(locks[at].file))
      return true;
  return false;
}

static void prepare_last_flush(void) {
  exiting = self();
  while (another_thread_writes())
    wait_in(&waiters, deadline_at(NULL));
}

// What is registered first runs last.
__attribute__((constructor(101))) static void start(void) { atexit(prepare_last_flush); }

#define LOCKED(Result, name, file, parameters, arguments)                                                              \
  Result __real_##name parameters;                                                                                     \
  Result __wrap_##name parameters {                                                                                    \
    flockfile(file);                                                                                                   \
    Result result = __real_##name arguments;                                                                           \
    funlockfile(file);                                                                                                 \
    return result;                                                                                                     \
  }

LOCKED(int, vfprintf, file, (FILE* file, const char* format, va_list values), (file, format, values))
LOCKED(int, vfwprintf, file, (FILE* file, const wchar_t* format, va_list values), (file, format, values))
LOCKED(size_t, fwrite, file, (const void* items, size_t size, size_t count, FILE* file), (items, size, count, file))
LOCKED(int, puts, stdout, (const char* text), (text))
LOCKED(int, fputc, file, (int c, FILE* file), (c, file))
LOCKED(int, putc, file, (int c, FILE* file), (c, file))
LOCKED(int, putchar, stdout, (int c), (c))
LOCKED(wint_t, fputwc, file, (wchar_t c, FILE* file), (c, file))
LOCKED(int, fputws, file, (const wchar_t* text, FILE* file), (text, file))

LOCKED(int, vfscanf, file, (FILE* file, const char* format, va_list values), (file, format, values))
LOCKED(size_t, fread, file, (void* items, size_t size, size_t count, FILE* file), (items, size, count, file))
LOCKED(char*, fgets, file, (char* line, int room, FILE* file), (line, room, file))
LOCKED(ssize_t, getdelim, file, (char** line, size_t* room, int end, FILE* file), (line, room, end, file))
LOCKED(int, fgetc, file, (FILE* file), (file))
LOCKED(int, getc, file, (FILE* file), (file))
LOCKED(int, getchar, stdin, (void), ())
LOCKED(int, ungetc, file, (int c, FILE* file), (c, file))
LOCKED(wint_t, fgetwc, file, (FILE* file), (file))

LOCKED(int, fflush, file, (FILE* file), (file))
LOCKED(int, fseek, file, (FILE* file, long offset, int from), (file, offset, from))
LOCKED(int, fseeko, file, (FILE* file, off_t offset, int from), (file, offset, from))

// cin and cout are built on these two.
LOCKED(int, getc_unlocked, file, (FILE* file), (file))
LOCKED(int, putc_unlocked, file, (int c, FILE* file), (c, file))
