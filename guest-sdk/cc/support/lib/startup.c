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

int __wrap_pthread_create(void* thread, const void* attributes, void* (*work)(void*), void* argument) {
  fflush(stdout);
  fputs("There are no threads in this sandbox, so std::thread, std::async and pthread_create cannot work. "
        "Call the function directly, and do the pieces of work one after another.\n",
        stderr);
  abort();
}
