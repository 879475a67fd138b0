// Plain decimal integers through cin and cout, without libc++'s search of the locale for each. The linker puts these
// in front of the library's operators, which still serve every other stream and format.
#include <cstdio>
#include <istream>
#include <limits>
#include <ostream>

// The buffers of cin and cout, for as long as their locale is "C".
std::streambuf *__forkflush_plain_input, *__forkflush_plain_output;

namespace {

template <class Integer>
bool read(std::istream& stream, Integer& value) {
  std::streambuf* buffer = stream.rdbuf();
  const auto wanted = std::ios::dec | std::ios::skipws;
  if (!stream.good() || buffer != __forkflush_plain_input || (stream.flags() & (std::ios::basefield | wanted)) != wanted)
    return false;
  if (stream.tie())
    stream.tie()->flush();
  int c = buffer->sgetc();
  while (c == ' ' || (c >= '\t' && c <= '\r'))
    c = buffer->snextc();
  if (c == EOF) {
    stream.setstate(std::ios::failbit | std::ios::eofbit);
    return true;
  }
  bool is_negative = c == '-', has_digits = false, overflows = false;
  if (c == '-' || c == '+')
    c = buffer->snextc();
  unsigned long long size = 0;
  for (; c >= '0' && c <= '9'; c = buffer->snextc()) {
    has_digits = true;
    if (size >= ~0ULL / 10)
      overflows |= size > ~0ULL / 10 || c > '5';
    size = size * 10 + (c - '0');
  }
  using Range = std::numeric_limits<Integer>;
  bool reaches_further = is_negative && Range::is_signed;
  overflows |= size > static_cast<unsigned long long>(Range::max()) + reaches_further;
  value = overflows ? (reaches_further ? Range::min() : Range::max()) : Integer(is_negative ? -size : size);
  if (auto state = (overflows || !has_digits ? std::ios::failbit : 0) | (c == EOF ? std::ios::eofbit : 0))
    stream.setstate(state);
  return true;
}

template <class Integer>
bool write(std::ostream& stream, Integer value) {
  const auto special = std::ios::oct | std::ios::hex | std::ios::showpos | std::ios::unitbuf;
  if (!stream.good() || stream.rdbuf() != __forkflush_plain_output || stream.width() || stream.tie() || stream.flags() & special)
    return false;
  char digits[24], *start = digits + sizeof digits;
  std::make_unsigned_t<Integer> size = value;
  if (value < 0)
    size = -size;
  do
    *--start = '0' + size % 10;
  while (size /= 10);
  if (value < 0)
    *--start = '-';
  stream.rdbuf()->sputn(start, digits + sizeof digits - start);
  return true;
}

} // namespace

// `code` is the type's letter in a mangled name.
#define OPERATORS(Integer, code)                                                                                  \
  extern "C" std::istream& __real__ZNSt3__213basic_istreamIcNS_11char_traitsIcEEErsER##code(std::istream&, Integer&); \
  extern "C" std::istream& __wrap__ZNSt3__213basic_istreamIcNS_11char_traitsIcEEErsER##code(std::istream& stream, \
                                                                                           Integer& value) {      \
    return read(stream, value) ? stream : __real__ZNSt3__213basic_istreamIcNS_11char_traitsIcEEErsER##code(stream, value); \
  }                                                                                                               \
  extern "C" std::ostream& __real__ZNSt3__213basic_ostreamIcNS_11char_traitsIcEEElsE##code(std::ostream&, Integer); \
  extern "C" std::ostream& __wrap__ZNSt3__213basic_ostreamIcNS_11char_traitsIcEEElsE##code(std::ostream& stream,  \
                                                                                          Integer value) {        \
    return write(stream, value) ? stream : __real__ZNSt3__213basic_ostreamIcNS_11char_traitsIcEEElsE##code(stream, value); \
  }

OPERATORS(int, i)
OPERATORS(unsigned, j)
OPERATORS(long, l)
OPERATORS(unsigned long, m)
OPERATORS(long long, x)
OPERATORS(unsigned long long, y)
