// Handlers and the signal mask. The sandbox has no mask, so a blocked signal is caught, and held here.
#include "internal.h"

static struct sigaction actions[NSIG];
static uint32_t blocked, pending;

// Only their addresses matter.
void __SIG_IGN(int number) {}
void __SIG_ERR(int number) { __builtin_trap(); }

static void collect_pending(void) {
  uint32_t caught = 0;
  __forkflush_signal_take(&caught);
  pending |= caught;
}

static int tell_sandbox(int number) {
  int action = ACTION_CATCH, previous;
  if (actions[number].sa_handler == SIG_IGN)
    action = ACTION_IGNORE;
  else if (actions[number].sa_handler == SIG_DFL && !(blocked & signal_bit(number)))
    action = ACTION_DEFAULT;
  return __forkflush_signal_action(number, action, &previous);
}

static void set_blocked(uint32_t signals) {
  signals &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
  uint32_t changed = blocked ^ signals;
  blocked = signals;
  collect_pending();
  for (int number = 1; number < NSIG; ++number)
    if (changed & signal_bit(number) && actions[number].sa_handler == SIG_DFL)
      tell_sandbox(number);
}

static enum interruption deliver(int number) {
  struct sigaction action = actions[number];
  if (action.sa_handler == SIG_IGN)
    return NO_HANDLER_RAN;
  if (action.sa_handler == SIG_DFL) {
    // It was caught only because it was blocked.
    struct ids ids;
    __forkflush_process_id(&ids);
    __forkflush_process_kill(ids.process, number);
    return NO_HANDLER_RAN;
  }

  uint32_t before = blocked;
  set_blocked(before | action.sa_mask.__bits | (action.sa_flags & SA_NODEFER ? 0 : signal_bit(number)));
  if (action.sa_flags & SA_RESETHAND) {
    actions[number] = (struct sigaction){.sa_handler = SIG_DFL};
    tell_sandbox(number);
  }
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(number, &(siginfo_t){.si_signo = number}, NULL);
  else
    action.sa_handler(number);
  set_blocked(before);
  return action.sa_flags & SA_RESTART ? RESTART_CALL : FAIL_CALL;
}

static enum interruption deliver_all(void) {
  enum interruption strongest = NO_HANDLER_RAN;
  collect_pending();
  while (pending & ~blocked) {
    int number = __builtin_ctz(pending & ~blocked);
    pending &= ~signal_bit(number);
    enum interruption asked = deliver(number);
    if (asked > strongest)
      strongest = asked;
  }
  return strongest;
}

// On first use, learns which signals the parent left ignored.
static void start(void) {
  if (__forkflush_handler_runner)
    return;
  __forkflush_handler_runner = deliver_all;
  for (int number = 1; number < NSIG; ++number) {
    int action;
    if (!__forkflush_signal_action(number, ACTION_ASK, &action) && action == ACTION_IGNORE)
      actions[number].sa_handler = SIG_IGN;
  }
}

uint32_t __forkflush_swap_blocked(uint32_t signals) {
  start();
  uint32_t before = blocked;
  set_blocked(signals);
  return before;
}

static int change_action(int number, const struct sigaction* wanted, struct sigaction* previous) {
  if (!is_signal(number) || (wanted && (number == SIGKILL || number == SIGSTOP)))
    return EINVAL;
  start();
  // What came earlier is for the earlier handler.
  deliver_all();
  struct sigaction before = actions[number];
  if (wanted) {
    actions[number] = *wanted;
    int error = tell_sandbox(number);
    if (error) {
      actions[number] = before;
      return error;
    }
    if (wanted->sa_handler == SIG_IGN)
      pending &= ~signal_bit(number);
  }
  if (previous)
    *previous = before;
  return 0;
}

PUBLIC int sigaction(int number, const struct sigaction* wanted, struct sigaction* previous) {
  return result_of(change_action(number, wanted, previous));
}

PUBLIC sighandler_t signal(int number, sighandler_t handler) {
  struct sigaction wanted = {.sa_handler = handler, .sa_flags = SA_RESTART}, previous;
  return result_of(change_action(number, &wanted, &previous)) ? SIG_ERR : previous.sa_handler;
}

PUBLIC sighandler_t bsd_signal(int number, sighandler_t handler) { return signal(number, handler); }

PUBLIC int sigprocmask(int how, const sigset_t* signals, sigset_t* previous) {
  start();
  // What came earlier was not blocked yet.
  deliver_all();
  uint32_t before = blocked;
  if (signals && how == SIG_BLOCK)
    set_blocked(before | signals->__bits);
  else if (signals && how == SIG_UNBLOCK)
    set_blocked(before & ~signals->__bits);
  else if (signals && how == SIG_SETMASK)
    set_blocked(signals->__bits);
  else if (signals)
    return result_of(EINVAL);
  if (previous)
    previous->__bits = before;
  deliver_all();
  return 0;
}

PUBLIC int sigpending(sigset_t* signals) {
  run_handlers();
  signals->__bits = pending;
  return 0;
}

PUBLIC int sigaltstack(const stack_t* wanted, stack_t* previous) {
  static stack_t stack = {.ss_flags = SS_DISABLE};
  stack_t before = stack;
  if (wanted)
    stack = *wanted;
  if (previous)
    *previous = before;
  return 0;
}
