// Adds pthread_exit.
#ifndef _FORKFLUSH_PTHREAD_H
#define _FORKFLUSH_PTHREAD_H
#include_next <pthread.h>

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((__noreturn__)) void pthread_exit(void*);
#ifdef __cplusplus
}
#endif
#endif
