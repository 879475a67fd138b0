// Gives numpy's random integers the values and types of 64-bit Linux. `RandomState`, which is behind
// `np.random.randint` and the like, uses C's `long`. `Generator` uses 64 bits, but for one counter.
#include "numpy.h"

#include <math.h>

#define METHOD(name) __pyx_pw_5numpy_6random_6mtrand_11RandomState_##name
// These expand their argument first.
#define ORIGINAL_METHOD(name) ORIGINAL(name)
#define REPLACES_METHOD(name) REPLACES(name)
// The place of `dtype` among the parameters of `randint`.
#define DTYPE_PLACE 3

struct bit_generator {
  void* state;
  uint64_t (*next_uint64)(void* state);
  uint32_t (*next_uint32)(void* state);
  double (*next_double)(void* state);
};

// The method draws the same numbers as on Linux, or raises an error for a parameter of more than 32 bits.
#define WIDEN_RESULT(name, numbered_name)                                                                         \
  ORIGINAL_METHOD(METHOD(numbered_name)) PyObject* original_##name(PyObject*, PyObject**, Py_ssize_t, PyObject*); \
  REPLACES_METHOD(METHOD(numbered_name))                                                                          \
  PyObject* name(PyObject* self, PyObject** arguments, Py_ssize_t count, PyObject* names) {                       \
    return widen(original_##name(self, arguments, count, names));                                                 \
  }

WIDEN_RESULT(choice, 35choice)
WIDEN_RESULT(binomial, 87binomial)
WIDEN_RESULT(multinomial, 103multinomial)
WIDEN_RESULT(permutation, 109permutation)

// The other discrete distributions draw 64 bits, and end with this.
REPLACES(__pyx_f_5numpy_6random_6mtrand_int64_to_long) PyObject* keep_int64(PyObject* result) {
  return PyLong_Check(result) || array_number(result) == INT64 ? Py_NewRef(result) : PyNumber_Long(result);
}

// Returns its place among the arguments, or -1.
static Py_ssize_t find_keyword(const char* name, Py_ssize_t count, PyObject* names) {
  for (Py_ssize_t place = 0; names && place < PyTuple_GET_SIZE(names); place++) {
    if (PyUnicode_EqualToUTF8(PyTuple_GET_ITEM(names, place), name)) return count + place;
  }
  return -1;
}

static PyObject* with_dtype_added(PyObject* names) {
  static PyObject* only_dtype;
  if (!only_dtype) only_dtype = Py_BuildValue("(N)", PyUnicode_InternFromString("dtype"));
  return names && only_dtype ? PySequence_Concat(names, only_dtype) : Py_XNewRef(only_dtype);
}

ORIGINAL_METHOD(METHOD(31randint)) PyObject* original_randint(PyObject*, PyObject**, Py_ssize_t, PyObject*);

// numpy takes `dtype=int`, which is the default, for C's `long`.
REPLACES_METHOD(METHOD(31randint))
PyObject* randint(PyObject* self, PyObject** arguments, Py_ssize_t count, PyObject* names) {
  Py_ssize_t total = count + (names ? PyTuple_GET_SIZE(names) : 0);
  Py_ssize_t dtype_place = count > DTYPE_PLACE ? DTYPE_PLACE : find_keyword("dtype", count, names);
  bool is_other_type = dtype_place >= 0 && arguments[dtype_place] != (PyObject*)int_type;
  if (is_other_type || total > DTYPE_PLACE + 1) return original_randint(self, arguments, count, names);

  PyObject* changed[DTYPE_PLACE + 2];
  for (Py_ssize_t place = 0; place < total; place++) changed[place] = arguments[place];
  changed[dtype_place >= 0 ? dtype_place : total] = (PyObject*)integer_dtypes[INT64];
  names = dtype_place >= 0 ? Py_XNewRef(names) : with_dtype_added(names);
  if (PyErr_Occurred()) return NULL;
  PyObject* result = original_randint(self, changed, count, names);
  Py_XDECREF(names);
  if (result && is_scalar_of(result, INT64)) Py_SETREF(result, PyNumber_Long(result));
  return result;
}

// For `tomaxint`.
REPLACES(npy_legacy_random_positive_int) int64_t draw_positive(struct bit_generator* bits) {
  return bits->next_uint64(bits->state) >> 1;
}

ORIGINAL(legacy_random_geometric) int64_t original_draw_geometric(struct bit_generator* bits, double chance);
REPLACES(legacy_random_geometric) int64_t draw_geometric(struct bit_generator* bits, double chance) {
  if (chance >= 1.0 / 3) return original_draw_geometric(bits, chance);
  return ceil(log1p(-bits->next_double(bits->state)) / log(1 - chance));
}

// Devroye's rejection method. numpy's version rejects what does not fit a `long`, which changes all later numbers.
REPLACES(legacy_random_zipf) int64_t draw_zipf(struct bit_generator* bits, double exponent) {
  double shape = exponent - 1, ratio_at_one = pow(2, shape);
  for (;;) {
    double candidate = floor(pow(1 - bits->next_double(bits->state), -1 / shape));
    double height = bits->next_double(bits->state);
    if (candidate < 1 || candidate > 0x1p63) continue;
    double ratio = pow(1 + 1 / candidate, shape);
    if (height * candidate * (ratio - 1) / (ratio_at_one - 1) <= ratio / ratio_at_one) return candidate;
  }
}

#define GENERATOR_CHOICE __pyx_pw_5numpy_6random_10_generator_9Generator_27choice
ORIGINAL_METHOD(GENERATOR_CHOICE) PyObject* original_generator_choice(PyObject*, PyObject**, Py_ssize_t, PyObject*);

static bool is_large_integer(PyObject* value) {
  if (!PyLong_Check(value) && !is_scalar_of(value, INT64) && !is_scalar_of(value, UINT64)) return false;
  int overflow;
  PyLong_AsLongAndOverflow(value, &overflow);
  return overflow > 0;
}

// Without replacement, it counts through the population in an `intp`, and then hangs or draws from too few.
REPLACES_METHOD(GENERATOR_CHOICE)
PyObject* generator_choice(PyObject* self, PyObject** arguments, Py_ssize_t count, PyObject* names) {
  Py_ssize_t place = count > 0 ? 0 : find_keyword("a", count, names);
  if (place < 0 || !is_large_integer(arguments[place])) return original_generator_choice(self, arguments, count, names);

  PyObject* function = PyImport_ImportModuleAttrString("_forkflush.patches.integers", "choose_from_many");
  PyObject* method = function ? PyMethod_New(function, self) : NULL;
  PyObject* result = method ? PyObject_Vectorcall(method, arguments, count, names) : NULL;
  Py_XDECREF(function);
  Py_XDECREF(method);
  return result;
}
