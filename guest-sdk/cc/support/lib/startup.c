// Linked into every program.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Tells the sandbox that the first 256 MiB of memory are the stack.
__attribute__((export_name("forkflush_deep_stack"))) void __forkflush_deep_stack(void) {}

__attribute__((constructor(101))) static void start(void) {
  static char output[1 << 16];
  // This is the variable by which `stdbuf -oL` asks for line buffering.
  const char* buffering = getenv("_STDBUF_O");
  setvbuf(stdout, output, buffering && *buffering == 'L' ? _IOLBF : _IOFBF, sizeof output);
  const char* directory = getenv("PWD");
  if (directory)
    chdir(directory);
}

bool __forkflush_streams_are_synced = true;

// std::ios_base::sync_with_stdio, which libc++ ignores.
bool __wrap__ZNSt3__28ios_base15sync_with_stdioEb(bool wanted) {
  bool before = __forkflush_streams_are_synced;
  __forkflush_streams_are_synced = before && wanted;
  return before;
}

void (*__forkflush_before_exit)(void);

// The C library calls this on exit. thread_local objects must be destroyed before any static one.
void __real___funcs_on_exit(void);
void __wrap___funcs_on_exit(void) {
  if (__forkflush_before_exit)
    __forkflush_before_exit();
  __real___funcs_on_exit();
}
