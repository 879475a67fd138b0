// cin, cout, cerr and clog. libc++'s own move one character at a time, and are tens of times slower than g++'s.
#include <stdio_ext.h>
#include <unistd.h>

#include "plain.h"

// Raw storage, so that they outlast every destructor. Weak, because a use of wcin or wcout links libc++'s too.
#define STREAM(type, name, symbol) __attribute__((weak)) alignas(type) char name[sizeof(type)] asm(symbol)
STREAM(std::istream, cin_storage, "_ZNSt3__23cinE");
STREAM(std::ostream, cout_storage, "_ZNSt3__24coutE");
STREAM(std::ostream, cerr_storage, "_ZNSt3__24cerrE");
STREAM(std::ostream, clog_storage, "_ZNSt3__24clogE");

namespace __forkflush {

// Never waits for more than one byte, which a program in a dialogue could not get.
static long read_some(char* into, size_t room) {
  if (!&c_stdin)
    return read(STDIN_FILENO, into, room);
  if (std::ungetc(std::getc(c_stdin), c_stdin) == EOF)
    return 0;
  return std::fread(into, 1, std::min(room, __freadahead(c_stdin)), c_stdin);
}

void Input::imbue(const std::locale&) { plain_input = nullptr; }

int Input::underflow() {
  if (is_shared())
    return std::ungetc(getc_unlocked(c_stdin), c_stdin);
  char* start = buffer + PUT_BACK;
  buffer[0] = gptr() ? gptr()[-1] : 0;
  setg(buffer, start, start + std::max(0L, read_some(start, sizeof buffer - PUT_BACK)));
  return gptr() < egptr() ? traits_type::to_int_type(*start) : EOF;
}

int Input::uflow() { return is_shared() ? last = getc_unlocked(c_stdin) : std::streambuf::uflow(); }

int Input::pbackfail(int c) {
  if (is_shared())
    return std::ungetc(c == EOF ? last : c, c_stdin);
  if (c == EOF || gptr() == eback())
    return EOF;
  gbump(-1);
  *gptr() = c;
  return c;
}

namespace {

// It has no buffer of its own, so it always keeps its order with printf.
class Output final : public std::streambuf {
  FILE* file;

  void imbue(const std::locale&) override { plain_output = nullptr; }

  int overflow(int c) override { return c == EOF ? 0 : putc_unlocked(c, file); }

  std::streamsize xsputn(const char* text, std::streamsize size) override {
    // fwrite's copy is a call to the engine, which costs more than a few characters do.
    if (size > 16)
      return std::fwrite(text, 1, size, file);
    std::streamsize done = 0;
    while (done < size && putc_unlocked(text[done], file) != EOF)
      ++done;
    return done;
  }

  int sync() override { return std::fflush(file); }

public:
  explicit Output(FILE* file) : file(file) {}
};

__attribute__((constructor(102))) void make_streams() {
  auto* in = new (cin_storage) std::istream(new Input);
  auto* out = new (cout_storage) std::ostream(new Output(stdout));
  auto* errors = new (cerr_storage) std::ostream(new Output(stderr));
  new (clog_storage) std::ostream(errors->rdbuf());
  plain_input = static_cast<Input*>(in->rdbuf());
  plain_output = out->rdbuf();
  in->tie(out);
  errors->tie(out);
  errors->setf(std::ios::unitbuf);
}

} // namespace
} // namespace __forkflush
