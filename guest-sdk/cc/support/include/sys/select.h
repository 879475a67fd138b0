// WASI's pselect ignores its signal mask.
#ifndef _FORKFLUSH_SYS_SELECT_H
#define _FORKFLUSH_SYS_SELECT_H
#include_next <sys/select.h>

#ifdef __cplusplus
extern "C" {
#endif
// Renamed here and not by the linker, so that select, which calls the library's own pselect, needs no more than WASI.
int pselect(int, fd_set*, fd_set*, fd_set*, const struct timespec*, const sigset_t*) __asm__("__forkflush_pselect");
#ifdef __cplusplus
}
#endif
#endif
