// What g++'s <algorithm> has beyond the standard, or has kept after the standard dropped it.
#ifndef _FORKFLUSH_GNU_ALGORITHM_H
#define _FORKFLUSH_GNU_ALGORITHM_H
#include <cstdlib>

_LIBCPP_BEGIN_NAMESPACE_STD

template <class _Number>
_LIBCPP_CONSTEXPR_SINCE_CXX14 _Number __gcd(_Number __a, _Number __b) {
  while (__b != 0) {
    _Number __rest = __a % __b;
    __a = __b;
    __b = __rest;
  }
  return __a;
}

// The place of the highest bit that is set.
template <class _Integer>
_LIBCPP_CONSTEXPR _Integer __lg(_Integer __n) {
  return sizeof(_Integer) <= 4 ? 31 - __builtin_clz(__n) : 63 - __builtin_clzll(__n);
}

template <class _Iterator, class _Draw>
void random_shuffle(_Iterator __first, _Iterator __last, _Draw&& __draw) {
  for (ptrdiff_t __at = 1; __at < __last - __first; ++__at) {
    ptrdiff_t __other = __draw(__at + 1);
    if (__other != __at)
      std::iter_swap(__first + __at, __first + __other);
  }
}

inline int __draw_with_rand(ptrdiff_t __bound) { return std::rand() % __bound; }

template <class _Iterator>
void random_shuffle(_Iterator __first, _Iterator __last) {
  std::random_shuffle(__first, __last, std::__draw_with_rand);
}

_LIBCPP_END_NAMESPACE_STD
#endif
