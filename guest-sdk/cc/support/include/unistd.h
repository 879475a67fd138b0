// Adds pipes, copies of descriptors, the alarm and process ids.
#ifndef _FORKFLUSH_UNISTD_H
#define _FORKFLUSH_UNISTD_H
#include_next <unistd.h>

#define _POSIX_SPAWN _POSIX_VERSION

#ifdef __cplusplus
extern "C" {
#endif
int pipe(int[2]);
int pipe2(int[2], int);
int dup(int);
int dup2(int, int);
int dup3(int, int, int);
unsigned alarm(unsigned);
int pause(void);
pid_t getppid(void);
pid_t getpgrp(void);
#ifdef __cplusplus
}
#endif
#endif
