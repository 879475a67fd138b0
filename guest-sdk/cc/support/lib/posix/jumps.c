// The signal mask that sigsetjmp saves. <setjmp.h> does the jump itself, which the compiler must see.
#include <setjmp.h>

#include "internal.h"

struct __jmp_buf_tag* __forkflush_save_mask(sigjmp_buf buffer, int is_saved) {
  buffer->__fl = is_saved;
  if (is_saved)
    sigprocmask(SIG_BLOCK, NULL, (sigset_t*)buffer->__ss);
  return buffer;
}

struct __jmp_buf_tag* __forkflush_restore_mask(sigjmp_buf buffer) {
  if (buffer->__fl)
    sigprocmask(SIG_SETMASK, (const sigset_t*)buffer->__ss, NULL);
  return buffer;
}
