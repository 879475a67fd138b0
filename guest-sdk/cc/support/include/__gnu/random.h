// Draws and shuffles that give what g++'s do, for a generator of 32 or 64 whole bits, as the Mersenne twisters are.
#ifndef _FORKFLUSH_GNU_RANDOM_H
#define _FORKFLUSH_GNU_RANDOM_H
#include <cstdint>

_LIBCPP_BEGIN_NAMESPACE_STD
namespace __gnu {

template <class _Generator>
constexpr bool __has_whole_bits() {
  return (_Generator::min)() == 0 && ((_Generator::max)() == UINT32_MAX || (_Generator::max)() == UINT64_MAX);
}

// Lemire's method: the high half of a product, drawn again where the low half shows that it would be biased.
template <class _Half, class _Whole, class _Generator>
_Half __scaled(_Generator& __generator, _Half __bound) {
  for (;;) {
    _Whole __product = _Whole(__generator()) * __bound;
    if (_Half(__product) >= __bound || _Half(__product) >= _Half(-__bound) % __bound)
      return __product >> 8 * sizeof(_Half);
  }
}

// The bound may not be above the generator's largest number.
template <class _Generator>
uint64_t __below(_Generator& __generator, uint64_t __bound) {
  return (_Generator::max)() == UINT32_MAX ? __gnu::__scaled<uint32_t, uint64_t>(__generator, __bound)
                                           : __gnu::__scaled<uint64_t, __uint128_t>(__generator, __bound);
}

// Each item in turn changes places with one up to itself. Where the generator is wide enough, a draw serves two items.
template <class _Iterator, class _Generator, class _Swap>
void __shuffle(_Iterator __items, uint64_t __count, _Generator& __generator, _Swap __swap) {
  bool __pairs_up = __count > 0 && (_Generator::max)() / __count >= __count;
  for (uint64_t __at = 1; __at < __count; ++__at) {
    bool __is_pair = __pairs_up && (__count - __at) % 2 == 0;
    uint64_t __drawn = __gnu::__below(__generator, (__at + 1) * (__is_pair ? __at + 2 : 1));
    if (__is_pair) {
      __swap(__items + __at, __items + __drawn / (__at + 2));
      __drawn %= ++__at + 1;
    }
    __swap(__items + __at, __items + __drawn);
  }
}

} // namespace __gnu
_LIBCPP_END_NAMESPACE_STD
#endif
