// What the files of the extension share.
//
// The extension is linked into CPython's finished module by the names of that module's functions, as
// host/runtimes/split describes. So it can call any function that the module has, but can name none of its variables.
#pragma once

// The headers are those of a 64-bit build for Linux.
#include <pyconfig.h>
#undef ALIGNOF_LONG
#undef ALIGNOF_SIZE_T
#undef SIZEOF_LONG
#undef SIZEOF_PTHREAD_T
#undef SIZEOF_SIZE_T
#undef SIZEOF_UINTPTR_T
#undef SIZEOF_VOID_P
#undef HAVE_GCC_ASM_FOR_X64
#undef HAVE_GCC_ASM_FOR_X87
#define ALIGNOF_LONG 4
#define ALIGNOF_SIZE_T 4
#define SIZEOF_LONG 4
#define SIZEOF_PTHREAD_T 4
#define SIZEOF_SIZE_T 4
#define SIZEOF_UINTPTR_T 4
#define SIZEOF_VOID_P 4
#include <Python.h>

#include <stdbool.h>
#include <wasi/api.h>

#include "../cc/support/lib/posix/imports.h"

// The function that follows takes the place of the module's function of this name.
#define REPLACES(name) __attribute__((export_name("replace." #name)))
// The declaration that follows is the module's own function of this name, although that is replaced.
#define ORIGINAL(name) __attribute__((import_module("original"), import_name(#name)))
#define EXPORT(name) __attribute__((export_name(#name)))

// The pinned module's `errno`.
#define ERRNO (*(int*)28058676)
static inline void set_errno(int error) { ERRNO = error; }

// Turns an error number into POSIX's result: 0, or -1 with errno set.
static inline int result_of(int error) {
  if (error == 0) return 0;
  set_errno(error);
  return -1;
}

// threads.c

// What belongs to one thread, but has one place in a module that was built without threads.
struct thread_locals {
  struct thread* thread;
  uint32_t interpreter_words[3];
  bool ufunc_result_is_intp;
};

// Other threads run during any call of the kernel that may wait. This goes around such a call, and gives its result.
#define WAITING(call)                                     \
  ({                                                      \
    struct thread_locals locals_ = save_thread_locals();  \
    int error_ = (call);                                  \
    restore_thread_locals(locals_, error_);               \
    error_;                                               \
  })
struct thread_locals save_thread_locals(void);
void restore_thread_locals(struct thread_locals locals, int error);

void start_main_thread(void);
void become_only_thread(void);
bool is_main_thread(void);
int count_other_threads(void);

// signals.c

// Runs the C handlers of the signals that have come. CPython's only make a note for the interpreter.
void deliver_signals(void);
void catch_signals_again(void);
int process_number(void);

// descriptors.c

void note_new_descriptor(int fd, bool closes_on_exec);
PyObject* list_descriptors(PyObject* module, PyObject* unused);
PyObject* count_unread_bytes(PyObject* module, PyObject* args);

// fork.c

PyObject* fork_into(PyObject* module, PyObject* function);
PyObject* forget_threads(PyObject* module, PyObject* unused);
PyObject* add_lock_reset(PyObject* module, PyObject* lock_type);

// kernel.c

PyObject* make_kernel_module(void);

// live.c

void serve_calls_with(PyObject* function);
PyObject* other_threads(PyObject* module, PyObject* unused);
PyObject* raise_in_other_threads(PyObject* module, PyObject* exception);

// numpy_ufuncs.c

// Whether the ufunc that is running computes in 64 bits what its caller expects as an `intp`.
extern bool ufunc_result_is_intp;
