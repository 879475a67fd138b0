// Arithmetic on scalars of numpy's `intp`, which is done in 64 bits.
#include "numpy.h"

// The operators that can overflow, or that refuse a Python int of more than 32 bits.
#define FOR_EACH_OPERATOR(apply)               \
  apply(nb_add, PyNumber_Add)                  \
  apply(nb_subtract, PyNumber_Subtract)        \
  apply(nb_multiply, PyNumber_Multiply)        \
  apply(nb_floor_divide, PyNumber_FloorDivide) \
  apply(nb_true_divide, PyNumber_TrueDivide)   \
  apply(nb_remainder, PyNumber_Remainder)      \
  apply(nb_divmod, PyNumber_Divmod)            \
  apply(nb_lshift, PyNumber_Lshift)            \
  apply(nb_rshift, PyNumber_Rshift)            \
  apply(nb_and, PyNumber_And)                  \
  apply(nb_or, PyNumber_Or)                    \
  apply(nb_xor, PyNumber_Xor)

// numpy's own.
static PyNumberMethods intp_methods, int32_methods;

static bool is_small_integer(PyObject* value) {
  for (int number = INTP; number >= BOOL; number--) {
    if (fits_intp(number) && is_scalar_of(value, number)) return true;
  }
  return Py_IS_TYPE(value, int_type) || Py_IS_TYPE(value, bool_type);
}

static PyObject* in_64_bits(binaryfunc operator, PyObject* left, PyObject* right) {
  left = widen(Py_NewRef(left));
  right = widen(Py_NewRef(right));
  PyObject* result = left && right ? operator(left, right) : NULL;
  Py_XDECREF(left);
  Py_XDECREF(right);
  return narrow_if_it_fits(result);
}

// An object of a subclass is left to numpy, since `widen` would leave it as it is.
static bool needs_64_bits(PyObject* left, PyObject* right) {
  return (is_scalar_of(left, INTP) && is_small_integer(right)) || (is_scalar_of(right, INTP) && is_small_integer(left));
}

// numpy gives the type of the left side to an operation on an `int32` and an `intp`, so both need replacing.
#define DEFINE_OPERATOR(slot, operator)                                                                     \
  static PyObject* intp_##slot(PyObject* left, PyObject* right) {                                           \
    return needs_64_bits(left, right) ? in_64_bits(operator, left, right) : intp_methods.slot(left, right); \
  }                                                                                                         \
  static PyObject* int32_##slot(PyObject* left, PyObject* right) {                                          \
    return is_scalar_of(right, INTP) ? in_64_bits(operator, left, right) : int32_methods.slot(left, right); \
  }
FOR_EACH_OPERATOR(DEFINE_OPERATOR)

static PyObject* none(void) { return Py_GetConstantBorrowed(Py_CONSTANT_NONE); }

static PyObject* power(PyObject* base, PyObject* exponent) { return PyNumber_Power(base, exponent, none()); }

static PyObject* intp_power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus == none() && needs_64_bits(base, exponent)) return in_64_bits(power, base, exponent);
  return intp_methods.nb_power(base, exponent, modulus);
}

static PyObject* int32_power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus == none() && is_scalar_of(exponent, INTP)) return in_64_bits(power, base, exponent);
  return int32_methods.nb_power(base, exponent, modulus);
}

static PyObject* one_in_64_bits(unaryfunc operator, PyObject* value) {
  value = widen(Py_NewRef(value));
  if (value) Py_SETREF(value, operator(value));
  return narrow_if_it_fits(value);
}

static PyObject* intp_negative(PyObject* value) {
  return is_scalar_of(value, INTP) ? one_in_64_bits(PyNumber_Negative, value) : intp_methods.nb_negative(value);
}

static PyObject* intp_absolute(PyObject* value) {
  return is_scalar_of(value, INTP) ? one_in_64_bits(PyNumber_Absolute, value) : intp_methods.nb_absolute(value);
}

// This runs before the classes are made ready, so their methods such as `__add__` are made from these too.
ORIGINAL(initscalarmath) int original_set_up_arithmetic(PyObject* module);
REPLACES(initscalarmath) int set_up_arithmetic(PyObject* module) {
  if (original_set_up_arithmetic(module) < 0) return -1;
  PyNumberMethods* intp = integer_dtypes[INTP]->scalar_type->tp_as_number;
  PyNumberMethods* int32 = integer_dtypes[INT32]->scalar_type->tp_as_number;
  intp_methods = *intp;
  int32_methods = *int32;
#define REPLACE_OPERATOR(slot, operator) \
  intp->slot = intp_##slot;              \
  int32->slot = int32_##slot;
  FOR_EACH_OPERATOR(REPLACE_OPERATOR)
  intp->nb_power = intp_power;
  int32->nb_power = int32_power;
  intp->nb_negative = intp_negative;
  intp->nb_absolute = intp_absolute;
  return 0;
}
