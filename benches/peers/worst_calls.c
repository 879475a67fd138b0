// Makes the calls that its argument names, in the way that costs the host most, until its time or its disk runs out.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wasi/api.h>

#define IMPORT(name) __attribute__((import_module("forkflush"), import_name(#name))) int name
#define FOREVER for (unsigned n = 0;; ++n)
#define CASE(name) if (!strcmp(argv[1], name))
#define WASI(name, ...) __wasi_##name(__VA_ARGS__)
#define DATA(...) ((const void*)(__VA_ARGS__))

enum { ROOT_SEARCH_START = 3, STORED_BYTES = 256 << 20, STORED_NAMES = 50000, DEPTH = 120 };

static uint8_t buffer[16 << 20];
static uint64_t result[8];
static __wasi_size_t* const count = (__wasi_size_t*)result;
static __wasi_fd_t root;
static char path[4096], other[4096];

static uint64_t scatter(unsigned n, uint64_t range) { return (n * 0x9E3779B97F4A7C15u >> 20) % range; }

static const char* numbered(char* text, const char* prefix, unsigned n) {
  char* end = stpcpy(text, prefix);
  do
    *end++ = '0' + n % 10;
  while (n /= 10);
  *end = 0;
  return text;
}

// Ends the program at a limit on space, which leaves what is left to the snapshot.
static void check(int error) {
  if (error == __WASI_ERRNO_NOSPC)
    exit(0);
  if (error) {
    fprintf(stderr, "error %d\n", error);
    exit(1);
  }
}

static __wasi_fd_t open_file(const char* name, __wasi_oflags_t how) {
  __wasi_fd_t fd;
  __wasi_rights_t rights = __WASI_RIGHTS_FD_READ | (how & __WASI_OFLAGS_DIRECTORY ? 0 : __WASI_RIGHTS_FD_WRITE);
  check(WASI(path_open, root, 0, name, how, rights, 0, 0, &fd));
  return fd;
}

static void write_at(__wasi_fd_t fd, const void* bytes, size_t length, uint64_t offset) {
  check(WASI(fd_pwrite, fd, &(__wasi_ciovec_t){bytes, length}, 1, offset, count));
}

static void save(const char* name, const void* bytes, size_t length) {
  __wasi_fd_t fd = open_file(name, __WASI_OFLAGS_CREAT | __WASI_OFLAGS_TRUNC);
  write_at(fd, bytes, length, 0);
  check(WASI(fd_close, fd));
}

static const __wasi_iovec_t* single_bytes(void) {
  static __wasi_iovec_t parts[1024];
  for (int at = 0; at < 1024; ++at)
    parts[at] = (__wasi_iovec_t){buffer + 64 * at, 1};
  return parts;
}

// Leaves the deepest directory's name in `path`.
static void make_deep_directory(void) {
  for (int level = 0; level < DEPTH; ++level)
    check(WASI(path_create_directory, root, strcat(path, level ? "/d" : "d")));
}

static void environment_and_clocks(char** argv) {
  static __wasi_subscription_t timers[1000];
  static __wasi_event_t events[1000];
  CASE("args_get") FOREVER check(WASI(args_get, (uint8_t**)buffer, buffer + (1 << 20)));
  CASE("args_sizes_get") FOREVER check(WASI(args_sizes_get, count, count));
  CASE("environ_get") FOREVER check(WASI(environ_get, (uint8_t**)buffer, buffer + (1 << 20)));
  CASE("environ_sizes_get") FOREVER check(WASI(environ_sizes_get, count, count));
  CASE("clock_time_get") FOREVER check(WASI(clock_time_get, 0, 1, result));
  CASE("clock_res_get") FOREVER check(WASI(clock_res_get, 0, result));
  CASE("random_get, a byte") FOREVER check(WASI(random_get, buffer, 1));
  CASE("random_get, 16 MiB") FOREVER check(WASI(random_get, buffer, sizeof buffer));
  CASE("sched_yield") FOREVER check(WASI(sched_yield));
  CASE("poll_oneoff, a sleep of 1 ns") {
    timers[0].u.u.clock = (__wasi_subscription_clock_t){.id = 1, .timeout = 1};
    FOREVER check(WASI(poll_oneoff, timers, events, 1, count));
  }
  CASE("poll_oneoff, 1,000 timers") FOREVER check(WASI(poll_oneoff, timers, events, 1000, count));
}

