// Starts the interpreter as the `python` program does, with all of its options and variables.
#include "extension.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// `_forkflush` and pytest. The runtime's set-up makes that folder from the second, so it alone runs from the second.
#define BUNDLED "/usr/local/lib/python3/bundled"
#define BUNDLED_SOURCES "/usr/local/src/python3"
#define SET_UP_COMMAND "python-set-up"
// The name under which the host starts a live interpreter.
#define LIVE_COMMAND "python-live"
#define FLUSH_FAILED 120
#define INTERRUPT_SIGNAL 2

// The linker would take the plain name for the extension's own constructors.
ORIGINAL(__wasm_call_ctors) void run_constructors(void);
FILE* __fdopen(int fd, const char* mode);
PyConfig* _Py_GetConfig(void);

// CPython's `_PyArgv`.
struct arguments {
  Py_ssize_t count;
  int are_bytes;
  char** bytes;
  wchar_t** wide;
};
PyStatus _Py_PreInitializeFromPyArgv(const PyPreConfig* config, const struct arguments* arguments);

// The module's own versions of these give fixed answers until its own entry point has run.
REPLACES(__wrap___wasi_clock_time_get) int read_clock(int clock, uint64_t precision, uint64_t* result) {
  return __wasi_clock_time_get(clock, precision, result);
}

REPLACES(__wrap___wasi_random_get) int read_random(uint8_t* buffer, size_t length) {
  return __wasi_random_get(buffer, length);
}

ORIGINAL(__wasi_path_filestat_get) int original_path_status(int fd, int flags, const char* path, void* result);
REPLACES(__wrap___wasi_path_filestat_get) int path_status(int fd, int flags, const char* path, void* result) {
  return original_path_status(fd, flags, path, result);
}

REPLACES(__wrap___wasi_fd_filestat_get) int file_status(int fd, __wasi_filestat_t* result) {
  return __wasi_fd_filestat_get(fd, result);
}

// The destructors of C++'s static objects only free memory, and would load each part of the module that has one.
REPLACES(exit) _Noreturn void end_process(int code) {
  fflush(NULL);
  _Exit(code);
}

