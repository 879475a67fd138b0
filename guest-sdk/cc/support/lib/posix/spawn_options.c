// posix_spawn's file actions and attributes, which are only recorded here.
#include <spawn.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static bool can_be_descriptor(int fd) { return fd >= 0 && fd < MAX_DESCRIPTORS; }

static int add(posix_spawn_file_actions_t* list, struct __file_action action, const char* path) {
  if (!can_be_descriptor(action.fd) || !can_be_descriptor(action.source))
    return EBADF;
  struct __file_action* grown = realloc(list->__actions, (list->__count + 1) * sizeof action);
  if (!grown)
    return ENOMEM;
  list->__actions = grown;
  if (path && !(action.path = strdup(path)))
    return ENOMEM;
  grown[list->__count++] = action;
  return 0;
}

PUBLIC int posix_spawn_file_actions_init(posix_spawn_file_actions_t* list) {
  *list = (posix_spawn_file_actions_t){0};
  return 0;
}

PUBLIC int posix_spawn_file_actions_destroy(posix_spawn_file_actions_t* list) {
  for (int at = 0; at < list->__count; ++at)
    free(list->__actions[at].path);
  free(list->__actions);
  return 0;
}

PUBLIC int posix_spawn_file_actions_addopen(posix_spawn_file_actions_t* list, int fd, const char* path, int flags,
                                            mode_t mode) {
  return add(list, (struct __file_action){OPEN, .fd = fd, .flags = flags}, path);
}

PUBLIC int posix_spawn_file_actions_addclose(posix_spawn_file_actions_t* list, int fd) {
  return add(list, (struct __file_action){CLOSE, .fd = fd}, NULL);
}

PUBLIC int posix_spawn_file_actions_adddup2(posix_spawn_file_actions_t* list, int source, int fd) {
  return add(list, (struct __file_action){COPY, .fd = fd, .source = source}, NULL);
}

PUBLIC int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t* list, const char* path) {
  return add(list, (struct __file_action){CHANGE_DIRECTORY}, path);
}

PUBLIC int posix_spawnattr_init(posix_spawnattr_t* attributes) {
  *attributes = (posix_spawnattr_t){0};
  return 0;
}

PUBLIC int posix_spawnattr_destroy(posix_spawnattr_t* attributes) { return 0; }

PUBLIC int posix_spawnattr_setflags(posix_spawnattr_t* attributes, short flags) {
  int known = POSIX_SPAWN_RESETIDS | POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
              POSIX_SPAWN_USEVFORK;
  if (flags & ~known)
    return EINVAL;
  attributes->__flags = flags;
  return 0;
}

PUBLIC int posix_spawnattr_getflags(const posix_spawnattr_t* attributes, short* flags) {
  *flags = attributes->__flags;
  return 0;
}

PUBLIC int posix_spawnattr_setpgroup(posix_spawnattr_t* attributes, pid_t group) {
  if (group < 0)
    return EINVAL;
  attributes->__group = group;
  return 0;
}

PUBLIC int posix_spawnattr_getpgroup(const posix_spawnattr_t* attributes, pid_t* group) {
  *group = attributes->__group;
  return 0;
}

PUBLIC int posix_spawnattr_setsigdefault(posix_spawnattr_t* attributes, const sigset_t* signals) {
  attributes->__default_signals = *signals;
  return 0;
}

PUBLIC int posix_spawnattr_getsigdefault(const posix_spawnattr_t* attributes, sigset_t* signals) {
  *signals = attributes->__default_signals;
  return 0;
}

PUBLIC int posix_spawnattr_setsigmask(posix_spawnattr_t* attributes, const sigset_t* signals) {
  attributes->__mask = *signals;
  return 0;
}

PUBLIC int posix_spawnattr_getsigmask(const posix_spawnattr_t* attributes, sigset_t* signals) {
  *signals = attributes->__mask;
  return 0;
}
