// system and popen, which hand a command line to the shell.
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

enum { NO_PIPE = -1 };

// A stream that popen has opened.
struct command {
  FILE* stream;
  pid_t pid;
  struct command* next;
};

static struct command* commands;

// The shell gets `pipe_end`, if there is one, as its descriptor `target`.
static int start_shell(pid_t* pid, const char* line, int pipe_end, int target) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = pipe_end == NO_PIPE ? 0 : posix_spawn_file_actions_adddup2(&actions, pipe_end, target);
  char* args[] = {"sh", "-c", (char*)line, NULL};
  if (!error)
    error = posix_spawn(pid, "/bin/sh", &actions, NULL, args, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Returns its status, or -1.
static int wait_for_shell(pid_t pid) {
  int status, error;
  do
    error = __forkflush_wait(&pid, &status, 0);
  while (error == EINTR);
  return error ? result_of(error) : status;
}

PUBLIC int system(const char* line) {
  // This asks whether there is a shell.
  if (!line)
    return 1;
  pid_t pid;
  // A handler for SIGCHLD must not take the shell's status first.
  uint32_t blocked = __forkflush_swap_blocked(signal_bit(SIGCHLD));
  __forkflush_swap_blocked(blocked | signal_bit(SIGCHLD));
  int error = start_shell(&pid, line, NO_PIPE, NO_PIPE);
  int status = error ? result_of(error) : wait_for_shell(pid);
  __forkflush_swap_blocked(blocked);
  run_handlers();
  return status;
}

PUBLIC FILE* popen(const char* line, const char* mode) {
  bool reads = *mode == 'r';
  int ends[2];
  if (result_of(reads || *mode == 'w' ? __forkflush_fd_pipe(ends) : EINVAL))
    return NULL;
  int own_end = ends[reads ? 0 : 1], other_end = ends[reads ? 1 : 0];
  // A later child that held this pipe open would keep pclose waiting.
  __forkflush_set_close_on_exec(own_end, true);
  __forkflush_set_close_on_exec(other_end, true);

  struct command* command = malloc(sizeof *command);
  FILE* stream = command ? fdopen(own_end, reads ? "r" : "w") : NULL;
  int error = stream ? start_shell(&command->pid, line, other_end, reads ? STDOUT_FILENO : STDIN_FILENO) : ENOMEM;
  close(other_end);
  if (error) {
    if (stream)
      fclose(stream);
    else
      close(own_end);
    free(command);
    errno = error;
    return NULL;
  }
  command->stream = stream;
  command->next = commands;
  commands = command;
  return stream;
}

PUBLIC int pclose(FILE* stream) {
  struct command** link = &commands;
  while (*link && (*link)->stream != stream)
    link = &(*link)->next;
  struct command* command = *link;
  if (!command)
    return result_of(ECHILD);
  pid_t pid = command->pid;
  *link = command->next;
  free(command);
  fclose(stream);
  return wait_for_shell(pid);
}
