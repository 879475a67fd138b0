// For strings of any other type, such as basic_string<int>.
template <class _Char>
struct char_traits {
  using char_type = _Char;
  using int_type = long long;
  using off_type = streamoff;
  using pos_type = streampos;
  using state_type = mbstate_t;

  static void assign(_Char& __to, const _Char& __from) { __to = __from; }
  static bool eq(const _Char& __a, const _Char& __b) { return __a == __b; }
  static bool lt(const _Char& __a, const _Char& __b) { return __a < __b; }
  static int compare(const _Char* __a, const _Char* __b, size_t __count) {
    for (; __count; --__count, ++__a, ++__b)
      if (!eq(*__a, *__b))
        return lt(*__a, *__b) ? -1 : 1;
    return 0;
  }
  static size_t length(const _Char* __text) { return find(__text, size_t(-1), _Char()) - __text; }
  static const _Char* find(const _Char* __text, size_t __count, const _Char& __wanted) {
    for (; __count; --__count, ++__text)
      if (eq(*__text, __wanted))
        return __text;
    return nullptr;
  }
  static _Char* move(_Char* __to, const _Char* __from, size_t __count) {
    return static_cast<_Char*>(__builtin_memmove(__to, __from, __count * sizeof(_Char)));
  }
  static _Char* copy(_Char* __to, const _Char* __from, size_t __count) { return move(__to, __from, __count); }
  static _Char* assign(_Char* __to, size_t __count, _Char __value) {
    while (__count)
      __to[--__count] = __value;
    return __to;
  }
};
