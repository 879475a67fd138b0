// Which of numpy's types Python's `int` and the name `int32` stand for.
// `_forkflush.patches.integers` sets the other names.
#include "numpy.h"

// A pickle's name for `intp`. Any other numpy reads it as `int32`.
#define PICKLED_INTP "|i4"
// Of `ndarray`, in the pinned module.
#define ARRAY_TYPE_ADDRESS 26443132

struct dtype* integer_dtypes[UINT64 + 1];
PyTypeObject *array_type, *int_type, *bool_type;
PyObject *overflow_error, *index_error;

ORIGINAL(set_typeinfo) int original_set_typeinfo(PyObject* module_names);
REPLACES(set_typeinfo) int set_up_types(PyObject* module_names) {
  if (original_set_typeinfo(module_names) < 0) return -1;
  // Pickles find a class by its name.
  integer_dtypes[INT32]->scalar_type->tp_name = "numpy.int32";
  integer_dtypes[INTP]->scalar_type->tp_name = "numpy.intp";
  PyObject* types = PyDict_GetItemString(module_names, "typeinfo");
  return PyDict_SetItemString(types, "int32", (PyObject*)integer_dtypes[INT32]);
}

// This runs before numpy makes any array.
ORIGINAL(initialize_casting_tables) void original_initialize_casting_tables(void);
REPLACES(initialize_casting_tables) void find_types(void) {
  original_initialize_casting_tables();
  array_type = (PyTypeObject*)ARRAY_TYPE_ADDRESS;
  int_type = Py_TYPE(Py_GetConstantBorrowed(Py_CONSTANT_ZERO));
  bool_type = Py_TYPE(Py_GetConstantBorrowed(Py_CONSTANT_FALSE));
  overflow_error = Py_NewRef(PyDict_GetItemString(PyEval_GetBuiltins(), "OverflowError"));
  index_error = Py_NewRef(PyDict_GetItemString(PyEval_GetBuiltins(), "IndexError"));
  for (int number = BOOL; number <= UINT64; number++) integer_dtypes[number] = PyArray_DescrFromType(number);
}

static struct dtype* int64_for_intp(struct dtype* dtype) {
  if (dtype != integer_dtypes[INTP]) return dtype;
  Py_DECREF(dtype);
  return PyArray_DescrFromType(INT64);
}

// `np.array([1, 2])`
ORIGINAL(discover_descriptor_from_pylong) struct dtype* original_dtype_of_int(void* class, PyObject* value);
REPLACES(discover_descriptor_from_pylong) struct dtype* dtype_of_int(void* class, PyObject* value) {
  return int64_for_intp(original_dtype_of_int(class, value));
}

// `np.result_type(1)`
REPLACES(int_default_descriptor) struct dtype* default_dtype_of_int(void* class) {
  return PyArray_DescrFromType(INT64);
}

// `np.result_type(1, np.bool)`
ORIGINAL(int_common_dtype) void* original_promote_int(void* class, struct dtype_class* other);
REPLACES(int_common_dtype) void* promote_int(void* class, struct dtype_class* other) {
  if (other == class_of(BOOL)) return Py_NewRef(class_of(INT64));
  return original_promote_int(class, other);
}

// `np.dtype(int)`
ORIGINAL(_convert_from_any) struct dtype* original_to_dtype(PyObject* value, int align);
REPLACES(_convert_from_any) struct dtype* to_dtype(PyObject* value, int align) {
  if (value == (PyObject*)int_type) return PyArray_DescrFromType(INT64);
  if (PyUnicode_Check(value) && PyUnicode_EqualToUTF8(value, PICKLED_INTP)) return PyArray_DescrFromType(INTP);
  return original_to_dtype(value, align);
}

// `np.dtype("i4")`
ORIGINAL(PyArray_TypestrConvert) int original_number_of_kind(int size, int kind);
REPLACES(PyArray_TypestrConvert) int number_of_kind(int size, int kind) {
  int number = original_number_of_kind(size, kind);
  return number == INTP ? INT32 : number;
}

// An `intp` that came back from another process as an `int32` would wrap.
ORIGINAL(arraydescr_reduce) PyObject* original_pickle_dtype(struct dtype* dtype, PyObject* unused);
REPLACES(arraydescr_reduce) PyObject* pickle_dtype(struct dtype* dtype, PyObject* unused) {
  PyObject* recipe = original_pickle_dtype(dtype, unused);
  if (!recipe || dtype->number != INTP) return recipe;
  PyObject* arguments = Py_BuildValue("(sNN)", PICKLED_INTP, PyBool_FromLong(false), PyBool_FromLong(true));
  if (!arguments || PyTuple_SetItem(recipe, 1, arguments) < 0) Py_CLEAR(recipe);
  return recipe;
}
