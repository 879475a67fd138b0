if constexpr (__gnu::__has_whole_bits<__libcpp_remove_reference_t<_UniformRandomNumberGenerator> >()) {
  auto __swap = [](_RandomAccessIterator __a, _RandomAccessIterator __b) {
    if (__a != __b)
      _IterOps<_AlgPolicy>::iter_swap(__a, __b);
  };
  __gnu::__shuffle(__first, __d, __g, __swap);
} else if (__d > 1) {
  _Dp __uid;
