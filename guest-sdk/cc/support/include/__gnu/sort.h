// Musser's introsort with g++'s parameters. Heuristics depend on how ties fall, and this leaves them as g++ does.
#ifndef _FORKFLUSH_GNU_SORT_H
#define _FORKFLUSH_GNU_SORT_H
#include <__algorithm/iter_swap.h>
#include <__gnu/heap.h>

_LIBCPP_BEGIN_NAMESPACE_STD
namespace __gnu {

template <class _Iterator, class _Less>
_LIBCPP_CONSTEXPR_SINCE_CXX14 _Iterator __median(_Iterator __a, _Iterator __b, _Iterator __c, _Less& __less) {
  if (__less(*__a, *__b))
    return __less(*__b, *__c) ? __b : __less(*__a, *__c) ? __c : __a;
  return __less(*__a, *__c) ? __a : __less(*__b, *__c) ? __c : __b;
}

// Leaves runs of at most 16 unsorted.
template <class _Iterator, class _Less>
_LIBCPP_CONSTEXPR_SINCE_CXX14 void __sort_roughly(_Iterator __pivot, _Iterator __end, int __levels, _Less& __less) {
  for (; __end - __pivot > 16; --__levels) {
    if (__levels == 0) {
      __gnu::__make_heap(__pivot, __end - __pivot, __less);
      for (ptrdiff_t __size = __end - __pivot; __size > 1; --__size)
        __gnu::__pop_heap(__pivot, __size, __less);
      return;
    }
    _Iterator __low = __pivot + 1, __high = __end - 1;
    std::iter_swap(__pivot, __gnu::__median(__low, __pivot + (__end - __pivot) / 2, __high, __less));
    for (;; ++__low, (void)--__high) {
      while (__less(*__low, *__pivot))
        ++__low;
      while (__less(*__pivot, *__high))
        --__high;
      if (!(__low < __high))
        break;
      std::iter_swap(__low, __high);
    }
    __gnu::__sort_roughly(__low, __end, __levels - 1, __less);
    __end = __low;
  }
}

template <class _Iterator, class _Less>
_LIBCPP_CONSTEXPR_SINCE_CXX14 void __sort(_Iterator __first, _Iterator __last, _Less& __less) {
  if (__last - __first < 2)
    return;
  __gnu::__sort_roughly(__first, __last, 2 * (31 - __builtin_clz(__last - __first)), __less);
  for (_Iterator __next = __first + 1; __next != __last; ++__next) {
    __iter_value_type<_Iterator> __item = std::move(*__next);
    _Iterator __gap = __next;
    for (; __gap != __first && __less(__item, *(__gap - 1)); --__gap)
      *__gap = std::move(*(__gap - 1));
    *__gap = std::move(__item);
  }
}

} // namespace __gnu
_LIBCPP_END_NAMESPACE_STD
#endif
