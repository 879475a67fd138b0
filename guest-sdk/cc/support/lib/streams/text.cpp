// Characters, words and lines through cin and cout. The edited headers call these.
#include <__plain_streams.h>
#include <string>

#include "plain.h"

using namespace __forkflush;

namespace {

// Appends characters up to the first for which `is_end` holds. Returns that one, which is not passed, or EOF.
template <class Test>
int append_until(Reader& reader, std::string& text, Test is_end) {
  while (reader.peek() != EOF) {
    std::string_view available = reader.available();
    size_t count = 0;
    while (count < available.size() && !is_end(available[count]))
      ++count;
    text.append(available.data(), count);
    reader.pass(count);
    if (count < available.size())
      return static_cast<unsigned char>(available[count]);
  }
  return EOF;
}

} // namespace

bool std::__plain::__read(istream& stream, char& value) {
  if (!(stream.flags() & ios::skipws) || !begin_input(stream))
    return false;
  Reader reader;
  int c = reader.peek_after_space();
  if (c == EOF) {
    stream.setstate(ios::failbit | ios::eofbit);
    return true;
  }
  reader.pass(1);
  reader.finish();
  value = c;
  return true;
}

bool std::__plain::__read(istream& stream, string& word) {
  if (!(stream.flags() & ios::skipws) || stream.width() || !begin_input(stream))
    return false;
  Reader reader;
  if (reader.peek_after_space() == EOF) {
    stream.setstate(ios::failbit | ios::eofbit);
    return true;
  }
  word.clear();
  int end = append_until(reader, word, [](char c) { return is_space(c); });
  reader.finish();
  if (end == EOF)
    stream.setstate(ios::eofbit);
  return true;
}

bool std::__plain::__read_line(istream& stream, string& line, char delimiter) {
  if (!begin_input(stream))
    return false;
  Reader reader;
  line.clear();
  if (append_until(reader, line, [=](char c) { return c == delimiter; }) == EOF) {
    stream.setstate(line.empty() ? ios::failbit | ios::eofbit : ios::eofbit);
    return true;
  }
  reader.pass(1);
  reader.finish();
  return true;
}

bool std::__plain::__write(ostream& stream, const char* text, size_t size) {
  if (!is_plain(stream) || !has_room(size))
    return false;
  char* to = output_file().write_at;
  output_file().write_at += size;
  if (size == 1)
    *to = *text;
  else
    __builtin_memcpy(to, text, size);
  return true;
}
