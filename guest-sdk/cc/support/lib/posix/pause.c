// Waiting for a signal, alone or beside descriptors.
#include <limits.h>
#include <poll.h>
#include <sys/select.h>
#include <unistd.h>

#include "internal.h"

int library_pselect(int, fd_set*, fd_set*, fd_set*, const struct timespec*, const sigset_t*) __asm__("pselect");

static int wait_for_handler(void) {
  __wasi_subscription_t never = {.u.tag = __WASI_EVENTTYPE_CLOCK,
                                 .u.u.clock = {.id = __WASI_CLOCKID_MONOTONIC, .timeout = UINT64_MAX}};
  __wasi_event_t event;
  __wasi_size_t ready;
  return result_of(__wasi_poll_oneoff(&never, &event, 1, &ready));
}

// Returns the mask to go back to. A null mask leaves the present one.
static uint32_t enter_mask(const sigset_t* mask) { return mask ? __forkflush_swap_blocked(mask->__bits) : 0; }

static void leave_mask(const sigset_t* mask, uint32_t before) {
  if (!mask)
    return;
  int error = errno;
  __forkflush_swap_blocked(before);
  run_handlers();
  errno = error;
}

PUBLIC int pause(void) { return wait_for_handler(); }

PUBLIC int sigsuspend(const sigset_t* mask) {
  uint32_t before = enter_mask(mask);
  int result = wait_for_handler();
  leave_mask(mask, before);
  return result;
}

// Rounds up. Beyond what poll can be asked for, which is 24 days, it waits for ever.
static int to_milliseconds(const struct timespec* timeout) {
  if (!timeout || timeout->tv_sec >= INT_MAX / 1000)
    return -1;
  return timeout->tv_sec * 1000 + (timeout->tv_nsec + 999999) / 1000000;
}

PUBLIC int ppoll(struct pollfd* fds, nfds_t count, const struct timespec* timeout, const sigset_t* mask) {
  if (timeout && (timeout->tv_sec < 0 || timeout->tv_nsec < 0 || timeout->tv_nsec > 999999999))
    return result_of(EINVAL);
  uint32_t before = enter_mask(mask);
  int result = count || timeout ? poll(fds, count, to_milliseconds(timeout)) : wait_for_handler();
  leave_mask(mask, before);
  return result;
}

int __forkflush_pselect(int count, fd_set* reads, fd_set* writes, fd_set* errors, const struct timespec* timeout,
                        const sigset_t* mask) {
  uint32_t before = enter_mask(mask);
  int result = count || timeout ? library_pselect(count, reads, writes, errors, timeout, NULL) : wait_for_handler();
  leave_mask(mask, before);
  return result;
}