static void descriptors(char** argv) {
  __wasi_fd_t fd = open_file("new", __WASI_OFLAGS_CREAT);
  CASE("fd_seek, fd_tell, fd_advise, fd_sync and fd_datasync") FOREVER {
    check(WASI(fd_seek, fd, n, __WASI_WHENCE_END, result) | WASI(fd_tell, fd, result) | WASI(fd_advise, fd, 0, 0, 0));
    check(WASI(fd_sync, fd) | WASI(fd_datasync, fd));
  }
  CASE("the status, flags and times of a descriptor") FOREVER {
    check(WASI(fd_fdstat_get, fd, (void*)buffer) | WASI(fd_filestat_get, fd, (void*)buffer));
    check(WASI(fd_fdstat_set_flags, fd, 0) | WASI(fd_filestat_set_times, fd, n, n, 5));
    check(WASI(fd_prestat_get, root, (void*)buffer) | WASI(fd_prestat_dir_name, root, buffer, 1));
  }
  CASE("path_open, fd_renumber and fd_close") FOREVER {
    check(WASI(fd_renumber, open_file("new", 0), fd) | WASI(fd_close, open_file("new", 0)));
  }
  CASE("fd_write, single bytes to stdout") {
    const __wasi_iovec_t* parts = single_bytes();
    FOREVER check(WASI(fd_write, 1, DATA(parts), 1024, count));
  }
  CASE("fd_write, single bytes to a file") {
    const __wasi_iovec_t* parts = single_bytes();
    FOREVER check(WASI(fd_write, fd, DATA(parts), 1024, count));
  }
  CASE("fd_read, single bytes of stdin") {
    const __wasi_iovec_t* parts = single_bytes();
    FOREVER check(WASI(fd_read, 0, parts, 1024, count));
  }
  CASE("fd_pwrite, bytes that do not compress") {
    check(WASI(random_get, buffer, 1 << 20));
    FOREVER {
      // Or the store would find that it has these chunks already.
      for (int at = 0; at < 1 << 20; at += 2048)
        memcpy(buffer + at, &n, sizeof n);
      write_at(fd, buffer, 1 << 20, (uint64_t)n << 20);
    }
  }
  CASE("fd_pwrite, scattered bytes in a new file") FOREVER write_at(fd, &n, 1, scatter(n, 32 << 20));
  CASE("fd_filestat_set_size and fd_allocate") FOREVER {
    check(WASI(fd_filestat_set_size, fd, (uint64_t)n << 20));
    WASI(fd_allocate, fd, 0, 1);
  }
}

static void stored_files(char** argv) {
  __wasi_fd_t fd = open_file("large", 0);
  CASE("fd_pread, scattered bytes of a stored file") FOREVER {
    check(WASI(fd_pread, fd, &(__wasi_iovec_t){buffer, 1}, 1, scatter(n, STORED_BYTES), count));
  }
  CASE("fd_read, all of a stored file") FOREVER check(WASI(fd_read, fd, &(__wasi_iovec_t){buffer, 1 << 20}, 1, count));
  CASE("fd_pwrite, scattered bytes in a stored file") FOREVER write_at(fd, &n, 1, scatter(n, STORED_BYTES));
  CASE("path_filestat_get, scattered stored names") FOREVER {
    check(WASI(path_filestat_get, root, 0, numbered(path, "wide/", scatter(n, STORED_NAMES)), (void*)buffer));
  }
  CASE("reading scattered small stored files") FOREVER {
    fd = open_file(numbered(path, "wide/", scatter(n, STORED_NAMES)), 0);
    check(WASI(fd_read, fd, &(__wasi_iovec_t){buffer, 1}, 1, count) | WASI(fd_close, fd));
  }
  CASE("editing scattered small stored files") FOREVER {
    fd = open_file(numbered(path, "wide/", scatter(n, STORED_NAMES)), 0);
    write_at(fd, &n, sizeof n, 0);
    check(WASI(fd_close, fd));
  }
  CASE("fd_readdir, 50,000 names") {
    fd = open_file("wide", __WASI_OFLAGS_DIRECTORY);
    FOREVER check(WASI(fd_readdir, fd, buffer, 64, 0, count));
  }
  CASE("path_unlink_file, scattered stored names") FOREVER {
    WASI(path_unlink_file, root, numbered(path, "wide/", scatter(n, STORED_NAMES)));
  }
}

