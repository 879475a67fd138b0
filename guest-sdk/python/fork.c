// Forking. The module was built without it, and so lacks what CPython does to make the child's state sound.
#include "extension.h"

IMPORT(process_fork)(PyObject* function, int is_job, int* pid);

PyThreadState* _PyThreadState_RemoveExcept(PyThreadState* state);

// Where the pinned module keeps `_PyRuntime.main_thread` and `_PyRuntime.main_tstate`.
#define MAIN_THREAD (*(unsigned long*)26152896)
#define MAIN_STATE (*(PyThreadState**)26152900)

// The pinned module's table of the threads that wait for a lock. Each bucket is the head of a ring.
#define BUCKETS ((struct bucket*)26147824)
#define BUCKET_COUNT 257
struct bucket {
  uintptr_t mutex;
  void *next, *previous;
  size_t waiters;
};

// The child calls the function, which must end the process.
PyObject* fork_into(PyObject* module, PyObject* function) {
  int pid = 0;
  int error = __forkflush_process_fork(function, 0, &pid);
  return Py_BuildValue("ii", error, pid);
}

// A lock would otherwise be handed over to a thread that the child does not have.
static void forget_waiting_threads(void) {
  for (struct bucket* bucket = BUCKETS; bucket < BUCKETS + BUCKET_COUNT; bucket++) {
    *bucket = (struct bucket){.next = &bucket->next, .previous = &bucket->next};
  }
}

static void forget_other_threads(void) {
  become_only_thread();
  forget_waiting_threads();
  MAIN_THREAD = PyThread_get_thread_ident();
  MAIN_STATE = PyThreadState_Get();
  _PyThreadState_RemoveExcept(MAIN_STATE);
}

// They must never run again, so the caller may make no more calls that wait.
PyObject* forget_threads(PyObject* module, PyObject* unused) {
  forget_other_threads();
  return Py_GetConstant(Py_CONSTANT_NONE);
}

EXPORT(forkflush_forked) int run_child(PyObject* function) {
  forget_other_threads();
  catch_signals_again();
  if (!PyObject_CallNoArgs(function)) PyErr_Print();
  return 1;
}

// All that follows the header of a `lock` or an `RLock` is zero while it is free.
static PyObject* reset_lock(PyObject* lock, PyTypeObject* type, PyObject* const* args, size_t count, PyObject* names) {
  memset(lock + 1, 0, type->tp_basicsize - sizeof *lock);
  return Py_GetConstant(Py_CONSTANT_NONE);
}

// Gives a type of lock the method that the standard library calls in a child.
PyObject* add_lock_reset(PyObject* module, PyObject* lock_type) {
  static PyMethodDef definition = {"_at_fork_reinit", (PyCFunction)(void*)reset_lock,
                                   METH_METHOD | METH_FASTCALL | METH_KEYWORDS};
  PyTypeObject* type = (PyTypeObject*)lock_type;
  PyObject* method = PyDescr_NewMethod(type, &definition);
  if (!method || PyDict_SetItemString(type->tp_dict, definition.ml_name, method) != 0) return NULL;
  PyType_Modified(type);
  return method;
}
