#pragma once
#include <typeinfo>

namespace __forkflush {

// Prints what g++'s library prints for an exception that nothing catches, and aborts. `what` may be null.
[[noreturn]] void report_uncaught(const std::type_info& type, const char* what);

} // namespace __forkflush
