// Takes the place of WASI's, which is too small to hold a bit for each signal.
#ifndef _FORKFLUSH_SIGSET_T_H
#define _FORKFLUSH_SIGSET_T_H
typedef struct {
  unsigned __bits;
} sigset_t;
#endif
