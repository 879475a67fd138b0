// Puts a checkpoint before each atomic operation that a C++ program may spin on. For C, see lib/threads/atomics.c.
#ifndef _FORKFLUSH_ATOMICS_H
#define _FORKFLUSH_ATOMICS_H
#include <__threads/checkpoint.h>

// A macro is not expanded inside itself, so each of these ends in the compiler's own function.
#define __c11_atomic_load(...) (__FORKFLUSH_CHECKPOINT(), __c11_atomic_load(__VA_ARGS__))
#define __c11_atomic_exchange(...) (__FORKFLUSH_CHECKPOINT(), __c11_atomic_exchange(__VA_ARGS__))
#define __c11_atomic_compare_exchange_strong(...) (__FORKFLUSH_CHECKPOINT(), __c11_atomic_compare_exchange_strong(__VA_ARGS__))
#define __c11_atomic_compare_exchange_weak(...) (__FORKFLUSH_CHECKPOINT(), __c11_atomic_compare_exchange_weak(__VA_ARGS__))
#define __c11_atomic_fetch_add(...) (__FORKFLUSH_CHECKPOINT(), __c11_atomic_fetch_add(__VA_ARGS__))
#define __c11_atomic_fetch_or(...) (__FORKFLUSH_CHECKPOINT(), __c11_atomic_fetch_or(__VA_ARGS__))
#define __c11_atomic_fetch_and(...) (__FORKFLUSH_CHECKPOINT(), __c11_atomic_fetch_and(__VA_ARGS__))

#define __atomic_load_n(...) (__FORKFLUSH_CHECKPOINT(), __atomic_load_n(__VA_ARGS__))
#define __atomic_exchange_n(...) (__FORKFLUSH_CHECKPOINT(), __atomic_exchange_n(__VA_ARGS__))
#define __atomic_exchange(...) (__FORKFLUSH_CHECKPOINT(), __atomic_exchange(__VA_ARGS__))
#define __atomic_compare_exchange_n(...) (__FORKFLUSH_CHECKPOINT(), __atomic_compare_exchange_n(__VA_ARGS__))
#define __atomic_compare_exchange(...) (__FORKFLUSH_CHECKPOINT(), __atomic_compare_exchange(__VA_ARGS__))
#define __atomic_test_and_set(...) (__FORKFLUSH_CHECKPOINT(), __atomic_test_and_set(__VA_ARGS__))
#define __atomic_fetch_add(...) (__FORKFLUSH_CHECKPOINT(), __atomic_fetch_add(__VA_ARGS__))
#define __atomic_fetch_or(...) (__FORKFLUSH_CHECKPOINT(), __atomic_fetch_or(__VA_ARGS__))
#define __atomic_fetch_and(...) (__FORKFLUSH_CHECKPOINT(), __atomic_fetch_and(__VA_ARGS__))

#define __sync_bool_compare_and_swap(...) (__FORKFLUSH_CHECKPOINT(), __sync_bool_compare_and_swap(__VA_ARGS__))
#define __sync_val_compare_and_swap(...) (__FORKFLUSH_CHECKPOINT(), __sync_val_compare_and_swap(__VA_ARGS__))
#define __sync_lock_test_and_set(...) (__FORKFLUSH_CHECKPOINT(), __sync_lock_test_and_set(__VA_ARGS__))
#define __sync_fetch_and_add(...) (__FORKFLUSH_CHECKPOINT(), __sync_fetch_and_add(__VA_ARGS__))
#define __sync_add_and_fetch(...) (__FORKFLUSH_CHECKPOINT(), __sync_add_and_fetch(__VA_ARGS__))
#define __sync_fetch_and_or(...) (__FORKFLUSH_CHECKPOINT(), __sync_fetch_and_or(__VA_ARGS__))
#define __sync_synchronize(...) (__FORKFLUSH_CHECKPOINT(), __sync_synchronize(__VA_ARGS__))
#endif
