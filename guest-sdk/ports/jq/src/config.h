/* What jq's `configure` would find out about WASI. This comes before each of its source files. */

/* jq checks the types of some inputs by assertions alone. */
#undef NDEBUG

#define _GNU_SOURCE 1
#define IEEE_8087 1
#define USE_DECNUM 1
#define HAVE___THREAD 1
#define HAVE_ALLOCA_H 1
#define HAVE_GETTIMEOFDAY 1
#define HAVE_GMTIME_R 1
#define HAVE_ISATTY 1
#define HAVE_LIBONIG 1
#define HAVE_LOCALTIME_R 1
#define HAVE_MEMMEM 1
#define HAVE_STRFTIME 1
#define HAVE_STRPTIME 1
#define HAVE_TIMEGM 1

#include <math.h>
#include <time.h>

#define main jq_main
#define gamma lgamma

/* The only time zone is UTC. */
#define tzset()
#define tzname ((const char *[]){"UTC", "UTC"})

static inline size_t strftime_in_utc(char *text, size_t size, const char *format, struct tm *time) {
    time->tm_zone = "UTC";
    return strftime(text, size, format, time);
}
#define strftime strftime_in_utc

/* Only decNumber's traps would raise a signal, and jq turns them off. */
#define _WASI_EMULATED_SIGNAL
#include <signal.h>
#define raise(number) __builtin_trap()
