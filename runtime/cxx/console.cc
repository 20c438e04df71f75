// The library makes std::cin with a buffer whose code is its own. This gives cin an
// equal buffer that is traced. It is linked only into programs that use cin.
#include <cstdio>
#include <iostream>

#ifdef __GLIBCXX__
#include <ext/stdio_filebuf.h>
#include <ext/stdio_sync_filebuf.h>

namespace {
std::streambuf *new_buffer() { return new __gnu_cxx::stdio_sync_filebuf<char>(stdin); }
} // namespace

extern "C" bool __lurcher_real__ZNSt8ios_base15sync_with_stdioEb(bool);

// Without synchronisation, libstdc++ changes to a file buffer.
extern "C" bool __lurcher_model__ZNSt8ios_base15sync_with_stdioEb(bool synchronise) {
  bool was = __lurcher_real__ZNSt8ios_base15sync_with_stdioEb(synchronise);
  if (was && !synchronise)
    std::cin.rdbuf(new __gnu_cxx::stdio_filebuf<char>(stdin, std::ios::in));
  return was;
}
#else
namespace {

// It holds no characters, so that cin and stdin can be mixed.
class Console : public std::streambuf {
  int last = EOF;

  int underflow() override { return std::ungetc(std::getc(stdin), stdin); }
  int uflow() override { return last = std::getc(stdin); }
  int pbackfail(int c) override {
    int result = std::ungetc(c == EOF ? last : c, stdin);
    last = EOF;
    return result;
  }
};

std::streambuf *new_buffer() { return new Console; }

} // namespace
#endif

__attribute__((constructor(101))) static void trace_console() {
  static std::ios_base::Init streams;
  std::cin.rdbuf(new_buffer());
}
