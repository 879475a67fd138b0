// Casts to numpy's `intp`. Any integer is accepted where it is wanted, and a value that does not fit is an error.
#include "numpy.h"

#include <math.h>

struct intp_scalar {
  PyObject_HEAD
  int32_t value;
};

struct int64_scalar {
  PyObject_HEAD
  int64_t value;
};

typedef int cast_loop(void* context, char* const* data, Py_ssize_t* count, Py_ssize_t* strides, void* extra);

ORIGINAL(PyArray_GetStridedNumericCastFn)
cast_loop* original_find_cast(int is_aligned, Py_ssize_t from_stride, Py_ssize_t to_stride, int from, int to);

// numpy may have released the interpreter's lock around a loop.
static int fail_to_fit(double value) {
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject* number = PyLong_FromDouble(value);
  if (number) {
    PyErr_Format(overflow_error,
                 "%S does not fit numpy's index type (intp), which has 32 bits here. argsort, nonzero, bincount and "
                 "the like return that type: use .astype(np.int64) on their result before you store large values in it",
                 number);
    Py_DECREF(number);
  }
  PyGILState_Release(state);
  return -1;
}

// Nearly every array of indices comes through here, so it is read only once.
static int cast_int64(void* context, char* const* data, Py_ssize_t* count, Py_ssize_t* strides, void* extra) {
  char *from = data[0], *to = data[1];
  Py_ssize_t from_stride = strides[0], to_stride = strides[1];
  for (Py_ssize_t left = *count; left > 0; left--, from += from_stride, to += to_stride) {
    int64_t wide;
    __builtin_memcpy(&wide, from, sizeof wide);
    int32_t narrow = wide;
    if (narrow != wide) return fail_to_fit(wide);
    __builtin_memcpy(to, &narrow, sizeof narrow);
  }
  return 0;
}

// Checks the values, and then runs numpy's own loop. NaN and infinity have no right answer on any machine.
#define CHECKED_CAST(name, number, type)                                                                          \
  static int name(void* context, char* const* data, Py_ssize_t* count, Py_ssize_t* strides, void* extra) {        \
    for (Py_ssize_t place = 0; place < *count; place++) {                                                         \
      type item;                                                                                                  \
      __builtin_memcpy(&item, data[0] + place * strides[0], sizeof item);                                         \
      double value = item;                                                                                        \
      if ((value <= INT32_MIN - 1.0 || value >= INT32_MAX + 1.0) && isfinite(value)) return fail_to_fit(value);   \
    }                                                                                                             \
    return original_find_cast(false, strides[0], strides[1], number, INTP)(context, data, count, strides, extra); \
  }

CHECKED_CAST(cast_c_uint, C_UINT, uint32_t)
CHECKED_CAST(cast_uintp, UINTP, uint32_t)
// As a signed number, since the cast of a `uint64` to Linux's `intp` wraps.
CHECKED_CAST(cast_uint64, UINT64, int64_t)
CHECKED_CAST(cast_float32, FLOAT32, float)
CHECKED_CAST(cast_float64, FLOAT64, double)
CHECKED_CAST(cast_long_double, LONG_DOUBLE, long double)
CHECKED_CAST(cast_complex64, COMPLEX64, float)
CHECKED_CAST(cast_complex128, COMPLEX128, double)

static cast_loop* const CASTS_TO_INTP[] = {
    [C_UINT] = cast_c_uint,           [UINTP] = cast_uintp,         [INT64] = cast_int64,
    [UINT64] = cast_uint64,           [FLOAT32] = cast_float32,     [FLOAT64] = cast_float64,
    [LONG_DOUBLE] = cast_long_double, [COMPLEX64] = cast_complex64, [COMPLEX128] = cast_complex128,
};

REPLACES(PyArray_GetStridedNumericCastFn)
cast_loop* find_cast(int is_aligned, Py_ssize_t from_stride, Py_ssize_t to_stride, int from, int to) {
  if (to == INTP && from >= C_UINT && from <= COMPLEX128 && from != INTP) return CASTS_TO_INTP[from];
  return original_find_cast(is_aligned, from_stride, to_stride, from, to);
}

