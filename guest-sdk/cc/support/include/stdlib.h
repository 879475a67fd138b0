// Adds temporary files, and the macros that read what system() returns.
#ifndef _FORKFLUSH_STDLIB_H
#define _FORKFLUSH_STDLIB_H
#include_next <stdlib.h>
#include <__posix/wait_status.h>

#ifdef __cplusplus
extern "C" {
#endif
int mkstemp(char*);
int mkstemps(char*, int);
int mkostemp(char*, int);
char* mkdtemp(char*);
#ifdef __cplusplus
}
#endif
#endif
