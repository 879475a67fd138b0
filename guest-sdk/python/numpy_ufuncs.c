// Makes numpy's ufuncs and their reductions pick the loops that they pick on 64-bit Linux.
#include "numpy.h"

#include <string.h>

// In the flags of the array that stands for a Python int.
#define WAS_PYTHON_INT (1 << 30)
// A ufunc with more has no loop for integers.
#define MAX_OPERANDS 16

struct ufunc {
  PyObject_HEAD
  int input_count, output_count, operand_count, identity;
  void *functions, *data;
  int loop_count, flags;
  const char* name;
  // For each loop, the type number of each operand.
  const char* loop_types;
};

// What a loop is picked by. Each list has a place for each operand.
struct request {
  struct ufunc* ufunc;
  struct array** operands;
  // The classes that the caller demands, or NULL. Picking a loop fills in all of them.
  struct dtype_class** signature;
  // Those of the operands.
  struct dtype_class** classes;
  int flags[3];
};

bool ufunc_result_is_intp;

ORIGINAL(promote_and_get_ufuncimpl)
void* original_pick_loop(struct ufunc* ufunc, struct array** operands, struct dtype_class** signature,
                         struct dtype_class** classes, int is_legacy, int has_python_scalars, int is_reduction);

static void* ask_numpy(const struct request* request) {
  return original_pick_loop(request->ufunc, request->operands, request->signature, request->classes, request->flags[0],
                            request->flags[1], request->flags[2]);
}

static bool contains(struct dtype_class** classes, int count, enum type_number number) {
  for (int place = 0; place < count; place++) {
    if (classes[place] == class_of(number)) return true;
  }
  return false;
}

static bool has_loop_with(struct ufunc* ufunc, int place, enum type_number number) {
  for (int loop = 0; loop < ufunc->loop_count; loop++) {
    if (ufunc->loop_types[loop * ufunc->operand_count + place] == number) return true;
  }
  return false;
}

// Many of scipy's special functions have a loop for `intp` and none for `int64`. Returns NULL if none such suits.
static void* pick_intp_loop_for_int64(const struct request* request) {
  struct ufunc* ufunc = request->ufunc;
  struct dtype_class *signature[MAX_OPERANDS] = {}, *classes[MAX_OPERANDS] = {};
  for (int place = 0; place < ufunc->input_count; place++) {
    if (request->classes[place] != class_of(INT64) || has_loop_with(ufunc, place, INT64)) continue;
    if (has_loop_with(ufunc, place, INTP)) signature[place] = class_of(INTP);
  }
  if (!contains(signature, ufunc->input_count, INTP)) return NULL;

  // numpy changes both lists even if it fails, so it is given copies.
  for (int place = 0; place < ufunc->operand_count; place++) {
    if (request->signature[place]) signature[place] = request->signature[place];
    Py_XINCREF(signature[place]);
    classes[place] = (struct dtype_class*)Py_XNewRef(request->classes[place]);
  }
  struct request attempt = *request;
  attempt.signature = signature;
  attempt.classes = classes;
  void* loop = ask_numpy(&attempt);
  for (int place = 0; place < ufunc->operand_count; place++) {
    if (loop) Py_XSETREF(request->signature[place], (struct dtype_class*)Py_NewRef(signature[place]));
    Py_XDECREF(signature[place]);
    Py_XDECREF(classes[place]);
  }
  if (!loop) PyErr_Clear();
  return loop;
}

static bool has_only_python_ints_and_bools(const struct request* request) {
  for (int place = 0; place < request->ufunc->input_count; place++) {
    struct array* operand = request->operands[place];
    if (!operand || !(operand->flags & WAS_PYTHON_INT || operand->dtype->number == BOOL)) return false;
  }
  return true;
}

static int widened_number(struct dtype_class* class) {
  return class->number == INT32 || class->number == INTP ? INT64 : class->number;
}

// Whether there is a loop like the one that was picked, with `int64` for its 32-bit integers.
static bool has_wider_loop(const struct request* request) {
  struct ufunc* ufunc = request->ufunc;
  for (int loop = 0; loop < ufunc->loop_count; loop++) {
    const char* types = ufunc->loop_types + loop * ufunc->operand_count;
    int place = 0;
    while (place < ufunc->operand_count && types[place] == widened_number(request->signature[place])) place++;
    if (place == ufunc->operand_count) return true;
  }
  return false;
}

static void* pick_wider_loop(const struct request* request) {
  for (int place = 0; place < request->ufunc->operand_count; place++) {
    if (widened_number(request->signature[place]) != INT64) continue;
    Py_SETREF(request->signature[place], (struct dtype_class*)Py_NewRef(class_of(INT64)));
  }
  return ask_numpy(request);
}

