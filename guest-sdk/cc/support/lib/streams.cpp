// cin, cout, cerr and clog. libc++'s own move one character at a time, and are tens of times slower than g++'s.
#include <charconv>
#include <cstdio>
#include <istream>
#include <limits>
#include <locale>
#include <ostream>
#include <stdio_ext.h>
#include <unistd.h>

extern "C" bool __forkflush_streams_are_synced;
// Null unless something else in the program reads C's stdin.
extern "C" __attribute__((weak)) FILE* const c_stdin asm("stdin");

// Raw storage, so that they outlast every destructor. Weak, because a use of wcin or wcout links libc++'s too.
#define STREAM(type, name, symbol) __attribute__((weak)) alignas(type) char name[sizeof(type)] asm(symbol)
STREAM(std::istream, cin_storage, "_ZNSt3__23cinE");
STREAM(std::ostream, cout_storage, "_ZNSt3__24coutE");
STREAM(std::ostream, cerr_storage, "_ZNSt3__24cerrE");
STREAM(std::ostream, clog_storage, "_ZNSt3__24clogE");

namespace {

class Input final : public std::streambuf {
  static constexpr int PUT_BACK = 1;
  char buffer[PUT_BACK + (1 << 16)];
  int last = EOF;

  // Then it may not read ahead, or scanf would miss what it took.
  static bool is_shared() { return &c_stdin && __forkflush_streams_are_synced; }

  // Never waits for more than one byte, which a program in a dialogue could not get.
  static long read_some(char* into, size_t room) {
    if (!&c_stdin)
      return read(STDIN_FILENO, into, room);
    if (std::ungetc(std::getc(c_stdin), c_stdin) == EOF)
      return 0;
    return std::fread(into, 1, std::min(room, __freadahead(c_stdin)), c_stdin);
  }

  int underflow() override {
    if (is_shared())
      return std::ungetc(getc_unlocked(c_stdin), c_stdin);
    char* start = buffer + PUT_BACK;
    buffer[0] = gptr() ? gptr()[-1] : 0;
    setg(buffer, start, start + std::max(0L, read_some(start, sizeof buffer - PUT_BACK)));
    return gptr() < egptr() ? traits_type::to_int_type(*start) : EOF;
  }

  int uflow() override { return is_shared() ? last = getc_unlocked(c_stdin) : std::streambuf::uflow(); }

  int pbackfail(int c) override {
    if (is_shared())
      return std::ungetc(c == EOF ? last : c, c_stdin);
    if (c == EOF || gptr() == eback())
      return EOF;
    gbump(-1);
    *gptr() = c;
    return c;
  }
};

// It has no buffer of its own, so it always keeps its order with printf.
class Output final : public std::streambuf {
  FILE* file;

  int overflow(int c) override { return c == EOF ? 0 : putc_unlocked(c, file); }

  std::streamsize xsputn(const char* text, std::streamsize size) override {
    return size == 1 ? putc_unlocked(*text, file) != EOF : std::fwrite(text, 1, size, file);
  }

  int sync() override { return std::fflush(file); }

public:
  explicit Output(FILE* file) : file(file) {}
};

// Plain decimal integers, without the search for a locale's separators.
class IntegerReader final : public std::num_get<char> {
  using State = std::ios::iostate;

  template <class Integer>
  iter_type read(iter_type at, iter_type end, std::ios_base& stream, State& state, Integer& value) const {
    if ((stream.flags() & std::ios::basefield) != std::ios::dec)
      return num_get::do_get(at, end, stream, state, value);
    auto peek = [&] { return at == end ? '\0' : *at; };
    char c = peek();
    bool is_negative = c == '-', has_digits = false, overflows = false;
    if (c == '-' || c == '+')
      ++at, c = peek();
    unsigned long long size = 0;
    for (; c >= '0' && c <= '9'; ++at, c = peek()) {
      has_digits = true;
      if (size >= ~0ULL / 10)
        overflows |= size > ~0ULL / 10 || c > '5';
      size = size * 10 + (c - '0');
    }
    using Range = std::numeric_limits<Integer>;
    bool reaches_further = is_negative && Range::is_signed;
    overflows |= size > static_cast<unsigned long long>(Range::max()) + reaches_further;
    value = overflows ? (reaches_further ? Range::min() : Range::max()) : Integer(is_negative ? -size : size);
    state = (overflows || !has_digits ? std::ios::failbit : 0) | (at == end ? std::ios::eofbit : 0);
    return at;
  }

#define READS(Integer)                                                                                         \
  iter_type do_get(iter_type at, iter_type end, std::ios_base& stream, State& state, Integer& value) const override { \
    return read(at, end, stream, state, value);                                                                \
  }
  READS(long) READS(long long) READS(unsigned) READS(unsigned long) READS(unsigned long long)
};

class IntegerWriter final : public std::num_put<char> {
  template <class Integer>
  iter_type write(iter_type at, std::ios_base& stream, char fill, Integer value) const {
    if (stream.width() || (stream.flags() & (std::ios::oct | std::ios::hex | std::ios::showpos)))
      return num_put::do_put(at, stream, fill, value);
    char digits[24];
    const char *start = digits, *end = std::to_chars(digits, digits + sizeof digits, value).ptr;
    return std::__pad_and_output(at, start, start, end, stream, fill);
  }

#define WRITES(Integer)                                                                    \
  iter_type do_put(iter_type at, std::ios_base& stream, char fill, Integer value) const override { \
    return write(at, stream, fill, value);                                                 \
  }
  WRITES(long) WRITES(long long) WRITES(unsigned long) WRITES(unsigned long long)
};

__attribute__((constructor(102))) void make_streams() {
  std::locale quick(std::locale(std::locale::classic(), new IntegerReader), new IntegerWriter);
  auto* in = new (cin_storage) std::istream(new Input);
  auto* out = new (cout_storage) std::ostream(new Output(stdout));
  auto* errors = new (cerr_storage) std::ostream(new Output(stderr));
  new (clog_storage) std::ostream(errors->rdbuf());
  in->imbue(quick);
  out->imbue(quick);
  in->tie(out);
  errors->tie(out);
  errors->setf(std::ios::unitbuf);
}

} // namespace
