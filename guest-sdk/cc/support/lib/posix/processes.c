// Process ids, and sending a signal to one.
#include <unistd.h>

#include "internal.h"

static struct ids own_ids(void) {
  struct ids ids;
  __forkflush_process_id(&ids);
  return ids;
}

PUBLIC pid_t getpid(void) { return own_ids().process; }

PUBLIC pid_t getppid(void) { return own_ids().parent; }

PUBLIC pid_t getpgrp(void) { return own_ids().group; }

static int send_signal(pid_t pid, int number) {
  int error = __forkflush_process_kill(pid, number);
  // The caller may be among those that got it.
  run_handlers();
  return result_of(error);
}

PUBLIC int kill(pid_t pid, int number) { return send_signal(pid, number); }

PUBLIC int killpg(pid_t group, int number) { return group < 0 ? result_of(EINVAL) : send_signal(-group, number); }

PUBLIC int raise(int number) { return send_signal(own_ids().process, number); }