static void check(PyStatus status) {
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

static const char* base_name(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool is_bundled_command(const char* name) {
  return strcmp(name, "pytest") == 0 || strcmp(name, "pip") == 0 || strcmp(name, "pip3") == 0;
}

// A command such as `pytest` becomes `python BUNDLED/bin/pytest`.
static struct arguments read_arguments(void) {
  __wasi_size_t count, bytes;
  if (__wasi_args_sizes_get(&count, &bytes) != 0) abort();
  char** words = calloc(count + 2, sizeof *words);
  if (__wasi_args_get((uint8_t**)words + 1, malloc(bytes)) != 0) abort();
  const char* command = base_name(words[1]);
  if (!is_bundled_command(command)) return (struct arguments){count, true, words + 1};

  size_t length = sizeof BUNDLED "/bin/" + strlen(command);
  words[0] = "python";
  words[1] = malloc(length);
  snprintf(words[1], length, BUNDLED "/bin/%s", command);
  return (struct arguments){count + 1, true, words};
}

static void initialize(struct arguments arguments) {
  PyPreConfig preconfig;
  PyPreConfig_InitPythonConfig(&preconfig);
  check(_Py_PreInitializeFromPyArgv(&preconfig, &arguments));
  if (PyImport_AppendInittab("_forkflush_kernel", make_kernel_module) != 0) abort();

  static PyConfig config;
  PyConfig_InitPythonConfig(&config);
  for (int place = 0; place < arguments.count; place++) {
    check(PyWideStringList_Append(&config.argv, Py_DecodeLocale(arguments.bytes[place], NULL)));
  }
  check(PyConfig_SetString(&config, &config.home, L"/usr/local"));
  check(PyConfig_SetString(&config, &config.executable, L"/usr/bin/python3"));
  config.pathconfig_warnings = 0;
  // Folders of `__pycache__` would end up in every snapshot and patch.
  config.write_bytecode = 0;
  check(Py_InitializeFromConfig(&config));
}

// Carries out a plan of `_forkflush.start`. Returns whether it ran to its end. SystemExit ends the process in here.
static bool run(PyObject* plan) {
  PyCompilerFlags flags = _PyCompilerFlags_INIT;
  const char* kind;
  PyObject* subject;
  if (!plan || !PyArg_ParseTuple(plan, "sO", &kind, &subject)) {
    PyErr_Print();
    return false;
  }
  if (strcmp(kind, "file") == 0) {
    int fd;
    const char* name;
    if (!PyArg_ParseTuple(subject, "iy", &fd, &name)) abort();
    // With `-i`, SystemExit does not end a program, but it does end the prompt.
    if (fd == 0) _Py_GetConfig()->inspect = 0;
    return PyRun_AnyFileExFlags(__fdopen(fd, "rb"), name, fd != 0, &flags) == 0;
  }
  PyObject* result;
  if (strcmp(kind, "code") == 0) {
    PyObject* globals = PyModule_GetDict(PyDict_GetItemString(PyImport_GetModuleDict(), "__main__"));
    result = PyEval_EvalCode(subject, globals, globals);
  } else {
    result = PyObject_CallNoArgs(subject);
  }
  if (!result) PyErr_Print();
  Py_XDECREF(result);
  return result != NULL;
}

static bool was_interrupted(void) {
  PyObject* error = PySys_GetObject("last_exc");
  return error && strcmp(Py_TYPE(error)->tp_name, "KeyboardInterrupt") == 0;
}

// A shell stops its script only if the program has died of the signal.
static void die_of_interrupt(void) {
  int previous;
  fflush(NULL);
  __forkflush_signal_action(INTERRUPT_SIGNAL, ACTION_DEFAULT, &previous);
  __forkflush_process_kill(process_number(), INTERRUPT_SIGNAL);
}

// Returns to the host with the interpreter still alive.
static int start_live(PyObject* module) {
  PyObject* function = module ? PyObject_CallMethod(module, "prepare_live", NULL) : NULL;
  if (!function) {
    PyErr_Print();
    end_process(1);
  }
  serve_calls_with(function);
  return 0;
}

// The program itself is run from here, so that it has none of our frames below its own.
EXPORT(forkflush_start) int start(void) {
  run_constructors();
  const char* directory = getenv("PWD");
  if (directory) chdir(directory);
  struct arguments arguments = read_arguments();
  initialize(arguments);
  start_main_thread();

  const char* folder = strcmp(arguments.bytes[0], SET_UP_COMMAND) == 0 ? BUNDLED_SOURCES : BUNDLED;
  Py_XDECREF(PyObject_CallMethod(PySys_GetObject("path"), "append", "s", folder));
  PyObject* module = PyImport_ImportModule("_forkflush.start");
  if (strcmp(arguments.bytes[0], LIVE_COMMAND) == 0) return start_live(module);
  const PyConfig* config = _Py_GetConfig();
  PyObject* plan = module ? PyObject_CallMethod(module, "prepare", "uuui", config->run_command, config->run_module,
                                                config->run_filename, config->skip_source_first_line)
                          : NULL;
  // A module that is still referred to at the end has its globals cleared before their destructors run.
  Py_XDECREF(module);
  bool has_succeeded = run(plan);
  Py_XDECREF(plan);
  if (config->inspect && config->interactive) has_succeeded = run(Py_BuildValue("s(iy)", "file", 0, "<stdin>"));

  bool is_interrupted = !has_succeeded && was_interrupted();
  if (Py_FinalizeEx() != 0) end_process(FLUSH_FAILED);
  if (is_interrupted) die_of_interrupt();
  end_process(has_succeeded ? 0 : 1);
}
