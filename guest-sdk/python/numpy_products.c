// numpy's sums of products that are no ufuncs: `dot`, `inner`, `vdot`, `correlate` and `einsum`. On `intp`, they are
// computed in 64 bits.
#include "numpy.h"

// numpy's rules of casting.
#define SAFE 2
#define SAME_KIND 3

int PyArray_CopyInto(PyObject* destination, PyObject* source);
int PyArray_ObjectType(PyObject* value, int minimum);
#define NO_MINIMUM 25

// Holds a reference to each operand.
struct operands {
  PyObject *left, *right;
  bool were_intp;
};

static enum type_number number_of(PyObject* value) {
  enum type_number number = array_number(value);
  return number == NOT_NUMPY ? PyArray_ObjectType(value, NO_MINIMUM) : number;
}

static bool widen_operands(PyObject* left, PyObject* right, struct operands* operands) {
  enum type_number left_number = number_of(left);
  enum type_number right_number = PyErr_Occurred() ? NOT_NUMPY : number_of(right);
  bool are_intp = (left_number == INTP && fits_intp(right_number)) || (right_number == INTP && fits_intp(left_number));
  *operands = (struct operands){.were_intp = are_intp};
  if (PyErr_Occurred()) return false;
  // One wide operand makes the result wide.
  operands->left = are_intp ? PyArray_FromAny(left, PyArray_DescrFromType(INT64), 0, 0, 0, NULL) : Py_NewRef(left);
  operands->right = Py_NewRef(right);
  return operands->left != NULL;
}

static PyObject* finish(struct operands operands, PyObject* result) {
  Py_XDECREF(operands.left);
  Py_XDECREF(operands.right);
  return operands.were_intp ? narrow_if_it_fits(result) : result;
}

ORIGINAL(PyArray_MatrixProduct2) PyObject* original_dot(PyObject* left, PyObject* right, PyObject* output);
REPLACES(PyArray_MatrixProduct2) PyObject* dot(PyObject* left, PyObject* right, PyObject* output) {
  struct operands wide;
  if (!widen_operands(left, right, &wide)) return finish(wide, NULL);
  if (!output || !wide.were_intp) return finish(wide, original_dot(wide.left, wide.right, output));

  // numpy wants an output of exactly the result's type.
  PyObject* result = finish(wide, original_dot(wide.left, wide.right, NULL));
  if (result) Py_SETREF(result, PyArray_CopyInto(output, result) < 0 ? NULL : Py_NewRef(output));
  return result;
}

ORIGINAL(array_vdot) PyObject* original_vdot(PyObject* module, PyObject** arguments, Py_ssize_t count);
REPLACES(array_vdot) PyObject* vdot(PyObject* module, PyObject** arguments, Py_ssize_t count) {
  if (count != 2) return original_vdot(module, arguments, count);
  struct operands wide;
  if (!widen_operands(arguments[0], arguments[1], &wide)) return finish(wide, NULL);
  return finish(wide, original_vdot(module, (PyObject*[]){wide.left, wide.right}, count));
}

ORIGINAL(PyArray_Correlate2) PyObject* original_correlate(PyObject* left, PyObject* right, int mode);
REPLACES(PyArray_Correlate2) PyObject* correlate(PyObject* left, PyObject* right, int mode) {
  struct operands wide;
  if (!widen_operands(left, right, &wide)) return finish(wide, NULL);
  return finish(wide, original_correlate(wide.left, wide.right, mode));
}

// `np.convolve` uses this older form.
ORIGINAL(PyArray_Correlate) PyObject* original_convolve(PyObject* left, PyObject* right, int mode);
REPLACES(PyArray_Correlate) PyObject* convolve(PyObject* left, PyObject* right, int mode) {
  struct operands wide;
  if (!widen_operands(left, right, &wide)) return finish(wide, NULL);
  return finish(wide, original_convolve(wide.left, wide.right, mode));
}

static bool gives_intp(PyObject** operands, Py_ssize_t count, PyObject* output) {
  bool has_intp = output && array_number(output) == INTP;
  for (Py_ssize_t place = 0; place < count; place++) {
    if (!fits_intp(array_number(operands[place]))) return false;
    has_intp |= array_number(operands[place]) == INTP;
  }
  return has_intp && (!output || fits_intp(array_number(output)));
}

ORIGINAL(PyArray_EinsteinSum)
PyObject* original_einsum(char* subscripts, Py_ssize_t count, PyObject** operands, struct dtype* dtype, int order,
                          int casting, PyObject* output);

REPLACES(PyArray_EinsteinSum)
PyObject* einsum(char* subscripts, Py_ssize_t count, PyObject** operands, struct dtype* dtype, int order, int casting,
                 PyObject* output) {
  bool is_intp = dtype ? dtype->number == INTP : gives_intp(operands, count, output);
  if (!is_intp) return original_einsum(subscripts, count, operands, dtype, order, casting, output);
  if (output && casting == SAFE) casting = SAME_KIND;
  PyObject* result = original_einsum(subscripts, count, operands, integer_dtypes[INT64], order, casting, output);
  if (result && PyErr_Occurred()) Py_CLEAR(result);
  return output ? result : narrow_if_it_fits(result);
}
