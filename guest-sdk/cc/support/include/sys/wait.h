// Waiting for a child.
#ifndef _FORKFLUSH_SYS_WAIT_H
#define _FORKFLUSH_SYS_WAIT_H
#include <__posix/wait_status.h>
#include <signal.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
pid_t wait(int*);
pid_t waitpid(pid_t, int*, int);
#ifdef __cplusplus
}
#endif
#endif
