// Short cuts for cin and cout in their usual state, which skip libc++'s search of the locale for each value.
// A short cut returns false where it does not apply, and the library's own operator then does the work.
#pragma once
#include <cstdio>
#include <istream>
#include <ostream>

extern "C" bool __forkflush_streams_are_synced;
// Null unless something else in the program reads C's stdin.
extern "C" __attribute__((weak)) FILE* const c_stdin asm("stdin");
// Its address is null unless the program can start a thread.
extern "C" __attribute__((weak)) const char __forkflush_files_have_locks;

namespace __forkflush {

// The start of the C library's FILE. The library is pinned by its hash.
struct File {
  unsigned flags;
  char *read_at, *read_end;
  void* close;
  char *write_end, *write_at, *write_start;
  char others[36];
  // A newline if the file is buffered by lines, and otherwise EOF.
  int flushing_character;
};

class Input final : public std::streambuf {
  friend class Reader;

  static constexpr int PUT_BACK = 1;
  char buffer[PUT_BACK + (1 << 16)];
  int last = EOF;

  // Then it may not read ahead, or scanf would miss what it took.
  static bool is_shared() { return &c_stdin && __forkflush_streams_are_synced; }

  void imbue(const std::locale&) override;
  int underflow() override;
  int uflow() override;
  int pbackfail(int c) override;
};

// The buffers of cin and cout, for as long as their locale is "C".
inline Input* plain_input;
inline std::streambuf* plain_output;

inline File& output_file() { return *reinterpret_cast<File*>(stdout); }

inline bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// Whether the stream is cin, and is ready to be read. If so, this flushes the stream that it is tied to.
inline bool begin_input(std::istream& stream) {
  if (stream.rdbuf() != plain_input || !stream.good())
    return false;
  std::ostream* tied = stream.tie();
  if (tied && (tied->rdbuf() != plain_output || output_file().write_at != output_file().write_start))
    tied->flush();
  return true;
}

// Reads cin's characters where they lie: in its own buffer, or in stdin's while the two are shared.
// Its functions are inlined so that its pointers stay in registers.
class Reader {
  Input& input = *plain_input;
  char *start, *at, *end;

  static File& shared_file() { return *reinterpret_cast<File*>(c_stdin); }

  [[gnu::always_inline]] void look_at_buffer() {
    start = at = Input::is_shared() ? shared_file().read_at : input.gptr();
    end = Input::is_shared() ? shared_file().read_end : input.egptr();
  }

public:
  Reader() { look_at_buffer(); }

  // Takes what has been passed from the buffer. It must be called before anything else uses the stream.
  [[gnu::always_inline]] void finish() {
    if (at == start)
      return;
    if (Input::is_shared()) {
      shared_file().read_at = at;
      input.last = static_cast<unsigned char>(at[-1]);
    } else {
      input.gbump(at - start);
    }
  }

  // The next character, or EOF. It waits for one if need be.
  [[gnu::always_inline]] int peek() {
    while (__builtin_expect(at == end, false)) {
      finish();
      bool has_ended = input.sgetc() == EOF;
      look_at_buffer();
      if (has_ended)
        return EOF;
    }
    return static_cast<unsigned char>(*at);
  }

  // The characters that can be had without waiting.
  std::string_view available() const { return {at, size_t(end - at)}; }

  void pass(size_t count) { at += count; }

  [[gnu::always_inline]] int pass_and_peek() {
    pass(1);
    return peek();
  }

  [[gnu::always_inline]] int peek_after_space() {
    int c = peek();
    while (is_space(c))
      c = pass_and_peek();
    return c;
  }
};

// Whether the stream is cout, and needs no padding and no flush.
inline bool is_plain(std::ostream& stream) {
  return stream.rdbuf() == plain_output && stream.good() && !stream.width() && !stream.tie() &&
         !(stream.flags() & std::ios::unitbuf);
}

// Whether this many characters can be put straight into stdout's buffer.
inline bool has_room(size_t size) {
  File& file = output_file();
  return size < size_t(file.write_end - file.write_at) && file.flushing_character == EOF &&
         !&__forkflush_files_have_locks;
}

// A number as text, which is built from its end.
class Numeral {
  static constexpr size_t LONGEST = 48;
  // The second half is there so that a copy of a fixed size, which is the quickest, stays inside.
  char text[2 * LONGEST];
  size_t start = LONGEST;

public:
  void prepend(char c) { text[--start] = c; }

  template <class Unsigned>
  void prepend_digits(Unsigned value) {
    // Two digits at a time halve the chain of divisions.
    for (; value >= 100; value /= 100) {
      unsigned pair = value % 100;
      prepend('0' + pair % 10);
      prepend('0' + pair / 10);
    }
    prepend('0' + unsigned(value) % 10);
    if (value >= 10)
      prepend('0' + unsigned(value) / 10);
  }

  size_t size() const { return LONGEST - start; }

  void write(std::ostream& stream) const {
    if (has_room(LONGEST)) {
      __builtin_memcpy(output_file().write_at, text + start, LONGEST);
      output_file().write_at += size();
    } else if (plain_output->sputn(text + start, size()) != std::streamsize(size())) {
      stream.setstate(std::ios::badbit | std::ios::failbit);
    }
  }
};

} // namespace __forkflush

// The linker puts these in front of the library's `>>` and `<<`. `code` is the type's letter in a mangled name.
#define WRAP_INPUT(Value, code)                                                                                        \
  WRAP(std::istream, _ZNSt3__213basic_istreamIcNS_11char_traitsIcEEErsER##code, Value&, read)
#define WRAP_OUTPUT(Value, code)                                                                                       \
  WRAP(std::ostream, _ZNSt3__213basic_ostreamIcNS_11char_traitsIcEEElsE##code, Value, write)
#define WRAP(Stream, name, Value, short_cut)                                                                           \
  extern "C" Stream& __real_##name(Stream&, Value);                                                                    \
  extern "C" Stream& __wrap_##name(Stream& stream, Value value) {                                                      \
    return short_cut(stream, value) ? stream : __real_##name(stream, value);                                           \
  }
