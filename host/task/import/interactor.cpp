// Builds judge.cpp so that it gives up at once, and not at its time limit, if it spins after the solution has ended.
#include <stdio.h>

extern "C" int __real_feof(FILE *file);

// testlib asks this before each character that it reads.
extern "C" int __wrap_feof(FILE *file) {
    static int reads_past_the_end;
    int is_at_end = __real_feof(file);
    if (is_at_end && file == stdin && ++reads_past_the_end > 1000000) {
        fputs("the solution ended too early\n", stderr);
        __builtin_trap();
    }
    return is_at_end;
}

#include "judge.cpp"
