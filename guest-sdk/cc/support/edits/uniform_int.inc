if (__gnu::__has_whole_bits<_URNG>() && __rp != 0 && __rp <= (_URNG::max)())
  return static_cast<result_type>(__gnu::__below(__g, __rp) + __p.a());
if (__rp == 1)
