// Decimal integers through cin and cout.
#include <limits>

#include "plain.h"

using namespace __forkflush;

namespace {

template <class Integer>
bool read(std::istream& stream, Integer& value) {
  const auto wanted = std::ios::dec | std::ios::skipws;
  if ((stream.flags() & (std::ios::basefield | wanted)) != wanted || !begin_input(stream))
    return false;
  Reader reader;
  int c = reader.peek_after_space();
  if (c == EOF) {
    stream.setstate(std::ios::failbit | std::ios::eofbit);
    return true;
  }
  bool is_negative = c == '-', has_digits = false, overflows = false;
  if (c == '-' || c == '+')
    c = reader.pass_and_peek();
  unsigned long long size = 0;
  for (; c >= '0' && c <= '9'; c = reader.pass_and_peek()) {
    has_digits = true;
    if (__builtin_expect(size >= ~0ULL / 10, false))
      overflows |= size > ~0ULL / 10 || c > '5';
    size = size * 10 + (c - '0');
  }
  reader.finish();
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
  if (!is_plain(stream) || stream.flags() & (std::ios::oct | std::ios::hex | std::ios::showpos))
    return false;
  std::make_unsigned_t<Integer> size = value;
  Numeral numeral;
  numeral.prepend_digits(value < 0 ? -size : size);
  if (value < 0)
    numeral.prepend('-');
  numeral.write(stream);
  return true;
}

} // namespace

#define WRAP_BOTH(Integer, code) WRAP_INPUT(Integer, code) WRAP_OUTPUT(Integer, code)

WRAP_BOTH(int, i)
WRAP_BOTH(unsigned, j)
WRAP_BOTH(long, l)
WRAP_BOTH(unsigned long, m)
WRAP_BOTH(long long, x)
WRAP_BOTH(unsigned long long, y)
