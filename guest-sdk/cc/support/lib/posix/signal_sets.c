// Sets of signals.
#include "internal.h"

PUBLIC int sigemptyset(sigset_t* set) {
  set->__bits = 0;
  return 0;
}

PUBLIC int sigfillset(sigset_t* set) {
  set->__bits = ~signal_bit(0);
  return 0;
}

PUBLIC int sigaddset(sigset_t* set, int number) {
  if (!is_signal(number))
    return result_of(EINVAL);
  set->__bits |= signal_bit(number);
  return 0;
}

PUBLIC int sigdelset(sigset_t* set, int number) {
  if (!is_signal(number))
    return result_of(EINVAL);
  set->__bits &= ~signal_bit(number);
  return 0;
}

PUBLIC int sigismember(const sigset_t* set, int number) {
  if (!is_signal(number))
    return result_of(EINVAL);
  return (set->__bits & signal_bit(number)) != 0;
}
