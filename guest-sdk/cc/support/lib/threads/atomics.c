// Atomic operations that the compiler turns into calls. No thread can interrupt them, so they are plain code.
#include <string.h>

#include "internal.h"

// In C, `while (!stop)` is an atomic load that no header can put a checkpoint before. So the driver borrows the pass of
// ThreadSanitizer that replaces each atomic operation by a call of one of these.

#define UPDATE(bits, name, next)                                                                                       \
  uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* place, uint##bits##_t operand, int order) {             \
    __FORKFLUSH_CHECKPOINT();                                                                                          \
    uint##bits##_t old = *place;                                                                                       \
    *place = next;                                                                                                     \
    return old;                                                                                                        \
  }

#define OPERATIONS(bits)                                                                                               \
  uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t* place, int order) {                                  \
    __FORKFLUSH_CHECKPOINT();                                                                                          \
    return *place;                                                                                                     \
  }                                                                                                                    \
  void __tsan_atomic##bits##_store(uint##bits##_t* place, uint##bits##_t value, int order) { *place = value; }         \
  uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(uint##bits##_t* place, uint##bits##_t expected,            \
                                                            uint##bits##_t value, int order, int failure_order) {      \
    __FORKFLUSH_CHECKPOINT();                                                                                          \
    uint##bits##_t old = *place;                                                                                       \
    if (old == expected)                                                                                               \
      *place = value;                                                                                                  \
    return old;                                                                                                        \
  }                                                                                                                    \
  UPDATE(bits, exchange, operand)                                                                                      \
  UPDATE(bits, fetch_add, old + operand)                                                                               \
  UPDATE(bits, fetch_sub, old - operand)                                                                               \
  UPDATE(bits, fetch_and, old & operand)                                                                               \
  UPDATE(bits, fetch_or, old | operand)                                                                                \
  UPDATE(bits, fetch_xor, old ^ operand)                                                                               \
  UPDATE(bits, fetch_nand, ~(old & operand))

OPERATIONS(8)
OPERATIONS(16)
OPERATIONS(32)
OPERATIONS(64)

void __tsan_atomic_thread_fence(int order) { __FORKFLUSH_CHECKPOINT(); }

void __tsan_atomic_signal_fence(int order) {}

void __tsan_init(void) {}

// For objects of more than 8 bytes. The compiler keeps these names for itself, so they are given as labels.

void load(size_t size, const void* place, void* result, int order) __asm__("__atomic_load");
void load(size_t size, const void* place, void* result, int order) {
  __FORKFLUSH_CHECKPOINT();
  memcpy(result, place, size);
}

void store(size_t size, void* place, const void* value, int order) __asm__("__atomic_store");
void store(size_t size, void* place, const void* value, int order) { memcpy(place, value, size); }

void exchange(size_t size, char* place, const char* value, char* result, int order) __asm__("__atomic_exchange");
void exchange(size_t size, char* place, const char* value, char* result, int order) {
  __FORKFLUSH_CHECKPOINT();
  for (size_t at = 0; at < size; ++at) {
    char old = place[at];
    place[at] = value[at];
    result[at] = old;
  }
}

bool compare_exchange(size_t, void*, void*, const void*, int, int) __asm__("__atomic_compare_exchange");
bool compare_exchange(size_t size, void* place, void* expected, const void* value, int order, int failure_order) {
  __FORKFLUSH_CHECKPOINT();
  bool is_expected = memcmp(place, expected, size) == 0;
  if (is_expected)
    memcpy(place, value, size);
  else
    memcpy(expected, place, size);
  return is_expected;
}

bool is_lock_free(size_t size, const void* place) __asm__("__atomic_is_lock_free");
bool is_lock_free(size_t size, const void* place) { return size <= sizeof(uint64_t); }