// C code, in numpy and outside it, asks for its arguments through this. It allows the casts that are safe on Linux.
ORIGINAL(PyArray_FromArray) PyObject* original_convert_array(PyObject* array, struct dtype* dtype, int flags);
REPLACES(PyArray_FromArray) PyObject* convert_array(PyObject* array, struct dtype* dtype, int flags) {
  int from = ((struct array*)array)->dtype->number;
  if (dtype && dtype->number == INTP && from >= C_UINT && from <= INT64) flags |= FORCE_CAST;
  return original_convert_array(array, dtype, flags);
}

// `arange` goes on from the first two values.
ORIGINAL(LONG_fill) int original_fill(int32_t* values, Py_ssize_t count, void* unused);
REPLACES(LONG_fill) int fill(int32_t* values, Py_ssize_t count, void* unused) {
  int64_t last = values[0] + ((int64_t)values[1] - values[0]) * (count - 1);
  return last == (int32_t)last ? original_fill(values, count, unused) : fail_to_fit(last);
}

// One of the things between the commas of `array[…]`.
struct index {
  PyObject* value;
  Py_ssize_t length;
  int kind;
};
#define ARRAY_OF_INDICES 16

ORIGINAL(prepare_index_noarray)
int original_read_index(int dimension_count, void* dimensions, PyObject* given, struct index* indices, int* count,
                        int* result_dimensions, int* fancy_dimensions, int allows_bool, int is_flat);

// Indexing is fast only with `intp`, and does not expect a later cast to fail.
REPLACES(prepare_index_noarray)
int read_index(int dimension_count, void* dimensions, PyObject* given, struct index* indices, int* count,
               int* result_dimensions, int* fancy_dimensions, int allows_bool, int is_flat) {
  int kinds = original_read_index(dimension_count, dimensions, given, indices, count, result_dimensions,
                                  fancy_dimensions, allows_bool, is_flat);
  if (kinds < 0 || !(kinds & ARRAY_OF_INDICES)) return kinds;
  for (struct index* index = indices; index < indices + *count; index++) {
    if (index->kind != ARRAY_OF_INDICES || fits_intp(array_number(index->value))) continue;
    Py_SETREF(index->value, original_convert_array(index->value, PyArray_DescrFromType(INTP), FORCE_CAST));
    if (index->value) continue;
    if (PyErr_ExceptionMatches(overflow_error)) {
      PyErr_SetString(index_error, "an index is out of bounds: it has more than 32 bits");
    }
    for (int place = 0; place < *count; place++) Py_XDECREF(indices[place].value);
    return -1;
  }
  return kinds;
}

static PyObject* new_scalar(enum type_number number, int64_t value) {
  PyTypeObject* type = integer_dtypes[number]->scalar_type;
  PyObject* scalar = type->tp_alloc(type, 0);
  if (scalar && number == INTP) ((struct intp_scalar*)scalar)->value = value;
  if (scalar && number == INT64) ((struct int64_scalar*)scalar)->value = value;
  return scalar;
}

PyObject* widen(PyObject* value) {
  if (!value) return NULL;
  if (is_scalar_of(value, INTP)) {
    Py_SETREF(value, new_scalar(INT64, ((struct intp_scalar*)value)->value));
  } else if (array_number(value) == INTP) {
    Py_SETREF(value, original_convert_array(value, PyArray_DescrFromType(INT64), 0));
  }
  return value;
}

PyObject* narrow_if_it_fits(PyObject* value) {
  if (!value) return NULL;
  if (is_scalar_of(value, INT64)) {
    int64_t wide = ((struct int64_scalar*)value)->value;
    if (wide == (int32_t)wide) Py_SETREF(value, new_scalar(INTP, wide));
  } else if (array_number(value) == INT64) {
    PyObject* narrow = original_convert_array(value, PyArray_DescrFromType(INTP), FORCE_CAST);
    if (!narrow && PyErr_ExceptionMatches(overflow_error)) {
      PyErr_Clear();
    } else {
      Py_SETREF(value, narrow);
    }
  } else if (PyTuple_Check(value) && PyTuple_GET_SIZE(value) == 2) {
    PyObject* first = narrow_if_it_fits(Py_NewRef(PyTuple_GET_ITEM(value, 0)));
    PyObject* second = first ? narrow_if_it_fits(Py_NewRef(PyTuple_GET_ITEM(value, 1))) : NULL;
    Py_SETREF(value, Py_BuildValue("(NN)", first, second));
  }
  return value;
}
