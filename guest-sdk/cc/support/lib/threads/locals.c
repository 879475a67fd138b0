// What each thread has of its own: its identity, the values of keys, and the destructors of thread_local objects.
#include <stdlib.h>

#include "internal.h"

struct thread __forkflush_first_thread;

PUBLIC pthread_t pthread_self(void) { return (pthread_t)self(); }

static struct key {
  bool is_taken;
  // Raised when the key is deleted, so that its next user does not see old values.
  unsigned generation;
  void (*destroy)(void*);
} keys[PTHREAD_KEYS_MAX];

struct key_value {
  void* pointer;
  unsigned generation;
};

static bool is_key(pthread_key_t key) { return key < PTHREAD_KEYS_MAX && keys[key].is_taken; }

PUBLIC int pthread_key_create(pthread_key_t* result, void (*destroy)(void*)) {
  for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; ++key) {
    if (!keys[key].is_taken) {
      keys[key].is_taken = true;
      keys[key].destroy = destroy;
      *result = key;
      return 0;
    }
  }
  return EAGAIN;
}

PUBLIC int pthread_key_delete(pthread_key_t key) {
  if (!is_key(key))
    return EINVAL;
  keys[key] = (struct key){.generation = keys[key].generation + 1};
  return 0;
}

PUBLIC void* pthread_getspecific(pthread_key_t key) {
  struct key_value* values = self()->values;
  if (!values || !is_key(key) || values[key].generation != keys[key].generation)
    return NULL;
  return values[key].pointer;
}

PUBLIC int pthread_setspecific(pthread_key_t key, const void* pointer) {
  struct thread* thread = self();
  if (!is_key(key))
    return EINVAL;
  if (!thread->values)
    thread->values = calloc(PTHREAD_KEYS_MAX, sizeof *thread->values);
  if (!thread->values)
    return ENOMEM;
  thread->values[key] = (struct key_value){(void*)pointer, keys[key].generation};
  return 0;
}

// Returns whether a destructor ran, which may have set a value again.
static bool destroy_values(void) {
  bool has_destroyed = false;
  for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; ++key) {
    void* pointer = pthread_getspecific(key);
    if (pointer && keys[key].destroy) {
      pthread_setspecific(key, NULL);
      keys[key].destroy(pointer);
      has_destroyed = true;
    }
  }
  return has_destroyed;
}

struct destructor {
  void (*destroy)(void*);
  void* object;
  struct destructor* earlier;
};

static void destroy_objects(void) {
  struct thread* thread = self();
  while (thread->destructors) {
    struct destructor latest = *thread->destructors;
    free(thread->destructors);
    thread->destructors = latest.earlier;
    latest.destroy(latest.object);
  }
}

// The compiler calls this when it has constructed a thread_local object.
int __cxa_thread_atexit(void (*destroy)(void*), void* object, void* library) {
  struct destructor* destructor = malloc(sizeof *destructor);
  if (!destructor)
    abort();
  *destructor = (struct destructor){destroy, object, self()->destructors};
  self()->destructors = destructor;
  __forkflush_before_exit = destroy_objects;
  return 0;
}

void __forkflush_destroy_locals(void) {
  struct thread* thread = self();
  destroy_objects();
  for (int round = 0; thread->values && round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round)
    if (!destroy_values())
      break;
  free(thread->values);
  thread->values = NULL;
}
