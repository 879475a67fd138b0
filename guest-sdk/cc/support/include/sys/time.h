// Adds the timer that sends SIGALRM. There is none that counts only the process's own time.
#ifndef _FORKFLUSH_SYS_TIME_H
#define _FORKFLUSH_SYS_TIME_H
#include_next <sys/time.h>

#define ITIMER_REAL 0

struct itimerval {
  struct timeval it_interval, it_value;
};

#ifdef __cplusplus
extern "C" {
#endif
int getitimer(int, struct itimerval*);
int setitimer(int, const struct itimerval*, struct itimerval*);
#ifdef __cplusplus
}
#endif
#endif
