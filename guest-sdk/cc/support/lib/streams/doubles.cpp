// Doubles of ordinary sizes through cin and cout. The C library converts them as long doubles, in software.
#include <cmath>
#include <cstdint>

#include "plain.h"

using namespace __forkflush;

namespace {

// Ten to this power fits into 64 bits, and a double holds it exactly.
constexpr int MOST_DIGITS = 19;
constexpr int SIGNIFICAND_BITS = 53;

uint64_t power_of_ten(int exponent) {
  uint64_t power = 1;
  while (exponent--)
    power *= 10;
  return power;
}

// Takes only a number such as -12.5 whose digits a double holds exactly, since one division then rounds it correctly.
bool read(std::istream& stream, double& value) {
  if (!(stream.flags() & std::ios::skipws) || !begin_input(stream))
    return false;
  Reader reader;
  int first = reader.peek_after_space();
  if (first == EOF) {
    stream.setstate(std::ios::failbit | std::ios::eofbit);
    return true;
  }
  std::string_view text = reader.available();
  size_t at = first == '-';
  uint64_t digits = 0;
  int count = 0, count_before_point = -1;
  for (; at < text.size(); ++at) {
    if (text[at] >= '0' && text[at] <= '9') {
      digits = digits * 10 + (text[at] - '0');
      ++count;
    } else if (text[at] == '.' && count_before_point < 0) {
      count_before_point = count;
    } else {
      break;
    }
  }
  bool is_whole_word = at < text.size() && is_space(text[at]);
  bool applies = is_whole_word && count > 0 && count <= MOST_DIGITS && digits >> SIGNIFICAND_BITS == 0;
  if (applies) {
    double size = double(digits) / double(power_of_ten(count_before_point < 0 ? 0 : count - count_before_point));
    value = first == '-' ? -size : size;
    reader.pass(at);
  }
  reader.finish();
  return applies;
}

struct Rounded {
  uint64_t whole;
  // The digits after the point, as an integer.
  uint64_t fraction;
};

// Rounds exactly, with ties to even as printf does. `size` must be below 2 to the 52nd.
Rounded round_to(double size, int places) {
  int exponent;
  auto significand = uint64_t(std::frexp(size, &exponent) * double(1ULL << SIGNIFICAND_BITS));
  int fraction_bits = SIGNIFICAND_BITS - exponent;
  if (fraction_bits >= 128)
    return {0, 0};
  uint64_t whole = uint64_t(size), scale = power_of_ten(places);
  __uint128_t one = __uint128_t(1) << fraction_bits;
  __uint128_t scaled = (significand & (one - 1)) * scale;
  uint64_t fraction = scaled >> fraction_bits;
  __uint128_t rest = scaled & (one - 1);
  bool is_odd = (places ? fraction : whole) & 1;
  fraction += rest > one / 2 || (rest == one / 2 && is_odd);
  return fraction == scale ? Rounded{whole + 1, 0} : Rounded{whole, fraction};
}

// How many places after the point give this many significant digits, or -1 if the number may need an exponent.
int places_for(double size, int digits) {
  // With more digits, it would matter that the small powers of ten below are not exact.
  if (digits < 1 || digits > 15 || size >= double(power_of_ten(digits) - 1))
    return -1;
  if (size == 0)
    return 0;
  int places = digits + 3;
  if (size < 1e-4)
    return -1;
  for (double bound : {1e-3, 1e-2, 1e-1})
    places -= size >= bound;
  for (double bound = 1; size >= bound; bound *= 10)
    --places;
  return places;
}

bool write(std::ostream& stream, double value) {
  const auto special = std::ios::scientific | std::ios::showpos | std::ios::showpoint;
  double size = std::fabs(value);
  if (!is_plain(stream) || stream.flags() & special || !(size < 0x1p52))
    return false;
  bool is_fixed = stream.flags() & std::ios::fixed;
  int places = is_fixed ? stream.precision() : places_for(size, stream.precision());
  if (places < 0 || places > MOST_DIGITS)
    return false;
  auto [whole, fraction] = round_to(size, places);
  for (; !is_fixed && places > 0 && fraction % 10 == 0; --places)
    fraction /= 10;

  Numeral numeral;
  if (places > 0) {
    numeral.prepend_digits(fraction);
    while (numeral.size() < size_t(places))
      numeral.prepend('0');
    numeral.prepend('.');
  }
  numeral.prepend_digits(whole);
  if (std::signbit(value))
    numeral.prepend('-');
  numeral.write(stream);
  return true;
}

} // namespace

WRAP_INPUT(double, d)
WRAP_OUTPUT(double, d)
