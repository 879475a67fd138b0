// Adds the macros that read what system() returns.
#include_next <stdlib.h>
#include <__posix/wait_status.h>
