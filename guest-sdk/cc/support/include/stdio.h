// Adds tmpfile, popen, pclose and the locks of a FILE.
#ifndef _FORKFLUSH_STDIO_H
#define _FORKFLUSH_STDIO_H
// The library declares its own only to say that it has none.
#define tmpfile __absent_tmpfile
#include_next <stdio.h>
#undef tmpfile

#ifdef __cplusplus
extern "C" {
#endif
FILE* tmpfile(void);
FILE* popen(const char*, const char*);
int pclose(FILE*);
void flockfile(FILE*);
int ftrylockfile(FILE*);
void funlockfile(FILE*);
#ifdef __cplusplus
}
#endif
#endif
