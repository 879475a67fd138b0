bool none() const _NOEXCEPT { return !any(); }

size_t _Find_first() const _NOEXCEPT { return _Find_next(size_t(-1)); }

size_t _Find_next(size_t __previous) const _NOEXCEPT {
  if (__previous + 1 >= _Size)
    return _Size;
  return std::find(__base::__make_iter(__previous + 1), __base::__make_iter(_Size), true) - __base::__make_iter(0);
}
