// What std::atomic::wait, and with it latches, barriers and semaphores, is built on. libc++'s own only polls.
#include "internal.h"

// Atomics whose addresses fall on the same entry wake each other, and then wait again.
static struct entry {
  int64_t notices;
  struct queue waiters;
} entries[61];

static struct entry* entry_of(const void* atomic) { return &entries[(uintptr_t)atomic % (sizeof entries / sizeof *entries)]; }

static void notify(const void* atomic) {
  ++entry_of(atomic)->notices;
  __forkflush_wake(&entry_of(atomic)->waiters, ALL);
}

// libc++ has each function twice. For an atomic of 64 bits it watches the value, and for any other a count of notices.
#define ANY "EPVKv"
#define WIDE "EPVKNS_17__cxx_atomic_implIxNS_22__cxx_atomic_base_implIxEEEE"
#define FUNCTION(declaration, mangled_name)                                                                            \
  declaration __asm__("_ZNSt3__2" mangled_name);                                                                       \
  declaration

FUNCTION(void notify_one(const void* atomic), "23__cxx_atomic_notify_one" ANY) { notify(atomic); }

FUNCTION(void notify_all(const void* atomic), "23__cxx_atomic_notify_all" ANY) { notify(atomic); }

FUNCTION(int64_t monitor(const void* atomic), "23__libcpp_atomic_monitor" ANY) { return entry_of(atomic)->notices; }

FUNCTION(void await(const void* atomic, int64_t notices), "20__libcpp_atomic_wait" ANY "x") {
  if (entry_of(atomic)->notices == notices)
    wait_in(&entry_of(atomic)->waiters, deadline_at(NULL));
}

FUNCTION(void notify_one_wide(const int64_t* atomic), "23__cxx_atomic_notify_one" WIDE) { notify(atomic); }

FUNCTION(void notify_all_wide(const int64_t* atomic), "23__cxx_atomic_notify_all" WIDE) { notify(atomic); }

FUNCTION(int64_t monitor_wide(const int64_t* atomic), "23__libcpp_atomic_monitor" WIDE) { return *atomic; }

FUNCTION(void await_wide(const int64_t* atomic, int64_t value), "20__libcpp_atomic_wait" WIDE "x") {
  if (*atomic == value)
    wait_in(&entry_of(atomic)->waiters, deadline_at(NULL));
}
