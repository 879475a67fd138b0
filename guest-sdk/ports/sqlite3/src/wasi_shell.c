/* SQLite's shell, with stand-ins for what WASI lacks. `system` is in main.rs. */

/* Without these, the headers refuse to be included. */
#define _WASI_EMULATED_SIGNAL
#define _WASI_EMULATED_PROCESS_CLOCKS

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

/* For `.timer`. In the sandbox, every clock reads the same time. */
static int usage_from_clock(struct rusage *usage) {
    memset(usage, 0, sizeof *usage);
    return gettimeofday(&usage->ru_utime, NULL);
}

#define getrusage(who, usage) usage_from_clock(usage)
#define getpid() 1
#define signal(number, handler)
#define raise(number)
#define main sqlite3_main

#include "shell.c"
