// Equal integers cannot be told apart, so libc++'s faster sort serves for those.
if constexpr (is_integral<__iter_value_type<_RandomAccessIterator> >::value && is_same<_Comp, __less<> >::value)
  std::__sort_impl<_ClassicAlgPolicy>(std::move(__first), std::move(__last), __comp);
else
  std::__gnu::__sort(std::__unwrap_iter(__first), std::__unwrap_iter(__last), __comp);
