// Adds close-on-exec and F_DUPFD.
#ifndef _FORKFLUSH_FCNTL_H
#define _FORKFLUSH_FCNTL_H
#include_next <fcntl.h>

// A bit that WASI's C library does not look at.
#undef O_CLOEXEC
#define O_CLOEXEC 0x20000000
#define F_DUPFD 0
#define F_DUPFD_CLOEXEC 1030

#ifdef __cplusplus
extern "C" {
#endif
// Renamed here and not by the linker, so that freopen, which calls the library's own fcntl, needs no more than WASI.
int fcntl(int, int, ...) __asm__("__forkflush_fcntl");
#ifdef __cplusplus
}
#endif
#endif
