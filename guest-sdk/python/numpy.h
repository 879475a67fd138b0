// What the files that give numpy the integers of 64-bit Linux share.
//
// numpy was built for 32 bits, where its default integer, its index type `intp` and `int32` are all C's `long`.
// These files make three types of that one:
//
// - The default integer is `long long`.
// - `int32` is `int`, and wraps as it does everywhere.
// - `intp` stays `long`, as compiled code needs. It stands for Linux's 64 bits, so it must never wrap. Arithmetic on it
//   is done in 64 bits, and the result is an `intp` again only if it fits. A cast to it fails if a value does not fit.
#pragma once

#include "extension.h"

// numpy's numbers of its types.
enum type_number {
  NOT_NUMPY = -1,
  BOOL = 0,
  UINT16 = 4,
  INT32 = 5,
  C_UINT = 6,
  INTP = 7,
  UINTP = 8,
  INT64 = 9,
  UINT64 = 10,
  FLOAT32 = 11,
  FLOAT64 = 12,
  LONG_DOUBLE = 13,
  COMPLEX64 = 14,
  COMPLEX128 = 15,
};

// These have only the first fields of numpy's structures.

struct dtype {
  PyObject_HEAD
  PyTypeObject* scalar_type;
  char kind, letter, byte_order, unused;
  int number;
};

// The class of a dtype, by which a ufunc picks its loop.
struct dtype_class {
  PyHeapTypeObject base;
  struct dtype* dtype;
  int number;
};
_Static_assert(offsetof(struct dtype_class, number) == 476, "the pinned module has it there");

struct array {
  PyObject_HEAD
  char* data;
  int dimension_count;
  Py_ssize_t *dimensions, *strides;
  PyObject* base;
  struct dtype* dtype;
  int flags;
};

// Of PyArray_FromArray.
#define FORCE_CAST 0x10

struct dtype* PyArray_DescrFromType(int number);
PyObject* PyArray_FromAny(PyObject* value, struct dtype* dtype, int min_depth, int max_depth, int flags, void* unused);
PyObject* PyArray_FromArray(PyObject* array, struct dtype* dtype, int flags);

// numpy_types.c

// Each type up to UINT64, by its number.
extern struct dtype* integer_dtypes[];
extern PyTypeObject* array_type;
// The extension cannot name CPython's variables.
extern PyTypeObject *int_type, *bool_type;
extern PyObject *overflow_error, *index_error;

static inline struct dtype_class* class_of(enum type_number number) {
  return (struct dtype_class*)Py_TYPE(integer_dtypes[number]);
}

static inline bool is_scalar_of(PyObject* value, enum type_number number) {
  return Py_IS_TYPE(value, integer_dtypes[number]->scalar_type);
}

static inline enum type_number array_number(PyObject* value) {
  return PyObject_TypeCheck(value, array_type) ? ((struct array*)value)->dtype->number : NOT_NUMPY;
}

// Whether an operation on an `intp` and this type gives an `intp`.
static inline bool fits_intp(enum type_number number) { return (number >= BOOL && number <= INT32) || number == INTP; }

// numpy_casts.c. Each takes over the reference to its argument, which may be NULL, and leaves other values as they are.

// Makes an array or a scalar of `intp` one of `int64`.
PyObject* widen(PyObject* value);
// Makes an array or a scalar of `int64`, or each of a pair, one of `intp` if all of it fits.
PyObject* narrow_if_it_fits(PyObject* value);
