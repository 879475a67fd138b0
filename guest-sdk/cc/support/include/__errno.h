// WASI's C library was built with one errno for the whole process. Each thread keeps its own by saving it while it waits.
#ifndef __wasilibc___errno_h
#define __wasilibc___errno_h

#ifdef __cplusplus
extern "C" {
#endif
extern int errno;
#define errno errno
#ifdef __cplusplus
}
#endif
#endif
