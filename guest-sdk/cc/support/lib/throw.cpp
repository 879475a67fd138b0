// This libc++ cannot unwind. With these, code that has `try` links, and a throw ends the program with an explanation.
#include <__verbose_abort>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <typeinfo>

namespace {

const char* const ADVICE = "An exception cannot be caught in this sandbox: a throw ends the program. "
                           "Check before the call, or return a status, in place of try and catch.\n";

// The Itanium ABI's type_info for a class with one base.
struct SingleInheritance {
  const void* kind;
  const char* name;
  const std::type_info* base;
};

bool is_standard_exception(const std::type_info* type) {
  auto layout = [](const std::type_info* of) { return reinterpret_cast<const SingleInheritance*>(of); };
  while (layout(type)->kind == layout(&typeid(std::runtime_error))->kind)
    type = layout(type)->base;
  return *type == typeid(std::exception);
}

} // namespace

extern "C" {

void* __cxa_allocate_exception(size_t size) noexcept { return std::malloc(size); }

void __cxa_free_exception(void* exception) noexcept { std::free(exception); }

__cxxabiv1::__cxa_exception* __cxa_init_primary_exception(void* exception, std::type_info*, void* (*)(void*)) noexcept {
  return static_cast<__cxxabiv1::__cxa_exception*>(exception);
}

[[noreturn]] void __cxa_throw(void* exception, std::type_info* type, void* (*)(void*)) {
  std::fflush(stdout);
  if (type && is_standard_exception(type)) {
    // A mangled name starts with its namespace and its length.
    const char* name = type->name() + (std::strncmp(type->name(), "St", 2) ? 0 : 2);
    name += std::strspn(name, "0123456789");
    std::fprintf(stderr, "thrown: %s: %s\n", name, static_cast<std::exception*>(exception)->what());
  }
  std::fputs(ADVICE, stderr);
  std::abort();
}

[[noreturn]] void __cxa_rethrow() { __cxa_throw(nullptr, nullptr, nullptr); }
}

// Where the library's own compiled code would throw, as std::stoi does, it calls this.
void std::__libcpp_verbose_abort(const char* format, ...) noexcept {
  std::fflush(stdout);
  char message[1000];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  bool is_failed_check = std::strstr(message, "assertion") != nullptr;
  std::fprintf(stderr, "%s\n%s", message, is_failed_check ? "" : ADVICE);
  std::abort();
}