static void names(char** argv) {
  CASE("path_open, new files") FOREVER save(numbered(path, "f", n), &n, sizeof n);
  CASE("path_create_directory, each with a link in it") FOREVER {
    check(WASI(path_create_directory, root, numbered(path, "d", n)));
    check(WASI(path_symlink, numbered(other, "t", n), root, strcat(path, "/l")));
  }
  CASE("path_create_directory and path_remove_directory") FOREVER {
    check(WASI(path_create_directory, root, "d") | WASI(path_remove_directory, root, "d"));
  }
  CASE("path_link, then writing through the links") {
    __wasi_fd_t fd = open_file("new", __WASI_OFLAGS_CREAT);
    for (int n = 0; n < 1000; ++n)
      check(WASI(path_link, root, 0, "new", root, numbered(path, "l", n)));
    FOREVER write_at(fd, &n, sizeof n, n * sizeof n);
  }
  CASE("path_rename, deep down") {
    make_deep_directory();
    strcat(strcpy(other, path), "x");
    FOREVER check(WASI(path_rename, root, path, root, other) | WASI(path_rename, root, other, root, path));
  }
  CASE("path_filestat_set_times, deep down") {
    make_deep_directory();
    FOREVER check(WASI(path_filestat_set_times, root, 0, path, n, n, 5));
  }
  CASE("path_readlink, and a loop of long symlinks") {
    for (int at = 0; at < 2000; ++at)
      strcat(path, "./");
    check(WASI(path_symlink, strcat(path, "loop"), root, "loop"));
    FOREVER {
      check(WASI(path_readlink, root, "loop", buffer, 4096, count));
      WASI(path_filestat_get, root, 1, "loop", (void*)buffer);
    }
  }
}

static void memory(char** argv) {
  CASE("memory.grow by nothing") FOREVER result[0] += __builtin_wasm_memory_grow(0, 0);
  CASE("memory.grow, touching each page") for (int n = 0; n < 10000; ++n) {
    volatile char* start = (char*)(__builtin_wasm_memory_grow(0, 1) << 16);
    for (int at = 0; at < 1 << 16; at += 4096)
      start[at] = 1;
  }
}

// A component has none of the imports beyond WASI.
#ifndef ONLY_WASI
IMPORT(process_spawn)(const uintptr_t request[12], void* pid);
IMPORT(process_wait)(int pid, int flags, void* ending);
IMPORT(process_kill)(int pid, int signal);
IMPORT(process_id)(void* ids);
IMPORT(signal_action)(int signal, int action, void* previous);
IMPORT(signal_take)(void* mask);
// libc has a function of this name.
__attribute__((import_module("forkflush"), import_name("alarm"))) int set_alarm(uint64_t nanoseconds, uint64_t interval, void* previous);
IMPORT(fd_pipe)(int ends[2]);
IMPORT(fd_dup)(int fd, int target, int is_exact, void* copy);
IMPORT(executable)(const char* path, size_t length, int change, void* bit);
IMPORT(path_executable)(int fd, const char* path, size_t length, int change, void* bit);
IMPORT(fd_executable)(int fd, int change, void* bit);
IMPORT(spawn)(const uintptr_t parts[8], uint64_t nanoseconds, void* lengths);
IMPORT(spawn_output)(void* out, void* errors);

// `args` has a NUL after each. The child gets `input` and `output` as its descriptors 0 and 1.
static int start(const char* args, size_t length, int input, int output) {
  int pairs[] = {0, input, 1, output}, pid;
  uintptr_t request[12] = {(uintptr_t)args, strlen(args), (uintptr_t)args, length, [8] = (uintptr_t)pairs, 2, -1};
  check(process_spawn(request, &pid));
  return pid;
}
#define START(args, input, output) start(args, sizeof args, input, output)
#define RUN(args) check(process_wait(START(args, 0, 1), 0, result))

static void copy(int from, int to, size_t length) {
  check(WASI(fd_read, from, &(__wasi_iovec_t){buffer, length}, 1, count));
  check(WASI(fd_write, to, &(__wasi_ciovec_t){buffer, *count}, 1, count));
}

static void pass_round(size_t length) {
  int there[2], back[2];
  check(fd_pipe(there) | fd_pipe(back));
  START("./worst\0echo", there[0], back[1]);
  check(WASI(fd_write, there[1], &(__wasi_ciovec_t){buffer, length}, 1, count));
  FOREVER copy(back[0], there[1], length);
}

// Runs copies of a module, each made new to every cache by a custom section at its end.
static void run_new_modules(const char* name, unsigned salt) {
  __wasi_fd_t fd = open_file(name, 0);
  check(WASI(fd_read, fd, &(__wasi_iovec_t){buffer, sizeof buffer - 16}, 1, count));
  size_t length = *count;
  FOREVER {
    memcpy(buffer + length, "\0\x09\0", 3);
    memcpy(buffer + length + 3, (unsigned[]){salt, n}, 8);
    save("module", buffer, length + 11);
    RUN("./module");
  }
}

