// The last words of a program that an exception or a failed check ends.
#include "report.h"

#include <__verbose_abort>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace __forkflush {
namespace {

const char* const COMMON_TYPES[][2] = {
    {"b", "bool"},   {"c", "char"},          {"i", "int"},       {"j", "unsigned int"}, {"l", "long"},
    {"m", "unsigned long"}, {"x", "long long"}, {"f", "float"}, {"d", "double"},       {"PKc", "char const*"},
};

// Demangles the usual names, as in `N4json5errorE`. The library's demangler would be half of a small program.
void print_type(const char* name) {
  for (auto [mangled, plain] : COMMON_TYPES)
    if (!std::strcmp(name, mangled))
      return void(std::fputs(plain, stderr));
  const char* rest = name + (*name == 'N');
  const char* separator = "";
  if (!std::strncmp(rest, "St", 2)) {
    std::fputs("std", stderr);
    separator = "::";
    rest += 2;
  }
  while (*rest >= '1' && *rest <= '9') {
    int length = 0;
    while (*rest >= '0' && *rest <= '9')
      length = length * 10 + (*rest++ - '0');
    // Nobody writes libc++'s inline namespaces, or the name of an anonymous one.
    if (std::strncmp(rest, "__", 2) && std::strncmp(rest, "_GLOBAL__N", 10)) {
      std::fprintf(stderr, "%s%.*s", separator, length, rest);
      separator = "::";
    }
    rest += length;
  }
  if (!*separator)
    std::fputs(name, stderr);
  else if (*rest == 'I')
    std::fputs("<...>", stderr);
}

void start_report() {
  std::fflush(stdout);
  std::fputs("terminate called after throwing an instance of '", stderr);
}

[[noreturn]] void end_report(const char* what) {
  std::fputs("'\n", stderr);
  if (what)
    std::fprintf(stderr, "  what():  %s\n", what);
  std::abort();
}

} // namespace

void report_uncaught(const std::type_info& type, const char* what) {
  start_report();
  print_type(type.name());
  end_report(what);
}

} // namespace __forkflush

// The library calls this when a check fails. Built without exceptions, it also calls this in place of a throw, with
// a message such as `out_of_range was thrown in -fno-exceptions mode with message "stoi: out of range"`.
void std::__libcpp_verbose_abort(const char* format, ...) noexcept {
  char message[1000];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  char* end_of_type = std::strchr(message, ' ');
  if (!end_of_type || std::strncmp(end_of_type, " was thrown in", 14)) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s\n", message);
    std::abort();
  }
  __forkflush::start_report();
  std::fprintf(stderr, "std::%.*s", int(end_of_type - message), message);
  char* what = std::strchr(message, '"');
  if (what)
    *std::strrchr(what, '"') = '\0';
  __forkflush::end_report(what ? what + 1 : nullptr);
}
