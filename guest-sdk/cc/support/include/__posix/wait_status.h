// How a child ended, encoded as on Linux: its exit code in the second byte, or its signal in the first.
#ifndef _FORKFLUSH_WAIT_STATUS_H
#define _FORKFLUSH_WAIT_STATUS_H

#define WNOHANG 1
// No process can be suspended, so these two options have nothing to report.
#define WUNTRACED 2
#define WCONTINUED 8

#define WTERMSIG(status) ((status) & 0x7f)
#define WEXITSTATUS(status) (((status) >> 8) & 0xff)
#define WIFEXITED(status) (WTERMSIG(status) == 0)
#define WIFSIGNALED(status) (WTERMSIG(status) != 0 && WTERMSIG(status) != 0x7f)
#define WCOREDUMP(status) ((status) & 0x80)
#define WIFSTOPPED(status) (((status) & 0xff) == 0x7f)
#define WSTOPSIG(status) WEXITSTATUS(status)
#define WIFCONTINUED(status) ((status) == 0xffff)
#endif
