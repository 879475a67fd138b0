// Threads are cooperative, so a loop that waits for another thread must pass a checkpoint, which lets that one run.
#ifndef _FORKFLUSH_CHECKPOINT_H
#define _FORKFLUSH_CHECKPOINT_H

#ifdef __cplusplus
extern "C" {
#endif
// The sandbox sets this when the running thread has had its turn and another could run.
extern volatile int __forkflush_turn_is_over;
__attribute__((__nothrow__)) void __forkflush_yield(void);
#ifdef __cplusplus
}
#endif

#define __FORKFLUSH_CHECKPOINT() (__builtin_expect(__forkflush_turn_is_over, 0) ? __forkflush_yield() : (void)0)
#endif
