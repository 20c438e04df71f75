// The extractions of text that libstdc++ specialises for char, and that its headers
// therefore cannot instantiate. They take whole runs of the buffer, so that the length
// of a line or a word is one expression.
#include <version>

#ifdef __GLIBCXX__
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <cxxabi.h>
#include <ext/stdio_sync_filebuf.h>
#include <istream>
#include <string>

#include "helpers.h"

namespace {

using std::ios_base;
constexpr int end_of_file = std::char_traits<char>::eof();

// The characters that a stream buffer has ready. Those of std::cin lie in stdin.
class Ready : std::streambuf {
public:
  static std::pair<const char *, size_t> in(std::streambuf *buffer) {
    if (FILE *file = file_of(buffer))
      return {file->_IO_read_ptr, file->_IO_read_end - file->_IO_read_ptr};
    const char *next = (buffer->*&Ready::gptr)();
    return {next, (buffer->*&Ready::egptr)() - next};
  }

  // The last character goes the ordinary way, since the buffer may keep it for unget.
  static void skip(std::streambuf *buffer, size_t count) {
    if (FILE *file = file_of(buffer))
      file->_IO_read_ptr += count - 1;
    else
      (buffer->*&Ready::gbump)(count - 1);
    buffer->sbumpc();
  }

private:
  static FILE *file_of(std::streambuf *buffer) {
    using Console = __gnu_cxx::stdio_sync_filebuf<char>;
    return typeid(*buffer) == typeid(Console) ? static_cast<Console *>(buffer)->file() : nullptr;
  }
};

// Hands `keep` up to `limit` characters, as long as `measure` accepts them, and adds
// their number to `count`. Returns the next character, which stays in the buffer.
template <class Measure, class Keep>
int take(std::streambuf *buffer, size_t limit, size_t &count, Measure measure, Keep keep) {
  for (size_t taken = 0;;) {
    int next = buffer->sgetc();
    if (next == end_of_file || taken == limit)
      return next;
    auto [text, ready] = Ready::in(buffer);
    char unbuffered = next;
    size_t size = std::min({ready ? ready : 1, limit - taken, size_t{1} << 30});
    if (!ready)
      text = &unbuffered;
    size_t run = measure(text, size);
    keep(text, run);
    count += run;
    size_t fixed = lurcher_pinned(run);
    if (fixed > 0)
      Ready::skip(buffer, fixed);
    taken += fixed;
    if (fixed < lurcher_forgotten(size))
      return buffer->sgetc();
  }
}

auto until(char delimiter) {
  return [delimiter](const char *text, size_t size) -> size_t {
    auto *found = static_cast<const char *>(std::memchr(text, delimiter, size));
    // Arithmetic, where a branch would forbid the solver to move the delimiter.
    return std::min<uintptr_t>(reinterpret_cast<uintptr_t>(found) - uintptr_t(text), size);
  };
}

auto until_space(const std::istream &in) {
  auto *classes = std::use_facet<std::ctype<char>>(in.getloc()).table();
  return [classes](const char *text, size_t size) {
    return lurcher_count_unclassed(text, size, classes, std::ctype_base::space);
  };
}

auto into(std::string &to) {
  return [&to](const char *text, size_t size) { to.append(text, size); };
}

auto into(char *&to) {
  return [&to](const char *text, size_t size) {
    std::memcpy(to, text, size);
    to += size;
  };
}

// Runs an extraction as the standard frames them all; `extract` returns the state to set.
template <class Extract> ios_base::iostate guarded(std::istream &in, bool raw, Extract extract) {
  std::istream::sentry ready(in, raw);
  if (!ready)
    return ios_base::goodbit;
  try {
    return extract();
  } catch (__cxxabiv1::__forced_unwind &) {
    in._M_setstate(ios_base::badbit);
    throw;
  } catch (...) {
    in._M_setstate(ios_base::badbit);
    return ios_base::goodbit;
  }
}

// Ends a line before the character `next`; a delimiter is taken and counted.
ios_base::iostate end_line(std::istream &in, int next, char delimiter, size_t &count) {
  if (next == end_of_file)
    return ios_base::eofbit;
  if (lurcher_pinned(next == static_cast<unsigned char>(delimiter)) == 0)
    return ios_base::failbit;
  count++;
  in.rdbuf()->sbumpc();
  return ios_base::goodbit;
}

std::istream &finish(std::istream &in, ios_base::iostate state, size_t count) {
  if (count == 0)
    state |= ios_base::failbit;
  if (state)
    in.setstate(state);
  return in;
}

template <class Keep>
ios_base::iostate take_word(std::istream &in, size_t limit, size_t &count, Keep keep) {
  int next = take(in.rdbuf(), limit, count, until_space(in), keep);
  in.width(0);
  return next == end_of_file && count < limit ? ios_base::eofbit : ios_base::goodbit;
}

} // namespace

namespace std {

template <> istream &getline(istream &in, string &line, char delimiter) {
  size_t count = 0;
  auto state = guarded(in, true, [&] {
    line.erase();
    int next = take(in.rdbuf(), line.max_size(), count, until(delimiter), into(line));
    return end_line(in, next, delimiter, count);
  });
  return finish(in, state, count);
}

template <> istream &istream::getline(char *line, streamsize room, char delimiter) {
  size_t count = 0;
  auto state = guarded(*this, true, [&] {
    int next = take(rdbuf(), room > 0 ? room - 1 : 0, count, until(delimiter), into(line));
    return end_line(*this, next, delimiter, count);
  });
  _M_gcount = count;
  if (room > 0)
    *line = '\0';
  return finish(*this, state, count);
}

template <> istream &operator>>(istream &in, string &word) {
  size_t count = 0;
  auto state = guarded(in, false, [&] {
    word.erase();
    return take_word(in, in.width() > 0 ? in.width() : word.max_size(), count, into(word));
  });
  return finish(in, state, count);
}

#if _GLIBCXX_RELEASE >= 11
void __istream_extract(istream &in, char *word, streamsize room) {
  size_t count = 0;
  auto state = guarded(in, false, [&] {
    if (in.width() > 0)
      room = min(room, in.width());
    auto state = take_word(in, room - 1, count, into(word));
    *word = '\0';
    return state;
  });
  finish(in, state, count);
}
#endif

template <> streamsize __copy_streambufs_eof(streambuf *from, streambuf *to, bool &ended) {
  streamsize copied = 0;
  ended = true;
  for (int next; ended && (next = from->sgetc()) != end_of_file;) {
    auto [text, ready] = Ready::in(from);
    size_t size = std::clamp<size_t>(ready, 1, size_t{1} << 30);
    size_t put = ready ? to->sputn(text, size) : to->sputc(next) != end_of_file;
    if (size_t fixed = lurcher_pinned(put))
      Ready::skip(from, fixed);
    copied += put;
    ended = put == size;
  }
  return copied;
}

} // namespace std
#endif
