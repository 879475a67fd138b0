// The entry of a live interpreter. It has no stack between two calls, so its memory is all that the host must keep.
#include "extension.h"

#include <stdio.h>
#include <stdlib.h>

// Of the eval breaker.
#define ASYNC_EXCEPTION_BIT (1u << 3)

static PyObject* run_call;

void serve_calls_with(PyObject* function) { run_call = function; }

// The process's one argument is now the code, which may hold NULs. Returns what `Interpreter.call` does.
EXPORT(forkflush_call) int call(int has_input) {
  __wasi_size_t count, bytes;
  if (__wasi_args_sizes_get(&count, &bytes) != 0 || count != 1) abort();
  uint8_t *start, *code = malloc(bytes);
  if (!code || __wasi_args_get(&start, code) != 0) abort();
  PyObject* result = PyObject_CallFunction(run_call, "s#i", code, (Py_ssize_t)bytes - 1, has_input);
  free(code);
  if (!result) {
    // The user's own exceptions do not come this far. Ending the process makes the host drop what the call did.
    PyErr_Print();
    exit(1);
  }
  int number = PyLong_AsLong(result);
  Py_DECREF(result);
  fflush(NULL);
  return number;
}

PyObject* other_threads(PyObject* module, PyObject* unused) { return PyLong_FromLong(count_other_threads()); }

// Takes the class of an exception, which each of them raises when it next runs Python code. The module was linked
// without `PyThreadState_SetAsyncExc`.
PyObject* raise_in_other_threads(PyObject* module, PyObject* exception) {
  PyThreadState *own = PyThreadState_Get(), *first = own;
  while (first->prev) first = first->prev;
  for (PyThreadState* state = first; state; state = state->next) {
    if (state == own || state->async_exc) continue;
    state->async_exc = Py_NewRef(exception);
    state->eval_breaker |= ASYNC_EXCEPTION_BIT;
  }
  return Py_GetConstant(Py_CONSTANT_NONE);
}
