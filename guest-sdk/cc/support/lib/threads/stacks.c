// The stacks of all threads but the first.
//
// The lowest 256 MiB of memory do not count against the limit. In a program with threads, the driver gives the first
// thread the lowest 64 MiB, and the others get their stacks from the rest.
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

enum { AREA_BOTTOM = 64 << 20, AREA_TOP = 256 << 20 };
enum { SLOTS = MAX_THREADS, LARGE_SLOTS = 16, LARGE_SIZE = 8 << 20, SMALL_SIZE = 512 << 10 };
_Static_assert(LARGE_SLOTS * LARGE_SIZE + (SLOTS - LARGE_SLOTS) * SMALL_SIZE <= AREA_TOP - AREA_BOTTOM, "");

// Memory cannot be protected. Instead, so many bytes at the bottom of each stack must stay zero.
enum { GUARD_SIZE = 8 << 10 };

static bool is_taken[SLOTS];

// From the top down, so that a stack which overflows meets those that are least likely to be in use.
static struct stack slot(int number) {
  if (number < LARGE_SLOTS)
    return (struct stack){(char*)AREA_TOP - (number + 1) * LARGE_SIZE, LARGE_SIZE};
  return (struct stack){(char*)AREA_TOP - LARGE_SLOTS * LARGE_SIZE - (number - LARGE_SLOTS + 1) * SMALL_SIZE, SMALL_SIZE};
}

struct stack __forkflush_take_stack(size_t least_size) {
  for (int number = 0; number < SLOTS; ++number) {
    if (!is_taken[number] && slot(number).size >= least_size) {
      is_taken[number] = true;
      return slot(number);
    }
  }
  size_t size = least_size > SMALL_SIZE ? least_size : SMALL_SIZE;
  char* bottom = malloc(size);
  if (bottom)
    __builtin_memset(bottom, 0, GUARD_SIZE);
  return (struct stack){bottom, size};
}

void __forkflush_return_stack(struct stack stack) {
  for (int number = 0; number < SLOTS; ++number) {
    if (slot(number).bottom == stack.bottom) {
      is_taken[number] = false;
      return;
    }
  }
  free(stack.bottom);
}

void __forkflush_check_stack(struct stack stack) {
  uint64_t written = 0;
  for (size_t at = 0; at < GUARD_SIZE / sizeof written; ++at)
    written |= ((const uint64_t*)stack.bottom)[at];
  if (!written)
    return;
  fprintf(stderr,
          "A thread has overflowed its stack of %zu KiB. Keep large arrays in a vector or on the heap, or ask for "
          "more with pthread_attr_setstacksize.\n",
          stack.size >> 10);
  abort();
}
