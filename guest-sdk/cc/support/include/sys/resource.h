// Programs raise their stack's limit out of habit. Here it is large already, and cannot be changed.
#ifndef _FORKFLUSH_SYS_RESOURCE_H
#define _FORKFLUSH_SYS_RESOURCE_H
#include_next <sys/resource.h>

typedef unsigned long long rlim_t;
struct rlimit {
  rlim_t rlim_cur, rlim_max;
};
#define RLIMIT_STACK 3
#define RLIM_INFINITY (~0ULL)

static inline int getrlimit(int __resource, struct rlimit* __limit) {
  __limit->rlim_cur = __limit->rlim_max = __resource == RLIMIT_STACK ? 256 << 20 : RLIM_INFINITY;
  return 0;
}

static inline int setrlimit(int __resource, const struct rlimit* __limit) {
  (void)__limit;
  return __resource == RLIMIT_STACK ? 0 : -1;
}
#endif
