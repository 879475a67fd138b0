// The module `_forkflush_kernel`: the sandbox's calls beyond WASI, as docs/reference/processes.md defines them.
//
// Each call returns a tuple of an error number and its results. `_forkflush` makes `os` of them.
#include "extension.h"

IMPORT(process_exec)(const struct spawn_request* request);
IMPORT(process_usage)(uint64_t result[3]);

// Takes whether to replace the caller, and then the parts of a request. The lists are bytes, laid out for the kernel.
static PyObject* spawn(PyObject* module, PyObject* args) {
  int replaces, pid = 0;
  struct spawn_request request;
  struct span *program = &request.program, *words = &request.args, *env = &request.env, *cwd = &request.cwd;
  struct span* pairs = &request.descriptor_pairs;
  if (!PyArg_ParseTuple(args, "py#y#y#y#y#iI", &replaces, &program->address, &program->count, &words->address,
                        &words->count, &env->address, &env->count, &cwd->address, &cwd->count, &pairs->address,
                        &pairs->count, &request.group, &request.default_signals)) {
    return NULL;
  }
  pairs->count /= sizeof(struct descriptor_pair);
  int error = replaces ? __forkflush_process_exec(&request) : __forkflush_process_spawn(&request, &pid);
  return Py_BuildValue("ii", error, pid);
}

static PyObject* wait_for_child(PyObject* module, PyObject* args) {
  int pid, flags, error;
  struct ending ending = {0};
  if (!PyArg_ParseTuple(args, "ii", &pid, &flags)) return NULL;
  Py_BEGIN_ALLOW_THREADS;
  error = WAITING(__forkflush_process_wait(pid, flags, &ending));
  Py_END_ALLOW_THREADS;
  if (PyErr_CheckSignals() != 0) return NULL;
  return Py_BuildValue("iiii", error, ending.pid, ending.exit_code, ending.signal);
}

static PyObject* send_signal(PyObject* module, PyObject* args) {
  int target, number;
  if (!PyArg_ParseTuple(args, "ii", &target, &number)) return NULL;
  int error = __forkflush_process_kill(target, number);
  deliver_signals();
  if (PyErr_CheckSignals() != 0) return NULL;
  return Py_BuildValue("(i)", error);
}

static PyObject* ids(PyObject* module, PyObject* unused) {
  struct ids ids;
  int error = __forkflush_process_id(&ids);
  return Py_BuildValue("iiii", error, ids.process, ids.parent, ids.group);
}

static PyObject* usage(PyObject* module, PyObject* unused) {
  uint64_t result[3];
  int error = __forkflush_process_usage(result);
  return Py_BuildValue("iKKK", error, result[0], result[1], result[2]);
}

// Memory never shrinks, so this is its peak too.
static PyObject* memory_bytes(PyObject* module, PyObject* unused) {
  return PyLong_FromUnsignedLongLong((uint64_t)__builtin_wasm_memory_size(0) << 16);
}

// The module's own counts the time for which the process has waited too. `time.process_time` calls this.
REPLACES(__clock) int64_t nanoseconds_computed(void) {
  uint64_t result[3];
  return __forkflush_process_usage(result) == 0 ? result[0] : -1;
}

static PyObject* set_alarm(PyObject* module, PyObject* args) {
  uint64_t delay, interval, left;
  if (!PyArg_ParseTuple(args, "KK", &delay, &interval)) return NULL;
  int error = __forkflush_alarm(delay, interval, &left);
  return Py_BuildValue("iK", error, left);
}

// Nothing wakes it but a signal.
static PyObject* wait_for_signal(PyObject* module, PyObject* unused) {
  static const char key;
  Py_BEGIN_ALLOW_THREADS;
  WAITING(__forkflush_thread_wait(&key, -1));
  Py_END_ALLOW_THREADS;
  return PyErr_CheckSignals() == 0 ? Py_GetConstant(Py_CONSTANT_NONE) : NULL;
}

static PyObject* make_pipe(PyObject* module, PyObject* unused) {
  int ends[2] = {0};
  int error = __forkflush_fd_pipe(ends);
  for (int end = 0; end < 2 && error == 0; end++) note_new_descriptor(ends[end], true);
  return Py_BuildValue("iii", error, ends[0], ends[1]);
}

int __wrap_fcntl(int fd, int command, ...);

static PyObject* control(PyObject* module, PyObject* args) {
  int fd, command, argument;
  if (!PyArg_ParseTuple(args, "iii", &fd, &command, &argument)) return NULL;
  int result = __wrap_fcntl(fd, command, argument);
  return Py_BuildValue("ii", result < 0 ? ERRNO : 0, result);
}

static PyObject* fd_executable(PyObject* module, PyObject* args) {
  int fd, change, bit = 0;
  if (!PyArg_ParseTuple(args, "ii", &fd, &change)) return NULL;
  int error = __forkflush_fd_executable(fd, change, &bit);
  return Py_BuildValue("ii", error, bit);
}

static PyMethodDef functions[] = {
    {"spawn", spawn, METH_VARARGS},
    {"fork", fork_into, METH_O},
    {"other_threads", other_threads, METH_NOARGS},
    {"raise_in_other_threads", raise_in_other_threads, METH_O},
    {"forget_threads", forget_threads, METH_NOARGS},
    {"wait", wait_for_child, METH_VARARGS},
    {"kill", send_signal, METH_VARARGS},
    {"ids", ids, METH_NOARGS},
    {"usage", usage, METH_NOARGS},
    {"memory_bytes", memory_bytes, METH_NOARGS},
    {"alarm", set_alarm, METH_VARARGS},
    {"pause", wait_for_signal, METH_NOARGS},
    {"pipe", make_pipe, METH_NOARGS},
    {"fcntl", control, METH_VARARGS},
    {"descriptors", list_descriptors, METH_NOARGS},
    {"unread_bytes", count_unread_bytes, METH_VARARGS},
    {"add_lock_reset", add_lock_reset, METH_O},
    {"fd_executable", fd_executable, METH_VARARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_forkflush_kernel", .m_methods = functions};

PyObject* make_kernel_module(void) { return PyModuleDef_Init(&definition); }
