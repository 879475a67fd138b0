// The sandbox's calls beyond WASI. Each returns an error number. A program imports only those that it can reach.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define IMPORT(name) __attribute__((import_module("forkflush"), import_name(#name))) int __forkflush_##name

struct span {
  const void* address;
  size_t count;
};

struct descriptor_pair {
  int in_child, in_caller;
};

enum { SAME_GROUP = -1 };
struct spawn_request {
  struct span program, args, env, cwd, descriptor_pairs;
  int group;
  uint32_t default_signals;
};
IMPORT(process_spawn)(const struct spawn_request* request, int* pid);

enum { DO_NOT_WAIT = 1 };
struct ending {
  int pid, exit_code, signal;
};
IMPORT(process_wait)(int pid, int flags, struct ending* result);

struct ids {
  int process, parent, group;
};
IMPORT(process_id)(struct ids* result);
IMPORT(process_kill)(int pid, int signal);

enum { ACTION_DEFAULT, ACTION_IGNORE, ACTION_CATCH, ACTION_ASK };
IMPORT(signal_action)(int signal, int action, int* previous);
IMPORT(signal_take)(uint32_t* mask);
IMPORT(alarm)(uint64_t nanoseconds, uint64_t interval, uint64_t* previous);

enum { DUP_LOWEST_FREE, DUP_EXACT };
IMPORT(fd_pipe)(int ends[2]);
IMPORT(fd_dup)(int fd, int target, int how, int* result);

enum { BIT_CLEAR, BIT_SET, BIT_ASK };
IMPORT(path_executable)(int directory, const char* path, size_t length, int change, int* result);
IMPORT(fd_executable)(int fd, int change, int* result);

IMPORT(thread_spawn)(void* stack_top, void* argument, int* number);
IMPORT(thread_wait)(const void* key, int64_t nanoseconds);
IMPORT(thread_wake)(const void* key, int count);
IMPORT(thread_interrupt)(volatile int* word, int bits);
