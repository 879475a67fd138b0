// The compiler turns setjmp and longjmp into WebAssembly's exceptions. It knows them only by those two names.
#ifndef _FORKFLUSH_SETJMP_H
#define _FORKFLUSH_SETJMP_H

// A program that never jumps is built without exceptions, and may still include this header.
#ifdef __wasm_exception_handling__
#include_next <setjmp.h>
#else
#define __wasm_exception_handling__
#include_next <setjmp.h>
#undef __wasm_exception_handling__
#endif

#ifdef __cplusplus
extern "C" {
#endif
struct __jmp_buf_tag* __forkflush_save_mask(jmp_buf, int);
struct __jmp_buf_tag* __forkflush_restore_mask(jmp_buf);
#ifdef __cplusplus
}
#endif

#define _setjmp setjmp
#define _longjmp longjmp
#define sigsetjmp(buffer, saves_mask) setjmp(__forkflush_save_mask(buffer, saves_mask))
#define siglongjmp(buffer, value) longjmp(__forkflush_restore_mask(buffer), value)
#endif
