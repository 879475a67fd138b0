// There is one thread. `#pragma omp` is ignored, so a parallel loop runs in order.
#ifndef _FORKFLUSH_OMP_H
#define _FORKFLUSH_OMP_H
#include <time.h>

static inline int omp_get_thread_num(void) { return 0; }
static inline int omp_get_num_threads(void) { return 1; }
static inline int omp_get_max_threads(void) { return 1; }
static inline int omp_get_num_procs(void) { return 1; }
static inline void omp_set_num_threads(int __count) { (void)__count; }
static inline double omp_get_wtime(void) { return (double)clock() / CLOCKS_PER_SEC; }
#endif
