// Adds POSIX's signals to ISO C's.
#ifndef _FORKFLUSH_SIGNAL_H
#define _FORKFLUSH_SIGNAL_H
#include_next <signal.h>

#define __NEED_pid_t
#define __NEED_sigset_t
#define __NEED_size_t
#include <bits/alltypes.h>

// There are no real-time signals.
#undef _NSIG
#define _NSIG 32

#define SIG_BLOCK 0
#define SIG_UNBLOCK 1
#define SIG_SETMASK 2

#define SA_NOCLDSTOP 1
#define SA_SIGINFO 4
#define SA_ONSTACK 0x08000000
#define SA_RESTART 0x10000000
#define SA_NODEFER 0x40000000
#define SA_RESETHAND 0x80000000

// The sandbox does not say who sent a signal or why, so a program that asks does not compile.
typedef struct {
  int si_signo;
} siginfo_t;

struct sigaction {
  __extension__ union {
    void (*sa_handler)(int);
    void (*sa_sigaction)(int, siginfo_t*, void*);
  };
  sigset_t sa_mask;
  int sa_flags;
};

// Test frameworks set up a stack on which to report a crash. No handler runs after a crash here, so it is never used.
typedef struct {
  void* ss_sp;
  int ss_flags;
  size_t ss_size;
} stack_t;

#define SS_ONSTACK 1
#define SS_DISABLE 2
#define MINSIGSTKSZ 2048
#define SIGSTKSZ 8192

// A loop that only computes until a handler sets a flag would never end.
#define __WARN_OF_BUSY_LOOPS_IF(condition)                                                                             \
  __attribute__((diagnose_if(condition,                                                                                \
                             "in this sandbox, a handler runs only when the program reads, writes, waits or reads a "  \
                             "clock. A loop that only computes is never interrupted, so call clock() in it",           \
                             "warning")))

#ifdef __cplusplus
extern "C" {
#endif
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wgcc-compat"
void (*signal(int __signal, void (*__handler)(int)))(int)
    __WARN_OF_BUSY_LOOPS_IF(__signal == SIGALRM && __handler != SIG_DFL && __handler != SIG_IGN);
int sigaction(int __signal, const struct sigaction*, struct sigaction*) __WARN_OF_BUSY_LOOPS_IF(__signal == SIGALRM);
#pragma clang diagnostic pop

int kill(pid_t, int);
int killpg(pid_t, int);

int sigemptyset(sigset_t*);
int sigfillset(sigset_t*);
int sigaddset(sigset_t*, int);
int sigdelset(sigset_t*, int);
int sigismember(const sigset_t*, int);

int sigprocmask(int, const sigset_t*, sigset_t*);
int sigpending(sigset_t*);
int sigsuspend(const sigset_t*);
int sigaltstack(const stack_t*, stack_t*);
#ifdef __cplusplus
}
#endif
#endif
