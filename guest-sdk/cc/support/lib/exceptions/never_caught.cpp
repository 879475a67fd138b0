// `throw` in a program that has no `catch`, and was therefore built without the means to unwind its stack.
#include <cstdlib>
#include <exception>

#include "report.h"

// The virtual functions that libc++abi gives every type_info.
struct TypeInfo : std::type_info {
  virtual void unused_first() const;
  virtual void unused_second() const;
  // If so, it also turns `object` into a pointer to this type.
  virtual bool can_catch(const std::type_info* thrown, void*& object) const;
};

extern "C" {

void* __cxa_allocate_exception(size_t size) noexcept { return std::malloc(size); }

void __cxa_free_exception(void* exception) noexcept { std::free(exception); }

__cxxabiv1::__cxa_exception* __cxa_init_primary_exception(void* exception, std::type_info*, void* (*)(void*)) noexcept {
  return static_cast<__cxxabiv1::__cxa_exception*>(exception);
}

[[noreturn]] void __cxa_throw(void* exception, std::type_info* type, void* (*)(void*)) {
  bool is_standard = static_cast<const TypeInfo&>(typeid(std::exception)).can_catch(type, exception);
  __forkflush::report_uncaught(*type, is_standard ? static_cast<std::exception*>(exception)->what() : nullptr);
}

[[noreturn]] void __cxa_rethrow() { std::terminate(); }
}
