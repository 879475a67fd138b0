// The start of a program that can catch exceptions, and the end of one that does not catch this one.
//
// WebAssembly cannot look for a handler before it unwinds, so every thread has one at the bottom of its stack.
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <exception>

#include "report.h"

extern "C" {
void __wasm_call_ctors();
int __main_void();
int __real__Unwind_RaiseException(void* exception);
void* __real___cxa_begin_catch(void* exception) noexcept;
[[noreturn]] void __real__ZSt9terminatev() noexcept;
}

// The tag of C++'s exceptions. The sandbox's clang 21 defines it in each object that throws or catches, but a program may
// have no such object, and the later clang that builds this library only refers to it.
asm(".weak __cpp_exception\n.tagtype __cpp_exception i32\n__cpp_exception:");

// The exception that has been thrown and not yet caught.
static thread_local void* in_flight;

[[noreturn]] static void __forkflush_report() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (!type) {
    std::fflush(stdout);
    std::fputs("terminate called without an active exception\n", stderr);
    std::abort();
  }
  try {
    throw;
  } catch (const std::exception& exception) {
    __forkflush::report_uncaught(*type, exception.what());
  } catch (...) {
    __forkflush::report_uncaught(*type, nullptr);
  }
}

extern "C" {

int __wrap__Unwind_RaiseException(void* exception) {
  in_flight = exception;
  return __real__Unwind_RaiseException(exception);
}

void* __wrap___cxa_begin_catch(void* exception) noexcept {
  in_flight = nullptr;
  return __real___cxa_begin_catch(exception);
}

// std::terminate. When an exception meets `noexcept`, clang calls it here without making that the current exception.
[[noreturn]] void __wrap__ZSt9terminatev() noexcept {
  if (in_flight)
    __wrap___cxa_begin_catch(in_flight);
  __real__ZSt9terminatev();
}

void __forkflush_run_outermost(void (*work)()) {
  try {
    work();
  } catch (...) {
    std::terminate();
  }
}

// It takes the place of the C library's, so that constructors and destructors of globals are covered too.
__attribute__((export_name("_start"))) void _start() {
  std::set_terminate(__forkflush_report);
  __forkflush_run_outermost([] {
    __wasm_call_ctors();
    std::exit(__main_void());
  });
}
}
