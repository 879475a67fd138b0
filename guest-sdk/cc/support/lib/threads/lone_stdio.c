// The locks of a FILE, for a program that cannot start a thread. stdio.c has the real ones.
#include <stdio.h>

__attribute__((weak)) void flockfile(FILE* file) {}

__attribute__((weak)) int ftrylockfile(FILE* file) { return 0; }

__attribute__((weak)) void funlockfile(FILE* file) {}
