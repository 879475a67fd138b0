// posix_spawn. With no fork, the file actions are carried out in the caller, on a list of what the child is to get.
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

// The child's descriptors.
struct table {
  struct descriptor_pair* pairs;
  int count;
  // The caller's descriptors that were opened only for the child.
  int* opened;
  int opened_count;
};

static struct descriptor_pair* find(struct table* table, int in_child) {
  for (int at = 0; at < table->count; ++at)
    if (table->pairs[at].in_child == in_child)
      return &table->pairs[at];
  return NULL;
}

static void drop(struct table* table, int in_child) {
  struct descriptor_pair* pair = find(table, in_child);
  if (pair)
    *pair = table->pairs[--table->count];
}

static void put(struct table* table, int in_child, int in_caller) {
  drop(table, in_child);
  table->pairs[table->count++] = (struct descriptor_pair){in_child, in_caller};
}

// The C library's descriptor for `/` does not count: the child gets one of its own.
static bool is_inheritable(int fd) {
  __wasi_prestat_t preopen;
  return __forkflush_is_open(fd) && (__wasi_fd_prestat_get(fd, &preopen) || preopen.tag != __WASI_PREOPENTYPE_DIR);
}

// Starts with all that is open, even if it closes on exec, since an action may still copy that.
static int start_table(struct table* table, int action_count) {
  int bound = __forkflush_descriptor_bound();
  table->pairs = calloc(bound + action_count + 1, sizeof *table->pairs);
  table->opened = calloc(action_count + 1, sizeof *table->opened);
  if (!table->pairs || !table->opened)
    return ENOMEM;
  for (int fd = 0; fd < bound; ++fd)
    if (is_inheritable(fd))
      table->pairs[table->count++] = (struct descriptor_pair){fd, fd};
  return 0;
}

static void free_table(struct table* table) {
  for (int at = 0; at < table->opened_count; ++at)
    close(table->opened[at]);
  free(table->pairs);
  free(table->opened);
}

static int carry_out(const struct __file_action* action, struct table* table) {
  switch (action->kind) {
  case OPEN: {
    int fd = open(action->path, action->flags);
    if (fd < 0)
      return errno;
    table->opened[table->opened_count++] = fd;
    put(table, action->fd, fd);
    return 0;
  }
  case CLOSE:
    drop(table, action->fd);
    return 0;
  case COPY: {
    struct descriptor_pair* source = find(table, action->source);
    if (!source)
      return EBADF;
    put(table, action->fd, source->in_caller);
    return 0;
  }
  case CHANGE_DIRECTORY:
    return chdir(action->path) ? errno : 0;
  }
}

// The last action that sets a descriptor decides. Without one, the caller's flag does.
static bool closes_on_exec(int in_child, const posix_spawn_file_actions_t* list) {
  for (int at = list->__count - 1; at >= 0; --at) {
    const struct __file_action* action = &list->__actions[at];
    if (action->fd == in_child && (action->kind == OPEN || action->kind == COPY))
      return action->flags & O_CLOEXEC;
  }
  return __forkflush_closes_on_exec(in_child);
}

static int fill_table(struct table* table, const posix_spawn_file_actions_t* list) {
  int error = start_table(table, list->__count);
  for (int at = 0; at < list->__count && !error; ++at)
    error = carry_out(&list->__actions[at], table);
  for (int at = table->count - 1; at >= 0; --at)
    if (closes_on_exec(table->pairs[at].in_child, list))
      drop(table, table->pairs[at].in_child);
  return error;
}

static bool is_program(const char* path) {
  struct stat status;
  return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

// Returns a path in `buffer` or, if PATH has no such program, the name itself: it may be one of the shell's commands.
static const char* search_path(const char* name, char buffer[PATH_MAX]) {
  const char* rest = getenv("PATH");
  while (rest) {
    int length = strcspn(rest, ":");
    int needed = length ? snprintf(buffer, PATH_MAX, "%.*s/%s", length, rest, name)
                        : snprintf(buffer, PATH_MAX, "./%s", name);
    if (needed < PATH_MAX && is_program(buffer))
      return buffer;
    rest = rest[length] ? rest + length + 1 : NULL;
  }
  return name;
}

// The texts one after another, each with its NUL. The address is null if there is no memory.
static struct span join(char* const texts[]) {
  size_t size = 0;
  for (int at = 0; texts && texts[at]; ++at)
    size += strlen(texts[at]) + 1;
  char* joined = malloc(size + 1);
  char* end = joined;
  for (int at = 0; joined && texts && texts[at]; ++at)
    end = stpcpy(end, texts[at]) + 1;
  return (struct span){joined, size};
}

static int apply_attributes(struct spawn_request* request, const posix_spawnattr_t* attributes) {
  // A mask is kept by the program that has it, so every child starts with an empty one.
  if (attributes->__flags & POSIX_SPAWN_SETSIGMASK && attributes->__mask.__bits)
    return ENOTSUP;
  if (attributes->__flags & POSIX_SPAWN_SETPGROUP)
    request->group = attributes->__group;
  if (attributes->__flags & POSIX_SPAWN_SETSIGDEF)
    request->default_signals = attributes->__default_signals.__bits;
  return 0;
}

// Completes the request with the program and the present directory, and makes it.
static int start_program(pid_t* pid, const char* program, bool searches, struct spawn_request request) {
  char path[PATH_MAX], directory[PATH_MAX];
  if (!*program)
    return ENOENT;
  if (!strchr(program, '/') && searches) {
    program = search_path(program, path);
  } else if (!strchr(program, '/')) {
    // The sandbox would take a bare name for a command's.
    if (snprintf(path, sizeof path, "./%s", program) >= PATH_MAX)
      return ENAMETOOLONG;
    program = path;
  }
  if (!getcwd(directory, sizeof directory))
    return errno;
  request.program = (struct span){program, strlen(program)};
  request.cwd = (struct span){directory, strlen(directory)};
  pid_t child;
  int error = __forkflush_process_spawn(&request, &child);
  if (!error && pid)
    *pid = child;
  return error;
}

static int spawn(pid_t* pid, const char* program, bool searches, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const args[], char* const env[]) {
  static const posix_spawn_file_actions_t no_actions;
  char own_directory[PATH_MAX];
  if (!getcwd(own_directory, sizeof own_directory))
    return errno;
  struct spawn_request request = {.args = join(args), .env = join(env), .group = SAME_GROUP};
  struct table table = {0};

  int error = request.args.address && request.env.address ? 0 : ENOMEM;
  if (!error && attributes)
    error = apply_attributes(&request, attributes);
  if (!error)
    error = fill_table(&table, actions ? actions : &no_actions);
  if (!error) {
    request.descriptor_pairs = (struct span){table.pairs, table.count};
    error = start_program(pid, program, searches, request);
  }

  // An action may have changed the directory.
  if (actions)
    chdir(own_directory);
  free_table(&table);
  free((void*)request.args.address);
  free((void*)request.env.address);
  return error;
}

PUBLIC int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                       const posix_spawnattr_t* attributes, char* const args[], char* const env[]) {
  return spawn(pid, path, false, actions, attributes, args, env);
}

PUBLIC int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                        const posix_spawnattr_t* attributes, char* const args[], char* const env[]) {
  return spawn(pid, name, true, actions, attributes, args, env);
}