static void processes(char** argv) {
  int ends[2];
  CASE("echo") FOREVER copy(0, 1, 1 << 16);
  CASE("nothing") exit(0);
  CASE("fd_pipe") FOREVER check(fd_pipe(ends) | WASI(fd_close, ends[0]) | WASI(fd_close, ends[1]));
  CASE("fd_dup, past 4,000 descriptors") {
    for (int n = 0; n < 4000; ++n)
      check(fd_dup(0, 0, 0, count));
    FOREVER check(fd_dup(0, 0, 0, count) | WASI(fd_close, *count));
  }
  CASE("poll_oneoff, 1,000 empty pipes") {
    static __wasi_subscription_t pipes[1001] = {{.u.u.clock = {.id = 1, .timeout = 100000}}};
    for (int n = 1; n <= 1000; ++n) {
      check(fd_pipe(ends));
      pipes[n].u = (__wasi_subscription_u_t){__WASI_EVENTTYPE_FD_READ, .u.fd_read = {ends[0]}};
    }
    FOREVER check(WASI(poll_oneoff, pipes, (void*)buffer, 1001, count));
  }
  CASE("a byte to and fro between two processes") pass_round(1);
  CASE("64 KiB to and fro") pass_round(1 << 16);
  CASE("the executable bit") {
    __wasi_fd_t fd = open_file("new", 0);
    FOREVER {
      check(executable("/workspace/new", 14, n & 1, result) | path_executable(root, "new", 3, 1, result));
      check(fd_executable(fd, 0, result));
    }
  }
  CASE("signals and process ids") FOREVER {
    check(signal_action(10, 2, result) | process_kill(0, 10) | signal_take(result) | process_id(result));
  }
  CASE("an alarm each nanosecond") {
    check(signal_action(14, 2, result) | set_alarm(1, 1, result));
    FOREVER result[0] += *(volatile uint8_t*)buffer;
  }
  CASE("process_wait without waiting, among 8 processes") {
    check(fd_pipe(ends));
    for (int n = 1; n < 8; ++n)
      START("./empty-reader", ends[0], 1);
    FOREVER check(process_wait(-1, 1, result));
  }
  CASE("process_spawn, an empty module") FOREVER RUN("./empty");
  CASE("process_spawn, this program") FOREVER RUN("./worst\0nothing");
  CASE("process_spawn, Python") FOREVER RUN("python\0-c\0pass");
  CASE("process_spawn, the shell") FOREVER RUN("sh\0-c\0:");
  CASE("process_spawn, the C driver") FOREVER RUN("cc\0-dumpversion");
  CASE("process_spawn and process_kill, Python") FOREVER {
    int pid = START("python\0-c\0while 1: pass", 0, 1);
    check(process_kill(pid, 9) | process_wait(pid, 0, result));
  }
  CASE("process_spawn, 200,000 arguments") {
    strcpy((char*)buffer, "./empty");
    FOREVER check(process_wait(start((char*)buffer, 200000, 0, 1), 0, result));
  }
  CASE("process_spawn, a module that crashes") FOREVER RUN("./crashing");
  CASE("process_spawn, a module that overflows its stack") FOREVER RUN("./overflowing");
  CASE("process_spawn, a module that touches 64 MiB") FOREVER RUN("./touching");
  CASE("process_spawn, a module that nearly fills its stack") FOREVER RUN("./recursing");
  CASE("process_spawn, a C program that touches its second stack") FOREVER RUN("./touching-stack");
  CASE("process_spawn, new empty modules") run_new_modules("empty", atoi(argv[2]));
  CASE("process_spawn, new copies of this program") run_new_modules("worst", atoi(argv[2]));
  CASE("process_spawn, new modules that are refused at their end") run_new_modules("invalid", atoi(argv[2]));
  CASE("process_spawn, new modules with many variables and branches") run_new_modules("branching", atoi(argv[2]));
  CASE("spawn and spawn_output, 1 MiB") FOREVER {
    static const char args[] = "./empty-reader";
    check(spawn((uintptr_t[8]){(uintptr_t)args, sizeof args, [6] = (uintptr_t)buffer, 1 << 20}, -1, result));
    check(spawn_output(buffer, buffer));
  }
}
#endif

int main(int argc, char** argv) {
  __wasi_prestat_t preopen;
  for (root = ROOT_SEARCH_START; WASI(fd_prestat_get, root, &preopen) || preopen.tag; ++root) {}
  environment_and_clocks(argv);
  descriptors(argv);
  stored_files(argv);
  names(argv);
#ifndef ONLY_WASI
  processes(argv);
#endif
  memory(argv);
  return strncmp(argv[1], "memory", 6) != 0;
}