REPLACES(promote_and_get_ufuncimpl)
void* pick_loop(struct ufunc* ufunc, struct array** operands, struct dtype_class** signature,
                struct dtype_class** classes, int is_legacy, int has_python_scalars, int is_reduction) {
  struct request request = {ufunc, operands, signature, classes, {is_legacy, has_python_scalars, is_reduction}};
  int inputs = ufunc->input_count, count = ufunc->operand_count;
  if (count > MAX_OPERANDS || count == inputs || contains(signature, count, INT32)) return ask_numpy(&request);

  bool has_intp = contains(classes, inputs, INTP) || contains(signature, count, INTP);
  void* loop = contains(classes, inputs, INT64) ? pick_intp_loop_for_int64(&request) : NULL;
  if (loop) return loop;
  loop = ask_numpy(&request);
  if (!loop || !(contains(signature, count, INT32) || contains(signature, count, INTP))) return loop;

  // With an `intp`, only a loop that gives integers matters: a comparison is right as it is.
  bool needs_64_bits = has_intp ? widened_number(signature[inputs]) == INT64 : has_only_python_ints_and_bools(&request);
  if (!needs_64_bits || !has_wider_loop(&request)) return loop;
  // A given output keeps its type, and the cast to it is checked.
  bool is_output_given = operands[inputs] || operands[count - 1];
  ufunc_result_is_intp = has_intp && !is_output_given;
  return pick_wider_loop(&request);
}

ORIGINAL(reducelike_promote_and_resolve)
void* original_pick_reduction(struct ufunc* ufunc, struct array* input, struct array* output,
                              struct dtype_class** signature, int is_uniform, void* dtypes, int casting, char* method);

// Sums and products of small integers and of booleans have 64 bits.
REPLACES(reducelike_promote_and_resolve)
void* pick_reduction(struct ufunc* ufunc, struct array* input, struct array* output, struct dtype_class** signature,
                     int is_uniform, void* dtypes, int casting, char* method) {
  int number = input->dtype->number;
  bool is_small = number >= BOOL && number <= UINTP && number != INTP;
  if (is_small && !signature[0] && !output && (!strcmp(ufunc->name, "add") || !strcmp(ufunc->name, "multiply"))) {
    signature[0] = (struct dtype_class*)Py_NewRef(class_of(input->dtype->kind == 'u' ? UINT64 : INT64));
  }
  return original_pick_reduction(ufunc, input, output, signature, is_uniform, dtypes, casting, method);
}

// Calls nest, through `__array_ufunc__` and arrays of objects. This returns the flag of the call outside.
static bool start_call(void) {
  bool outer_flag = ufunc_result_is_intp;
  ufunc_result_is_intp = false;
  return outer_flag;
}

static PyObject* finish_call(PyObject* result, bool outer_flag) {
  bool is_intp = ufunc_result_is_intp;
  ufunc_result_is_intp = outer_flag;
  // numpy overlooks some failures of the cast to a given output.
  if (result && PyErr_Occurred()) Py_CLEAR(result);
  return is_intp ? narrow_if_it_fits(result) : result;
}

ORIGINAL(ufunc_generic_fastcall)
PyObject* original_call(struct ufunc* ufunc, PyObject** arguments, Py_ssize_t count, PyObject* names, int is_outer);

REPLACES(ufunc_generic_fastcall)
PyObject* call_ufunc(struct ufunc* ufunc, PyObject** arguments, Py_ssize_t count, PyObject* names, int is_outer) {
  // numpy's short cut for one scalar picks its own loop. It is not taken with a list of keywords, even an empty one.
  if (count == 1 && !names && (Py_IS_TYPE(arguments[0], int_type) || is_scalar_of(arguments[0], INTP))) {
    names = Py_GetConstantBorrowed(Py_CONSTANT_EMPTY_TUPLE);
  }
  bool outer_flag = start_call();
  return finish_call(original_call(ufunc, arguments, count, names, is_outer), outer_flag);
}

ORIGINAL(PyUFunc_GenericReduction)
PyObject* original_reduce(struct ufunc* ufunc, PyObject** arguments, Py_ssize_t count, PyObject* names, int kind);

REPLACES(PyUFunc_GenericReduction)
PyObject* reduce(struct ufunc* ufunc, PyObject** arguments, Py_ssize_t count, PyObject* names, int kind) {
  bool outer_flag = start_call();
  return finish_call(original_reduce(ufunc, arguments, count, names, kind), outer_flag);
}

ORIGINAL(ufunc_at) PyObject* original_apply_at(struct ufunc* ufunc, PyObject* arguments);
REPLACES(ufunc_at) PyObject* apply_at(struct ufunc* ufunc, PyObject* arguments) {
  bool outer_flag = start_call();
  return finish_call(original_apply_at(ufunc, arguments), outer_flag);
}
