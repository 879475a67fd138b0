// Adds popen and pclose.
#ifndef _FORKFLUSH_STDIO_H
#define _FORKFLUSH_STDIO_H
#include_next <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
FILE* popen(const char*, const char*);
int pclose(FILE*);
#ifdef __cplusplus
}
#endif
#endif
