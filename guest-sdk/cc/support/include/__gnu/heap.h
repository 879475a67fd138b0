// Heaps that break ties as g++'s do, so that a priority_queue hands out equal elements in the same order.
#ifndef _FORKFLUSH_GNU_HEAP_H
#define _FORKFLUSH_GNU_HEAP_H
#include <__config>
#include <__cstddef/ptrdiff_t.h>
#include <__iterator/iterator_traits.h>
#include <__utility/move.h>

_LIBCPP_BEGIN_NAMESPACE_STD
namespace __gnu {

// The gap at __top sinks to a leaf along the larger children, the right one on a tie. Then __item rises from there.
template <class _Iterator, class _Item, class _Less>
_LIBCPP_CONSTEXPR_SINCE_CXX14 void
__fill_gap(_Iterator __heap, ptrdiff_t __size, ptrdiff_t __top, _Item& __item, _Less& __less) {
  ptrdiff_t __gap = __top;
  for (ptrdiff_t __child = 2 * __gap + 1; __child < __size; __child = 2 * __gap + 1) {
    if (__child + 1 < __size && !__less(__heap[__child + 1], __heap[__child]))
      ++__child;
    __heap[__gap] = std::move(__heap[__child]);
    __gap = __child;
  }
  for (; __gap > __top && __less(__heap[(__gap - 1) / 2], __item); __gap = (__gap - 1) / 2)
    __heap[__gap] = std::move(__heap[(__gap - 1) / 2]);
  __heap[__gap] = std::move(__item);
}

template <class _Iterator, class _Less>
_LIBCPP_CONSTEXPR_SINCE_CXX14 void __pop_heap(_Iterator __heap, ptrdiff_t __size, _Less& __less) {
  if (__size < 2)
    return;
  __iter_value_type<_Iterator> __item = std::move(__heap[__size - 1]);
  __heap[__size - 1] = std::move(__heap[0]);
  __gnu::__fill_gap(__heap, __size - 1, 0, __item, __less);
}

template <class _Iterator, class _Less>
_LIBCPP_CONSTEXPR_SINCE_CXX14 void __make_heap(_Iterator __heap, ptrdiff_t __size, _Less& __less) {
  for (ptrdiff_t __top = __size / 2 - 1; __top >= 0; --__top) {
    __iter_value_type<_Iterator> __item = std::move(__heap[__top]);
    __gnu::__fill_gap(__heap, __size, __top, __item, __less);
  }
}

} // namespace __gnu
_LIBCPP_END_NAMESPACE_STD
#endif
