// Short cuts for text through cin and cout. Each returns false where it does not apply, as for any other stream.
#ifndef _FORKFLUSH_PLAIN_STREAMS_H
#define _FORKFLUSH_PLAIN_STREAMS_H
#include <__config>
#include <__cstddef/size_t.h>
#include <__fwd/istream.h>
#include <__fwd/ostream.h>
#include <__fwd/string.h>

_LIBCPP_BEGIN_NAMESPACE_STD
namespace __plain {

bool __read(istream&, char&);
bool __read(istream&, string&);
bool __read_line(istream&, string&, char __delimiter);
bool __write(ostream&, const char*, size_t);

template <class _Stream, class _Value>
bool __read(_Stream&, _Value&) {
  return false;
}

template <class _Stream, class _String, class _Char>
bool __read_line(_Stream&, _String&, _Char) {
  return false;
}

template <class _Stream, class _Char>
bool __write(_Stream&, const _Char*, size_t) {
  return false;
}

} // namespace __plain
_LIBCPP_END_NAMESPACE_STD
#endif
